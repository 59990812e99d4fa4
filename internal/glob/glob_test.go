package glob_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/interlock/interlock/internal/glob"
)

func TestMatchAgreesWithARegularExpression(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	text := func(alphabet string) string {
		out := make([]byte, random.IntN(7))
		for i := range out {
			out[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(out)
	}
	for range 2000 {
		pattern := text(`aaab/****?[\`)
		oracle := regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`) + `$`)
		for range 20 {
			if name := text("aaaab/*?\n"); glob.Match(pattern, name) != oracle.MatchString(name) {
				t.Fatalf("Match(%q, %q) is %t", pattern, name, glob.Match(pattern, name))
			}
		}
	}
}

func TestEmptySetMatchesNothing(t *testing.T) {
	if none := glob.Set(nil); none.Match("") || none.Match("*") || none.All() {
		t.Error("the empty set matched")
	}
}

func TestSetMatchesWhatAnyPatternDoes(t *testing.T) {
	set := glob.Set{"main", "fix/*"}
	if !set.Match("main") || !set.Match("fix/a/b") || set.Match("mainline") || set.All() || !append(set, "*").All() {
		t.Errorf("%v matches wrongly", set)
	}
}

func TestIntersectionMatchesOnlyWhatBothDo(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	text := func(alphabet string) (out string) {
		for range random.IntN(5) {
			out += string(alphabet[random.IntN(len(alphabet))])
		}
		return out
	}
	for range 200_000 {
		a, b, name := glob.Set{text("ab*"), text("ab*")}, glob.Set{text("ab*")}, text("ab*")
		exact := !slices.ContainsFunc(append(a, b...), func(pattern string) bool { return strings.Count(pattern, "*") > 1 })
		if both, want := a.Intersect(b), a.Match(name) && b.Match(name); both.Match(name) != want && (exact || !want) {
			t.Fatalf("%q and %q give %q, which is wrong about %q", a, b, both, name)
		}
	}
	if got := (glob.Set{"agent/*", "main"}).Intersect(glob.Set{"*-fix", "m*"}); strings.Join(got, " ") != "agent/*-fix main" {
		t.Errorf("got %q", got)
	}
}
