# shellcheck shell=sh disable=SC2086,SC2154,SC2034,SC3045,SC3067
# Runs a durable channel, whose steps outlive the controller. $2 starts the name of its
# folder, where it keeps these files for a collector (see collect.go):
#
#   step             the last step's tag and time-out, and then a line for each event: "e" and
#                    its exit code, "x" and that of its shell, "n" if it was not begun, "u" if
#                    its state was not saved, or "s" and a request to stop it
#   stdout, stderr   the start of what it printed, after a little of earlier commands', and in *.tail the end
#   report?          the shell's state, by kind of report
#   closed           there once no further step may begin
#   done             the last step that the watchdog saw after that, and the seconds that it ran
#   alive            a FIFO that has a writer for as long as a step may be running
#
# Its programs start in the C locale, which they need not load.
name=$2 keep=y

# Makes the folder, in memory if it can stay there. logind empties /dev/shm at a logout
# for all but root and system users.
make_folder() {
	for program in cat mkfifo sleep tail tee; do command -v "$program" >/dev/null || return; done
	memory=/dev/shm
	[ ! -d /run/systemd/system ] || [ -O /run/systemd/system ] || memory=
	for base in $memory /tmp /var/tmp "${TMPDIR-}"; do
		case $base in '' | [!/]* | *[!A-Za-z0-9/._-]*) continue ;; esac
		folder=$base/$name-$token
		{ [ -w "$base" ] && LC_ALL=C mkdir -m 700 "$folder"; } || continue
		# They are made now, since a command may change the umask.
		for file in stdout stderr reportL reportS reportC reportF worker; do true >"$folder/$file"; done
		LC_ALL=C mkfifo "$folder/1" "$folder/2" "$folder/alive" && echo 0 >"$folder/step" && return
		rm -rf "$folder"
	done
	folder=
	return 1
}

# Copies the FIFO $1 to the file $2 and to our output. The file takes 9 MiB. tee then gives
# it up for good, so the worker kills it before the next step, and another takes its place.
record() {
	trap '' $signals PIPE XFSZ
	exec 4<"$folder/$1"
	ulimit -f 18432
	while
		LC_ALL=C tee -a "$folder/$2" /dev/null <&4 2>>"$folder/errors" &
		echo "$!" >"$folder/$2.tee"
		wait "$!"
		[ $? = 137 ]
	do :; done
}

# Passes a stream on while the controller takes it, and from then on keeps only its end,
# in the file $1.tail. It stands apart from tee so that the watchdog can end it.
forward() {
	trap '' $signals
	exec 4<&0
	LC_ALL=C cat <&4 &
	echo "$!" >"$folder/$1.cat"
	wait "$!" || exec tail -c 1048576 >"$folder/$1.tail"
}

if ! make_folder; then supervise_plainly; fi
record 1 stdout 3>&- | forward stdout 3>&- &
relays=$!
record 2 stderr 3>&- | forward stderr >&3 3>&- &
relays="$relays $!"
exec 9<>"$folder/alive"
watchdog >/dev/null 3>&- &
echo "$!" >"$folder/watchdog"

# The supervisor is a child, since a transport may end the process that it started.
(
	trap signalled=y $signals
	exec >"$folder/1" 3>"$folder/2"
	export __ek_folder="$folder"
	printf '\036%sf%s\000' "$token" "$$ $folder" >&3
	supervise
	true >"$folder/closed"
) || exit
wait $relays
kill -s CONT "$!"
wait
