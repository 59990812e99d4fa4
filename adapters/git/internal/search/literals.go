package search

import (
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/interlock/interlock/internal/redact"
)

type literal struct {
	text   string
	folded bool
}

// required returns literals of which every match holds one, or nil.
func required(re *syntax.Regexp) []literal {
	var found []literal
	switch re.Op {
	case syntax.OpLiteral:
		folded := re.Flags&syntax.FoldCase != 0
		if text := longestSafePiece(string(re.Rune), folded); text != "" {
			found = []literal{{text, folded}}
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		if re.Op != syntax.OpRepeat || re.Min > 0 {
			found = required(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if literals := required(sub); shortest(literals) > shortest(found) {
				found = literals
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			literals := required(sub)
			if literals == nil {
				return nil
			}
			found = append(found, literals...)
		}
	}
	return found
}

func shortest(literals []literal) int {
	n := 0
	for _, l := range literals {
		if n == 0 || len(l.text) < n {
			n = len(l.text)
		}
	}
	return n
}

// longestSafePiece returns a part of text that can't overlap the redaction
// mark, so it is in a redacted file only if it is in the original. Without
// that, GUESS|REDACTED would match only in files whose secret holds GUESS.
func longestSafePiece(text string, folded bool) string {
	first, last := rune(redact.Mark[0]), rune(redact.Mark[len(redact.Mark)-1])
	longest := ""
	for piece := range strings.FieldsFuncSeq(text, func(r rune) bool {
		return r == first || r == last || r == '\n' || r == utf8.RuneError || (folded && r >= utf8.RuneSelf)
	}) {
		inMark := strings.Contains(redact.Mark, piece) || (folded && strings.Contains(fold(redact.Mark), fold(piece)))
		if !inMark && len(piece) > len(longest) {
			longest = piece
		}
	}
	return longest
}
