# shellcheck shell=bash disable=SC2154,SC2034
# Runs short frames, whose layout is in shortframe.go. It is not a function, which a command
# would see in $1 and in bash's messages. It spells out __ek_begin_step and __ek_end, since a
# call costs as much as their work. No function hides a builtin here. $__ek_report has the
# last exit code, and -t keeps $TMOUT from ending the wait.
while read -r ${TMOUT:+"-t9999999"} -N 58 __ek_now || exit; do
	case ${__ek_now:7:1} in q) __ek_now='' && break ;; esac
	read -r -N "${__ek_now:8:4}" __ek_text || exit
	case ${__ek_now:7:1} in
	c) printf '\036@TOKEN@b\000' ;;
	s)
		[ ! -s "$__ek_folder/errors" ] || __ek_clear_output "${__ek_now:30:18}" 0>&2 2>/dev/null
		{
			echo "${__ek_now:30:18} ${__ek_now:48}" >|"$__ek_folder/step" || __ek_refuse_step
			[ ! -e "$__ek_folder/closed" ] || __ek_refuse_step
		} 2>&-
		__ek_step=${__ek_now:30:18}
		;;
	esac
	__ek_now=${__ek_now:12:18}
	case $__ek_report in [1-9]*) __ek_resume "$__ek_report" ;; esac
	eval "${$:LINENO=1:0}$__ek_text" </dev/null
	__ek_report=$?
	printf '\036@TOKEN@e%s\000' "$__ek_now"
	printf '\036@TOKEN@e%s\000' "$__ek_now $__ek_report" >&2
	{
		case $__ek_step in ?*) echo "e $__ek_report" >>"$__ek_folder/step"; __ek_step= ;; esac
		ulimit -S -x "$__ek_now"
	} 2>&-
done
