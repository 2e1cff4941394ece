# shellcheck shell=sh disable=SC2086,SC2154,SC2034
# The keeper does for a session what neither SSH nor Docker will: it lists and
# signals processes, and when its input ends, however that came about, it ends
# the session's shells and jobs. It takes one request a line.
keep=$1
export LC_ALL=C
exec 2>/dev/null
trap '' HUP INT QUIT TERM PIPE

# Prints every process, for parseTable. $1 starts the tags of this session.
table() {
	if [ -r /proc/self/stat ]; then
		echo proc
		cat /proc/[0-9]*/stat /proc/self/stat
		grep "^Max file locks  *$1" /proc/[0-9]*/limits /dev/null
	else
		echo ps
		ps -A -o pid= -o ppid= -o pgid= -o stat= -o etime=
	fi
}

# Drops the channel led by $1 from the watched ones, and sets entry to it.
take() {
	entry='' others=''
	for one in $watched; do
		case $one in "$1",*) entry=$one ;; *) others="$others $one" ;; esac
	done
	watched=$others
}

# Watches the channel led by $1, whose shell is now $2.
watch() {
	take "$1"
	if [ -n "$entry" ]; then
		watched="$watched ${entry%,*},$2"
		return
	fi
	inspect "$1"
	# Should a transport not set its processes apart, never take its own for ours.
	[ "$group" != "$own_group" ] || group=$1
	[ "$session" != "$own_session" ] || session=0
	watched="$watched $1,$group,$session,$nohup,$2"
}

# Ends the channel led by $1. $2 is "gone" if its shell has exited, or "tidy" if it also
# left nothing outside its group, which saves a search.
release() {
	take "$1"
	[ -n "$entry" ] || return
	IFS=,
	set -- $entry "${2-}"
	unset IFS
	if [ "$6" = tidy ] && await "$1" && ! kill -s 0 -- "-$2" && ! kill -0 "-$2"; then return; fi
	[ -z "$6" ] || set -- "$1" "$2" "$3" "$4" 0
	hang_up "$1" "$3" "$4" "/proc/$1/fd/5" "/proc/$1/fd/6" "$2" "$5"
	# Each TERM takes the leader one stage further towards its end (see launch.sh).
	for pause in 0.005 0.01 0.02 0.05 0.1 0.2; do
		alive "$1" || return 0
		kill -s TERM "$1"
		sleep "$pause"
	done
	! alive "$1" || kill -s KILL "$1"
}

# Ends the durable channel with the folder $1, and removes that.
remove() {
	ours "$1" || return
	close_folder "$1" && await_folder "$1"
	rm -rf "$1"
}

# Removes the folders that are named $1. $2 is spared.
discard() {
	for one in /dev/shm/"$1"-* /tmp/"$1"-* /var/tmp/"$1"-* "${TMPDIR:-/tmp}/$1"-*; do
		[ "$one" = "$2" ] || remove "$one"
	done
}

inspect $$
own_group=$group own_session=$session watched='' folder='' beats=0
while read -r request first rest; do
	case $request in
	watch) watch "$first" "$rest" ;;
	release) release "$first" "$rest" ;;
	signal) for pid in $rest; do kill "-$first" "$pid"; done ;;
	modes) stty -a <"$first" ;;
	table) table "$first" ;;
	echo) printf '\n%s\n' "$first" ;;

	folder) folder=$first ;;
	beat) [ -z "$folder" ] || echo "$$ $((beats += 1))" >"$folder/heartbeat" ;;
	stop) echo "$rest" >>"$first/step" ;;
	close) close_folder "$first" ;;
	await) await_folder "$first" && [ -s "$first/ended" ] && cat "$first/ended" ;;
	remove) remove "$first" ;;
	discard) discard "$first" "$rest" ;;
	sweep) discard "$first" "$rest" >/dev/null & ;;
	esac
done
[ -z "$folder" ] || close_folder "$folder"
for channel in $watched; do release "${channel%%,*}" & done
wait
