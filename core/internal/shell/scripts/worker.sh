# shellcheck shell=sh disable=SC3043,SC3044,SC3045,SC3028,SC3047,SC3050,SC3057,SC2016,SC2086,SC2317,SC2154
# The worker's side of the protocol. Unless said otherwise these functions run
# inside a frame (see frame.go), where descriptor 0 is the channel's stderr.
# Those that run for every command spell out __ek_mark, since bash copies a
# function each time that it calls one.

# Opens a frame. A command runs only if this has said so.
__ek_begin() {
	__ek_report=
	command printf '\036@TOKEN@b\000'
}

# Opens the frame of a step, on a durable channel (see durable.sh). The arguments are its tag,
# its time-out and earlier jobs. It is noted first, and the channel is looked at second, while
# a collector does the reverse. So a step that it has not seen never runs.
__ek_begin_step() {
	command [ ! -s "$__ek_folder/errors" ] || __ek_clear_output "$1"
	command echo "$@" >|"$__ek_folder/step" || __ek_refuse_step
	command [ ! -e "$__ek_folder/closed" ] || __ek_refuse_step
	__ek_step=$1 __ek_report=''
}

__ek_refuse_step() {
	command echo n >>"$__ek_folder/step"
	__ek_mark n
	command exit
}

# Drops the output of earlier commands from the folder, before the step with the tag $1.
# shellcheck disable=SC2261 # both are only emptied
__ek_clear_output() {
	command [ ! -s "$__ek_folder/errors" ] || __ek_restart_tees
	command : >|"$__ek_folder/stdout" >|"$__ek_folder/stderr" || __ek_refuse_step
	__ek_mark "s$1"
	__ek_mark "s$1" >&0
}

# A tee that was dying could still take some of the step's output, so this waits.
__ek_restart_tees() {
	for __ek_now in stdout stderr; do
		command read -r __ek_now <"$__ek_folder/$__ek_now.tee" && command kill -s KILL "$__ek_now"
		while command kill -s 0 "$__ek_now"; do command :; done
	done
	command : >|"$__ek_folder/errors"
}

# Gives the command the $? ($1) and the options ($2) that the last one left.
__ek_resume() {
	case ${2-} in ?*) command set "-$2" ;; esac
	return "$1"
}

# Closes a frame: $1 is the exit code, $2 is y for a snapshot, $3 is the next command's tag,
# and the rest are earlier background jobs. The controller waits for the markers, so all that
# can comes after them. The line after a frame is a syntax error without the alias, so a
# worker that a command has broken (`set -n`, say) dies at once and does not leave us waiting.
__ek_end() {
	__ek_report="$3 $1 $-"
	case $2$-${__ek_undo:+y} in *[yaeuvx]*) __ek_settle ;; esac
	case $!$4 in ?*) __ek_jobs "$@" "$!" ;; esac
	command printf '\036@TOKEN@e%s\000' "$3" &&
		case $2 in y) __ek_snapshot S ;; esac &&
		command printf '\036@TOKEN@e%s\000' "$__ek_report" >&0 &&
		__ek_ended "$1" "$3"
}

__ek_ended() {
	case $__ek_step in ?*) command echo "e $1" >>"$__ek_folder/step"; __ek_step= ;; esac
	__ek_tag "$2"
	command alias __ek='{ \command unalias __ek'
}

# Closes a frame that bash has abandoned, as it does after `shift 1 2`.
__ek_end_aborted() { case $__ek_report in '') __ek_end "$@" ;; esac }

# Adds the latest job to the report, and whether any from $4 on is alive.
__ek_jobs() {
	__ek_report="$__ek_report $!"
	while command [ "$#" -gt 3 ]; do
		command [ -n "$4" ] && command kill -0 "$4" && __ek_report="$__ek_report alive" && return
		command shift
	done
}

# Takes back the options that would disturb us, and what lasts for one command.
__ek_settle() {
	unset -f command return
	command set +aeuvx
	case ${__ek_undo-} in ?*) command eval "$__ek_undo" ;; esac
	__ek_undo=
}

# Sends the state as a report of kind $1. No variable keeps it, since it holds secrets.
__ek_snapshot() {
	command set -- "$1" "$(\__ek_describe)"
	case $2 in *@TOKEN@) __ek_send "$1" "$2" >&0 ;; *) return 1 ;; esac
}

# Prints the state as parseSnapshot reads it.
__ek_describe() {
	command trap - DEBUG RETURN ERR
	command printf '%s\n' @TOKEN@
	command umask
	__ek_options
	command printf '%s\n' @TOKEN@
	command export __ek_probe="$__ek_control"
	command export -p
	command printf '%s\n' @TOKEN@
	command pwd
	command printf '%s\n' @TOKEN@
}

# Sends a report of kind $1 with the text $2. Background jobs write to the same
# pipe, so it goes in markers short enough to be atomic on any system.
# A collector gets those of a step and of the login, or else "u" for unsaved.
__ek_send() {
	case $1$__ek_step:$__ek_folder in L:?* | ??*:?*)
		command printf '%s\n%s\000' "$__ek_step" "$2" >|"$__ek_folder/report$1" || command echo u >>"$__ek_folder/step" ;;
	esac
	__ek_mark '(' && __ek_pieces "$2" && __ek_mark ")$1"
}

# Sends the last state of a shell that is exiting, as a report of kind $1.
__ek_last() {
	__ek_mark "d$1" >&0
	__ek_settle
	command [ -n "${__ek_closing-}" ] || __ek_send "$1" "$(\__ek_describe && \__ek_definitions)" >&0
}

