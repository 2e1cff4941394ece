package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/execkit-go/execkit/internal/posix"
)

// A scope is how much of the shell a command's text may change. A
// snapshot costs a fork, which most commands can be shown not to need.
type scope int

const (
	oneProgram scope = iota // runs a single program, so even errexit changes nothing
	programs                // only runs programs
	background              // may start a job with &
	state                   // may change the folder, umask, options or variables
	code                    // may leave a function, alias or trap, which any later command could set off
)

// Parsing more than this would cost more than the snapshot.
const maxParsedBytes = 16 << 10

// scopeOf judges text by what is known to be harmless, so an unknown construct
// costs time and never a stale state.
func scopeOf(text string) scope {
	if len(text) > maxParsedBytes {
		return code
	}
	if args := posix.Split(text); args != nil {
		return scopeOfProgram(args[0])
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return code
	}
	furthest := programs
	if len(file.Stmts) == 1 {
		if _, ok := file.Stmts[0].Cmd.(*syntax.CallExpr); ok {
			furthest = oneProgram
		}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		furthest = max(furthest, scopeOfNode(node))
		return true
	})
	return furthest
}

// isBlank reports whether text has only comments and space.
func isBlank(text string) bool {
	for line := range strings.Lines(text) {
		if line = strings.TrimLeft(line, " \t\n"); line != "" && line[0] != '#' {
			return false
		}
	}
	return true
}

func scopeOfNode(node syntax.Node) scope {
	switch node := node.(type) {
	case nil, *syntax.File, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		return oneProgram
	case *syntax.Stmt:
		if node.Background {
			return background
		}
		return oneProgram
	case *syntax.BinaryCmd, *syntax.Block, *syntax.Subshell, *syntax.IfClause, *syntax.WhileClause, *syntax.CmdSubst:
		return programs
	case *syntax.Redirect:
		if node.N == nil || !strings.HasPrefix(node.N.Value, "{") {
			return oneProgram
		}
	case *syntax.ParamExp:
		if node.Exp == nil && node.Index == nil && node.Slice == nil && !node.Excl {
			return oneProgram
		}
	case *syntax.Assign:
		if node.Name != nil && node.Name.Value == "BASH_ALIASES" {
			return code
		}
	case *syntax.FuncDecl:
		return code
	case *syntax.CallExpr:
		if len(node.Args) > 0 {
			return scopeOfProgram(node.Args[0].Lit())
		}
	}
	return state
}

func scopeOfProgram(name string) scope {
	switch name {
	case "", ".", "source", "eval", "trap", "alias", "command", "builtin", "enable", "fc", "mapfile", "readarray",
		"compgen", "jobs", "time":
		return code
	case "cd", "chdir", "pushd", "popd", "umask", "set", "shopt", "unset", "export", "readonly", "declare", "typeset",
		"local", "let", "read", "getopts", "printf", "wait", "exec", "ulimit",
		"shift", "exit", "return", "break", "continue", "history": // these may also abort the frame
		return state
	case "[":
		return oneProgram
	}
	if strings.ContainsAny(name, `\*?[{~`) {
		return code // may expand to any of the above
	}
	return oneProgram
}
