# shellcheck shell=sh disable=SC2086,SC2154,SC3013,SC2034
# How a channel's processes are ended, by the keeper or by a durable channel's watchdog.
# $keep is set if services are to stay up.

# Sets group, session and nohup (1 if it ignores SIGHUP) for the process $1. Sets
# young if it wants to run but has hardly done so, as between a fork and nohup.
inspect() {
	group=$1 session=0 nohup=0 young=''
	if read -r stat <"/proc/$1/stat"; then
		set -- ${stat##*) }
		group=$3 session=$4 nohup=$((${31} & 1))
		case $1 in R | D) [ $((${12} + ${13})) -ge 10 ] || young=y ;; esac
	elif stat=$(ps -o pgid= -p "$1") && [ -n "$stat" ]; then
		group=${stat##* }
	fi
}

# Succeeds if any of the processes is alive. A container may never reap its zombies.
alive() {
	for one; do
		kill -s 0 "$one" || continue
		read -r stat <"/proc/$one/stat" || return 0
		case ${stat##*) } in Z*) ;; *) return 0 ;; esac
	done
	return 1
}

# Succeeds if the processes all end within about 0.3 seconds.
await() {
	for pause in 0.005 0.01 0.015 0.03 0.06 0.09 0.09; do
		alive "$@" || return 0
		sleep "$pause"
	done
	! alive "$@"
}

# Succeeds if the process $1 writes to one of the channel's streams, which are $2 and $3.
holds_streams() {
	for fd in "/proc/$1/fd/1" "/proc/$1/fd/2"; do
		if [ "$fd" -ef "$2" ] || [ "$fd" -ef "$3" ]; then return 0; fi
	done
	return 1
}

# Sets left to the processes of session $2 that must end with the channel led by $1, and
# starting if one of them may be about to detach itself. $3 is 1 if the whole session
# ignores SIGHUP, which then marks nobody out. $4 and $5 are the channel's streams.
find_leftovers() {
	left='' starting=''
	# shellcheck disable=SC2013
	for file in $(grep -l ") [^Z] [0-9]* [0-9]* $2 " /proc/[0-9]*/stat); do
		pid=${file%/stat} && pid=${pid#/proc/}
		inspect "$pid"
		if [ "$pid" = "$1" ] || [ "$session" != "$2" ] || [ "$nohup" -gt "$3" ]; then continue; fi
		if [ -n "$keep" ] && ! holds_streams "$pid" "$4" "$5"; then
			grep -q "^Max file locks  *${busy:-none} " "/proc/$pid/limits" || continue
		fi
		# Some programs, such as node, stop ignoring SIGHUP. bash notes what it ran in $_.
		tr '\000' '\n' <"/proc/$pid/environ" | grep -q '^_=.*/nohup$' && continue
		left="$left $pid" starting=$starting$young
	done
}

# Ends a channel's processes, but for those that are detached or are services, and prints
# their names. The arguments are those of find_leftovers, then its group and its shell or 0.
hang_up() {
	busy=
	if [ "$7" != 0 ]; then
		# A shell has the tag of the command that it runs, or will run next. That command is no service.
		[ -z "$keep" ] || busy=$(sed -n 's/^Max file locks  *\([1-9][0-9]*\) .*/\1/p' "/proc/$7/limits")
		kill -s KILL "$7"
	fi
	if [ "$2" = 0 ]; then
		# Without /proc only the whole group can be reached, and no service told apart.
		[ -n "$keep" ] || kill -s HUP -- "-$6" || kill -HUP "-$6"
		kill -s CONT -- "-$6" || kill -CONT "-$6"
		return
	fi
	tries=0
	while find_leftovers "$@" && [ -n "$starting" ] && [ $((tries += 1)) -lt 60 ]; do sleep 0.02; done
	[ -n "$left" ] || return 0
	for pid in $left; do read -r stat <"/proc/$pid/comm" && echo "$stat"; done
	for signal in HUP TERM CONT; do kill -s "$signal" $left; done
	await $left
	find_leftovers "$@"
	[ -z "$left" ] || kill -s KILL $left
}