# These two stand around a command that lists the shell's state (see rewrite.go). The first
# drops our variables that may hold several lines, and the second the rest of what is ours.
__ek_forget() { command unset -v __ek_own __ek_undo __ek_text __ek_input __ek_0 __ek_1 __ek_2 __ek_3; }
__ek_hide() {
	__ek_now='' __ek_input=''
	while IFS= command read -r __ek_text; do
		case $__ek_now$__ek_text in
		'__ek_}') __ek_now= ;;
		__ek_*' () ') __ek_now=__ek_ ;;
		"trap -- 'case "*__ek*) __ek_input="trap -- '${__ek_text#*';;*)'}" ;;
		";;esac #__ek_'"*) command printf '%s\n' "$__ek_input${__ek_text#*_ek_}" && __ek_input= ;;
		*__ek_*) ;;
		*) case ${__ek_input:+y} in y) __ek_input="$__ek_input
$__ek_text" ;; *) command printf '%s\n' "$__ek_text" ;; esac ;;
		esac
	done
}

# Writes a command's input. In the background, since nobody need read it.
__ek_feed() { command printf %b "$1" & }

if [ -n "${BASH_VERSION-}" ]; then
	__ek_shell="bash ${BASH_VERSION%.*}"
	__ek_own=" $(compgen -v) "
	shopt -s expand_aliases

	__ek_options() { command shopt -po pipefail; }

	# bash flushes at every newline, so pieces go quoted. Each cut copies the
	# whole text, so a long one is halved first.
	__ek_pieces() {
		command local LC_ALL=C __ek_at
		if command [ "${#1}" -gt 8000 ]; then
			__ek_pieces "${1:0:${#1}/2}" && __ek_pieces "${1:${#1}/2}"
			return
		fi
		__ek_at=0
		while command printf '\036@TOKEN@q%q\000' "${1:__ek_at:120}"; do
			command [ "$((__ek_at += 120))" -lt "${#1}" ] || return 0
		done
		return 1
	}

	# Prints a script that puts plain variables, functions and aliases back.
	__ek_definitions() {
		command shopt -p extglob
		command compgen -v | while command read -r; do
			case $REPLY in __ek_* | BASH_* | FUNCNAME | PIPESTATUS | REPLY | OLDPWD) continue ;; esac
			case $__ek_own in *[[:space:]]"$REPLY"[[:space:]]*) continue ;; esac
			command declare -p "$REPLY"
		done
		command compgen -A function | while command read -r; do
			case $REPLY in __ek_*) ;; *) command declare -f -- "$REPLY" ;; esac
		done
		command declare -Fx
		command alias -p
	}

	# Outside a frame: reads $2 bytes into $1, which bash would parse one system call at a time.
	__ek_read() { command read -r -N "$2" "$1" || exit; }

	# bash runs an EXIT trap under the dying command's redirections, so it needs
	# a descriptor of its own. 10 is bash's saved stderr, and a copy of it stays
	# close-on-exec.
	eval 'exec 10>&-; { exec 87>&10; } 2>/dev/null'
	__ek_arm() { command trap "{ \\__ek_last $1; } 0>&87 2>/dev/null" EXIT; }
else
	case $(sh --help 2>&1 </dev/null) in
	*BusyBox*) __ek_shell=ash ;;
	*'0: Illegal option --') __ek_shell=dash ;;
	*) __ek_shell='sh' ;;
	esac

	__ek_options() { command set +o; }

	__ek_pieces() (
		command export LC_ALL=C
		__ek_400='????????????????????'
		__ek_400=$__ek_400$__ek_400$__ek_400$__ek_400$__ek_400
		__ek_400=$__ek_400$__ek_400$__ek_400$__ek_400
		while command printf '\036@TOKEN@p%.400s\000' "$1" && command [ "${#1}" -gt 400 ]; do
			# shellcheck disable=SC2295
			command set -- "${1#$__ek_400}"
		done
	)

	__ek_definitions() { :; }

	# Where a trap would write into the dying command's files, do without.
	if [ -n "$(trap 'echo undone' EXIT; { exit; } >/dev/null)" ]; then
		__ek_arm() { command trap "{ \\__ek_last $1; } 0>&2 2>/dev/null" EXIT; }
	else
		__ek_arm() { :; }
	fi
fi

if [ -n "${BASH_VERSION-}" ]; then
	readonly -f __ek_mark __ek_tag __ek_enter __ek_begin \
		__ek_begin_step __ek_refuse_step __ek_clear_output __ek_restart_tees \
		__ek_forget __ek_hide __ek_resume __ek_end __ek_ended __ek_end_aborted __ek_jobs __ek_settle __ek_snapshot \
		__ek_describe __ek_options __ek_send __ek_last __ek_feed __ek_pieces __ek_definitions __ek_read __ek_arm
	# Code that came with the login may hide behind any command's name.
	__ek_inherited=${BASH_ENV-}
	compgen -A function -X '__ek_*' >/dev/null && __ek_inherited=functions
fi
# bash 3.2 prints this byte twice in `export -p`. See parseExports.
__ek_control=
[ -z "${BASH_VERSION-}" ] || printf -v __ek_control '\001'

# The folder came in the environment, where commands need not see it.
__ek_step='' __ek_now=${__ek_folder-}
unset __ek_folder
__ek_folder=$__ek_now
[ -z "$__ek_folder" ] || echo "$$ $PPID" >"$__ek_folder/worker"
__ek_settle
__ek_arm F
__ek_mark "h$PPID $$ ${__ek_inherited:+inherited} $__ek_shell" >&2
