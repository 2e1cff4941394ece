package policy

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

func TestAPlainCallIsWhatTheParserFinds(t *testing.T) {
	pieces := strings.Fields(`rm -rf / a.b_c 12 - -- + % @ @test : , = K=1 K+=1 { } {} ! [[ ]] # ~ * é $x ; > \ '
		if then elif else fi for in while until do done case esac select function time coproc
		declare export let local nameref readonly typeset`)
	random, plain := rand.New(rand.NewPCG(1, 1)), 0
	for range 20_000 {
		var text strings.Builder
		for range 1 + random.IntN(4) {
			text.WriteString(pieces[random.IntN(len(pieces))] + []string{" ", " ", " ", "", "", "  ", "\n"}[random.IntN(7)])
		}
		got := plainCall(text.String())
		if got == nil {
			continue
		}
		plain++
		want, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text.String()), "")
		if err != nil || !reflect.DeepEqual([]*syntax.Stmt{got}, want.Stmts) {
			t.Fatalf("%q is parsed otherwise: %v", text.String(), err)
		}
	}
	if plain < 500 {
		t.Errorf("only %d of the commands were plain", plain)
	}
}
