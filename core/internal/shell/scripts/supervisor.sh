# shellcheck shell=sh disable=SC2154
# Starts a worker on this channel's pipes whenever a line holds the token. Any
# other line is what a dead worker left unread, and must never run. A signal makes
# read fail as the end of input does.
supervise() {
	while signalled= && IFS= read -r line || [ -n "$signalled" ]; do
		[ "$line" = "$token" ] || continue
		shell
		code=$? noted=''
		[ -z "$folder" ] || read -r noted _ <"$folder/step"
		exited "$code $noted"
		[ -z "$folder" ] || echo "x $code" >>"$folder/step"
	done
}

# Runs a channel that keeps nothing on the target.
supervise_plainly() {
	hold_streams
	supervise
	drain_streams
}
