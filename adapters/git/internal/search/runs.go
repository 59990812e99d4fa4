package search

import (
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// run is the shortcut for a pattern with no literal, such as [0-9a-f]{40}:
// every match is at least length bytes in a row, all from alphabet.
type run struct {
	alphabet [256]bool
	length   int
}

func newRun(re *syntax.Regexp) *run {
	r := &run{}
	r.length = r.learn(re)
	for b := utf8.RuneSelf; b < len(r.alphabet); b++ {
		r.alphabet[b] = true
	}
	r.alphabet['\n'] = false
	return r
}

// learn adds the ASCII that re can match, and returns its least length.
func (r *run) learn(re *syntax.Regexp) int {
	length := 0
	for i, sub := range re.Sub {
		if n := r.learn(sub); re.Op != syntax.OpAlternate {
			length += n
		} else if i == 0 || n < length {
			length = n
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, letter := range re.Rune {
			r.add(letter, letter)
			for other := unicode.SimpleFold(letter); other != letter; other = unicode.SimpleFold(other) {
				r.add(other, other)
			}
		}
		return len(re.Rune)
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			r.add(re.Rune[i], re.Rune[i+1])
		}
		return 1
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		r.add(0, unicode.MaxASCII)
		return 1
	case syntax.OpStar, syntax.OpQuest:
		return 0
	case syntax.OpRepeat:
		return re.Min * length
	default:
		return length
	}
}

func (r *run) add(low, high rune) {
	for letter := low; letter <= min(high, unicode.MaxASCII); letter++ {
		r.alphabet[letter] = true
	}
}

// find returns the start of the next run, or the end of text. It reads each
// window backwards, so one byte outside the alphabet skips all before it.
func (r *run) find(text string, start int) int {
	for i := start + r.length - 1; i >= start; i-- {
		if i >= len(text) {
			return len(text)
		}
		if !r.alphabet[text[i]] {
			start, i = i+1, i+1+r.length
		}
	}
	return start
}
