package search

import (
	"regexp/syntax"
	"strings"
	"unicode/utf8"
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
		if text := longestPlainPiece(string(re.Rune), folded); text != "" {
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

// longestPlainPiece leaves out what a search for bytes could miss: U+FFFD,
// which also matches invalid UTF-8, and letters past ASCII in any case.
func longestPlainPiece(text string, folded bool) string {
	longest := ""
	for piece := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == utf8.RuneError || (folded && r >= utf8.RuneSelf) }) {
		if len(piece) > len(longest) {
			longest = piece
		}
	}
	return longest
}
