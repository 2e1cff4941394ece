package shell

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/execkit-go/execkit/internal/testing/check"
)

func TestWhichCommandsGetAShortFrame(t *testing.T) {
	t.Parallel()
	s := here(t, "bash").open(t)
	isShort := func(c Command) bool { return s.frame(c).short }
	check.Equal(t, isShort(Command{Text: "grep -r x . >out", Errexit: true, Pipefail: true}), true, "a runbook's lone program")
	check.Equal(t, isShort(Command{Text: "ls | wc -l"}), true, "a pipeline")
	for _, c := range []Command{
		{Text: "ls | wc -l", Pipefail: true}, {Text: "ls; ls", Errexit: true}, {Text: "cd /"}, {Text: "sleep 9 &"},
		{Text: "ls", Dir: "/"}, {Text: "ls", Env: map[string]string{"K": "1"}}, {Text: "cat", Stdin: []byte("x")},
		{Text: "ls", Isolated: true}, {Text: "echo " + strings.Repeat("x", bulkSize)}, {Text: "echo é"}, {Text: "echo \x01"}, {Text: ""},
	} {
		check.Equal(t, isShort(c), false, c.Text)
	}
	for _, earlier := range []string{"set -u", "printf() { :; }", "sleep 60 &"} {
		s = here(t, "bash").open(t)
		s.sh(earlier)
		check.Equal(t, isShort(Command{Text: "ls"}), false, "after "+earlier)
	}
}

func TestAShortFrameActsAsAWholeOne(t *testing.T) {
	t.Parallel()
	texts := []string{
		"echo out; echo err >&2; false", "echo $?", "no-such-program", "echo $?", "/etc/passwd", "cat", "ls /proc/self/fd",
		"cat <missing", "echo 'a\nb' \"$PWD\" # comment", "true\nno-such-program", "sh -c 'exit 7' | cat", "", "unalias -a", "echo $LINENO",
		"IFS=0123456789", "sh -c 'exit 3'", "echo \"$?\"", "set -C", "echo again", "shopt -s failglob", "ls no*such", "echo \"$?\"",
		"false", "# only a comment", "false", "cd .", "false", "echo é $?", "false", "echo \"$?\" $# $1 $FUNCNAME", `echo a\ `, "\techo a\\\nb\n\n",
		"sh -c 'kill -INT $$'", "sh -c 'kill -TERM $$'", "sh -c 'kill -9 $$'", "echo " + strings.Repeat("x", bulkSize-6),
	}
	withoutPID := func(o outcome) outcome {
		o.stderr = regexp.MustCompile(` +\d+ (Terminated|Killed)`).ReplaceAllString(o.stderr, " $1")
		return o
	}
	together(t, []string{"bash", oldBash}, strings.Clone, func(t *testing.T, shell string) {
		p := here(t, shell)
		short, whole := p.openDurable(t), p.openDurable(t)
		whole.sh("f() { :; }")
		for _, s := range []session{short, whole} {
			s.sh("cd /")
		}
		for _, text := range texts {
			check.Equal(t, withoutPID(short.run(Command{Text: text})), withoutPID(whole.run(Command{Text: text})), text)
			got, _ := short.step(text)
			want, _ := whole.step(text)
			check.Equal(t, withoutPID(got), withoutPID(want), "the step "+text)
		}
	})
}

func TestAShortFrameThatBashAbandonsStillEnds(t *testing.T) {
	t.Parallel()
	s := here(t, "bash").openDurable(t)
	for _, text := range []string{"suspend -f 1", "test -v 'BASH_VERSINFO[1+]'"} {
		check.Equal(t, s.run(Command{Text: text}).ExitCode, 1, text)
		s.want("echo next", "next\n")
		step, _ := s.step(text)
		check.Equal(t, step.ExitCode, 1, "the step "+text)
	}
}

func TestAShortFrameThatIsCutOffDoesNotRun(t *testing.T) {
	t.Parallel()
	together(t, []int{0, 1, len("name"), len("touch whole-name") + 1}, strconv.Itoa, func(t *testing.T, missing int) {
		s := here(t, "bash").open(t)
		s.sh("true")
		text := s.frame(Command{Text: "touch whole-name"}).shortText().data
		s.channel.send(part{data: text[:len(text)-len(loopGuard)-missing]})
		s.channel.endInput()
		<-s.channel.dead
		check.Equal(t, len(check.Must(os.ReadDir(s.dir))) > 0, missing == 0, "it ran")
	})
}

func TestTheLoopOutlastsTMOUT(t *testing.T) {
	t.Parallel()
	together(t, []string{"bash", oldBash}, strings.Clone, func(t *testing.T, shell string) {
		s := here(t, shell).open(t)
		s.sh("TMOUT=1")
		pid := s.sh("echo $$")
		time.Sleep(1500 * time.Millisecond) // nothing must happen
		s.want("echo $$", pid)
	})
}

func TestAStepThatSpoilsItsNoteShowsNoErrorOfOurs(t *testing.T) {
	t.Parallel()
	s := here(t, "bash").openDurable(t)
	_, receipt := s.step("true")
	o, _ := s.step("rm " + receipt.Folder + "/step; mkdir " + receipt.Folder + "/step")
	check.Equal(t, o.stderr+s.run(Command{Text: "true"}).stderr, "")
	check.OK(t, os.Remove(receipt.Folder+"/step"))
}
