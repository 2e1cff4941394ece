package shell

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/execkit-go/execkit/internal/posix"
)

func everyByte() string {
	all := make([]byte, 255)
	for i := range all {
		all[i] = byte(i + 1)
	}
	return string(all)
}

func TestExportsAreExact(t *testing.T) {
	t.Parallel()
	values := map[string]string{
		"EMPTY": "", "BYTES": everyByte(), "QUOTES": `'"\$` + "`'' \\\n", "LINES": "\n\nexport X=1\n\n", "TEXT": "é 世界 \u0085\u200b",
		"LONG": strings.Repeat("é\\", 3000),
	}
	everywhere(t, func(t *testing.T, p place) {
		s := p.open(t)
		s.sh("export LC_ALL=C.UTF-8 NO_VALUE; umask 027; mkdir 'new\nline\n'; cd new*")
		for name, value := range values {
			s.sh("export " + name + "=" + posix.Quote(value))
		}
		want := maps.Clone(values)
		want["LC_ALL"] = "C.UTF-8"
		for _, upset := range []string{":", "exit", "kill -9 $$"} {
			s.run(Command{Text: upset})
			s.want(`printf %s "$BYTES$LONG"`, values["BYTES"]+values["LONG"])
			if got := s.Changes(); !got.equal(State{Dir: s.dir + "/new\nline\n", Umask: 0o027, Exports: want}) {
				t.Fatalf("after %s: %.300q", upset, got)
			}
		}
		for _, noise := range []string{"PWD", "OLDPWD", "SHLVL", "_"} {
			if _, ok := s.State().Exports[noise]; ok {
				t.Errorf("%s is in the state", noise)
			}
		}
	})
}

// Each of these changes the state in a way that scopeOf must not miss.
func TestHiddenChangesAreSeen(t *testing.T) {
	t.Parallel()
	changes := [][]string{
		{"K=2"}, {": $((K=2))"}, {"K=", ": ${K:=2}"}, {"for K in 2; do :; done"}, {"f() { K=2; }", "f"}, {"alias a='K=2'", "a"},
		{"echo K=2 >f", ". ./f"}, {`\eval K=2`}, {"e=eval", "$e K=2"}, {"touch eval", "eva? K=2"}, {"read K <<E\n2\nE"},
		{"cat <<E\nE\nK=2"}, {"trap K=2 USR1", "kill -USR1 $$"}, {"true && { K=2; }"}, {"K=2 :; K=2"},
	}
	eachShell(t, func(t *testing.T, p place) {
		together(t, changes, func(c []string) string { return strings.Join(c, ";") }, func(t *testing.T, commands []string) {
			s := p.open(t)
			s.sh("export K=1")
			for _, text := range commands {
				s.sh(text)
			}
			if got := s.State().Exports["K"]; got != "2" {
				t.Errorf("K is %q", got)
			}
		})
	})
}

func TestPlainCommandsNeedNoSnapshot(t *testing.T) {
	for text, want := range map[string]scope{
		"/bin/true": oneProgram, `grep -r "$x" . >out 2>&1`: oneProgram, "[ -f x ]": oneProgram,
		"make | tail -n 3 && echo $(date)": programs, "a; b": programs, "a &": background, "cd x": state, "{fd}>x ls": state, "source x": code, "'": code,
	} {
		if got := scopeOf(text); got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
}

func TestStartOptions(t *testing.T) {
	t.Parallel()
	everywhere(t, func(t *testing.T, p place) {
		first := p.open(t)
		if _, err := Start(bounded(t), p, Options{Dir: first.dir + "/a/b"}); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "/a/b") {
			t.Errorf("a missing folder: %v", err)
		}
		first.sh("touch file")
		if _, err := Start(bounded(t), p, Options{Dir: first.dir + "/file"}); err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a file: %v", err)
		}
		p.openWith(t, Options{Dir: first.dir + "/a/b", Create: true}).want("pwd", first.dir+"/a/b\n")
		if s := p.openWith(t, Options{Dir: "~"}); s.sh(`echo "$HOME"`) != s.State().Dir+"\n" {
			t.Errorf("~ is %s, and home is %s", s.State().Dir, s.State().Exports["HOME"])
		}

		first.sh("cd a; umask 077; export K=v; unset PAGER")
		changes := first.Changes()
		if !slices.Equal(changes.Unset, []string{"PAGER"}) {
			t.Errorf("got %+v", changes)
		}
		p.openWith(t, Options{State: &changes}).want(`pwd; umask; echo "$K ${PAGER-none} $GIT_PAGER"`, first.dir+"/a\n0077\nv none cat\n")

		changes.Dir += "/gone"
		s := p.openWith(t, Options{Dir: first.dir, State: &changes})
		s.wantRefusal(changes.Dir)
		s.want("pwd", first.dir+"\n")
	})
}

func (s session) wantRefusal(dir string) {
	s.t.Helper()
	_, err := s.Run(bounded(s.t), Command{Text: "touch misplaced"}, nil, nil)
	if err == nil || !strings.Contains(err.Error(), dir+" cannot be entered") || !strings.HasSuffix(err.Error(), "will run in "+s.dir) {
		s.t.Errorf("got %v", err)
	}
	s.want("[ ! -e misplaced ] && pwd", s.dir+"\n")
}

func TestVanishedFolderRefusesOneCommand(t *testing.T) {
	t.Parallel()
	eachShell(t, func(t *testing.T, p place) {
		s := p.open(t)
		s.sh("mkdir d; cd d; rmdir ../d")
		s.run(Command{Text: "exit"})
		s.wantRefusal(s.dir + "/d")

		for _, then := range []string{"", "; exit"} {
			s.sh("mkdir d; cd d")
			if o := s.run(Command{Text: "rmdir " + s.dir + "/d" + then, Dir: "/"}); o.Dir != s.dir+"/d" {
				t.Errorf("got %+v", o)
			}
			s.wantRefusal(s.dir + "/d")
		}
	})
}

// The last report of a dying shell holds secrets, and must not follow the
// command's redirections.
func TestStateNeverLandsInAFile(t *testing.T) {
	t.Parallel()
	eachShell(t, func(t *testing.T, p place) {
		s := p.open(t)
		for i, c := range []Command{
			{Text: "{ exit; } >log 2>&1"},
			{Text: "exec >log 2>&1 <log; false", Errexit: true},
			{Text: "exec >log 2>&1; exit", Stdin: []byte("x")},
			{Text: "exec >log 2>&1", Stdin: []byte("x")},
		} {
			value := strings.Repeat("v", i+1)
			c.Text = "export K=" + value + "; " + c.Text
			s.run(c)
			s.want("cat log; echo $K", value+"\n")
		}
		s.want("ls /proc/self/fd/87 2>/dev/null || :", "")
	})
}
