# shellcheck shell=sh disable=SC2086,SC2154,SC2034,SC3067
# The watchdog stands in for the controller of a durable channel (see durable.sh). It
# stops a step at its time-out, frees one whose output nobody takes, and ends the channel.

# Removes the folders that runs left over a week ago.
expire() {
	set -- "$base"/.execkit-*
	[ $# = 1 ] || find "$base/." ! -name . -prune -name '.execkit-*' ! -name '*[!A-Za-z0-9._-]*' -type d -mtime +6 | while read -r old; do
		[ ! -O "$old" ] || { read -r pid <"$old/watchdog" && alive "$pid"; } || rm -rf "$old"
	done
}

# Sets tag, limit and spared from the last step, and running unless it has ended. Sets
# stopping if it was asked to stop before that, and found to what is known to be left of it.
# noted is the tag for a collector, who must not take a missing file for a step never begun.
read_step() {
	worker=0 supervisor='' tag=0 running='' stopping='' found='' over='' noted=gone
	read -r worker supervisor <"$folder/worker"
	{
		read -r tag limit spared
		noted=${tag:-0}
		while read -r event which _ pids; do
			case $event,$which in
			e,* | n,*) over=y stopping='' && break ;;
			x,*) over=y ;;
			"s,$tag") [ "$over" = y ] || stopping=y && found="$found $pids" ;;
			esac
		done
	} <"$folder/step"
	if [ "${tag:=0}" != 0 ] && [ -z "$over" ] && alive $worker $supervisor; then running=y; fi
}

# Prints every living process and its parent.
parents() {
	if [ -r /proc/self/stat ]; then
		cat /proc/[0-9]*/stat | sed -n 's/^\([0-9]*\) .*) [^Z] \([0-9]*\) .*/\1,\2/p'
	else
		ps -A -o pid= -o ppid= -o stat= | sed -n 's/^ *\([0-9]*\)  *\([0-9]*\)  *[^Z ].*/\1,\2/p'
	fi
}

# Sets found to the step's processes: those found before, those with its tag, and the
# descendants of these and of the worker, but for what earlier commands started.
find_step() {
	tagged=$(grep -l "^Max file locks  *$tag " /proc/[0-9]*/limits)
	earlier=$(grep -l "^Max file locks  *${tag%?????????}" /proc/[0-9]*/limits)
	pairs=$(parents) known=" $found " found='' before=none
	while [ "$found" != "$before" ]; do
		before=$found
		for pair in $pairs; do
			pid=${pair%,*}
			case " $worker $found " in *" $pid "*) continue ;; esac
			case "$known$tagged" in *" $pid "* | *"/$pid/"*) found="$found $pid" && continue ;; esac
			case " $spared $earlier" in *" $pid "* | *"/$pid/"*) continue ;; esac
			case " $worker $found " in *" ${pair#*,} "*) found="$found $pid" ;; esac
		done
	done
}

# Stops the step in the order that stop.go explains, and waits until nothing is left of it.
stop_step() {
	alive $worker || worker=none
	kill -s STOP $worker
	for _ in 1 2 3; do find_step && kill -s STOP $found; done
	kill -s TERM $worker
	kill -s CONT $worker $supervisor
	await $worker || kill -s KILL $worker
	kill -s TERM $found
	kill -s CONT $found
	await $found
	while find_step && [ -n "$found" ]; do
		kill -s KILL $found
		await $found || sleep 1
	done
}

# Has the step's output go to files only, and tells the controller, if it is there.
detach() {
	[ -z "$detached" ] || return 0
	detached=y
	for file in "$folder"/*.cat; do read -r pid <"$file" && kill -s KILL "$pid"; done
	kill -s KILL $$
}

# Returns when the channel is closed and no step runs. CONT has it look at once.
watch_steps() {
	last_tag='' last_beat='' sleeper='' seconds=0 silent=0
	while [ -d "$folder" ] || alive $$; do
		# In this order: a step that begins after this look finds the channel closed.
		closed=''
		[ ! -e "$folder/closed" ] || closed=y
		read_step
		[ "$tag" = "$last_tag" ] || last_tag=$tag seconds=0 silent=0
		if [ -n "$running" ]; then
			read -r beat <"$folder/heartbeat"
			[ "${beat-}" = "$last_beat" ] || last_beat=$beat silent=0
			# A controller that is there stops the step itself.
			if [ -z "$closed" ] && { [ $silent -ge 10 ] || [ $seconds -ge $((limit + 3)) ]; }; then
				true >"$folder/closed" && continue
			fi
		fi
		if [ -n "$closed" ]; then
			[ -z "$running" ] || detach
			if [ -n "$running" ] && [ $seconds -ge "$limit" ]; then
				echo "s $tag timeout" >>"$folder/step"
				stopping=y
			fi
			[ -z "$stopping" ] || stop_step
			if [ -n "$stopping" ] || [ -z "$running" ]; then return; fi
		fi
		if [ -z "$sleeper" ]; then
			LC_ALL=C sleep 1 9>&- &
			sleeper=$!
		fi
		if wait $sleeper; then
			sleeper='' seconds=$((seconds + 1)) silent=$((silent + 1))
		elif ! kill -s 0 $sleeper; then
			sleeper=''
		fi
	done
}

# Succeeds if the channel ends by itself. On a busy machine that takes as long as its
# processes wait for a processor, and a search for leftovers would only add to the load.
ends_by_itself() {
	read -r out_tee <"$folder/stdout.tee"
	read -r err_tee <"$folder/stderr.tee"
	for _ in 1 2 3 4 5 6 7 8 9 10; do
		await $relays && return
		alive $out_tee $err_tee || continue
		for pid in $worker $supervisor $out_tee $err_tee; do
			read -r stat <"/proc/$pid/stat" && case ${stat##*) } in R*) continue 2 ;; esac
		done
		return 1
	done
	return 1
}

# Ends what is left on a channel whose streams are still open.
end_channel() {
	detach
	alive $worker || worker=0
	# Its last step has ended, so the worker is busy only with a command that is no step.
	hang_up $supervisor "$own_session" "$own_nohup" "$folder/1" "$folder/2" "$own_group" $worker >"$folder/ended"
	await $supervisor || kill -s KILL $supervisor
	if await $relays || [ "$own_session" = 0 ]; then return; fi
	# A shell that runs as a service has saved copies of the streams, which it never uses.
	for process in /proc/[0-9]*; do holds_streams "${process#/proc/}" "$folder/1" "$folder/2" && return; done
	for file in "$folder"/*.tee; do read -r pid <"$file" && kill -s VTALRM "$pid"; done
	await $relays
}

watchdog() {
	trap '' $signals PIPE
	trap : CONT
	inspect $$
	own_group=$group own_session=$session own_nohup=$nohup detached=''
	expire
	watch_steps
	[ -z "$sleeper" ] || { kill -s KILL $sleeper && wait $sleeper; }
	ends_by_itself || end_channel
	echo "$noted $seconds" >"$folder/done"
}
