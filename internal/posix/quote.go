// Package posix knows how a target's sh reads paths, words and typed keys, and what this machine is called.
package posix

import (
	"slices"
	"strings"
)

// Quote returns text as one shell word, unchanged where that is safe.
func Quote(text string) string {
	if text != "" && !strings.ContainsFunc(text, needsQuotes) {
		return text
	}
	return enclose(text)
}

// Join returns a command that runs an argument vector. The first word is never
// taken as an assignment or a keyword.
func Join(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = Quote(arg)
	}
	if len(args) > 0 && !namesProgram(args[0]) {
		words[0] = enclose(args[0])
	}
	return strings.Join(words, " ")
}

// Split is the reverse of Join, for a command that has no quotes and only single spaces.
// Most are like that, and need no parser. It returns nil for any other.
func Split(command string) []string {
	if strings.ContainsFunc(command, func(r rune) bool { return r != ' ' && needsQuotes(r) }) {
		return nil
	}
	args := strings.Split(command, " ")
	if slices.Contains(args, "") || !namesProgram(args[0]) {
		return nil
	}
	return args
}

// namesProgram reports whether a plain first word is neither an assignment nor a keyword.
func namesProgram(word string) bool { return !strings.Contains(word, "=") && !isKeyword(word) }

func enclose(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func needsQuotes(r rune) bool {
	plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !plain && !strings.ContainsRune("_@%+=:,./-", r)
}

func isKeyword(word string) bool {
	switch word {
	case "if", "then", "elif", "else", "fi", "for", "in", "while", "until", "do", "done",
		"case", "esac", "select", "function", "time", "coproc":
		return true
	}
	return false
}
