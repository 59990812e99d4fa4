package redact

import "strings"

// index finds every shape and known value in one pass over a text.
type index struct {
	// opens[a][b] says that some needle starts with those two bytes, which
	// rules out nearly every position.
	opens   [256][256]bool
	needles [256][]needle // by first byte
}

// needle is a known value, or the prefix of shapes[shape].
type needle struct {
	text  string
	shape int
}

const knownValue = -1

var shapesOnly = newIndex(nil)

func newIndex(values []string) *index {
	x := new(index)
	for i, s := range shapes {
		x.add(needle{s.prefix, i})
	}
	for _, value := range values {
		x.add(needle{value, knownValue})
	}
	return x
}

func (x *index) add(n needle) {
	first := n.text[0]
	x.needles[first] = append(x.needles[first], n)
	if len(n.text) > 1 {
		x.opens[first][n.text[1]] = true
		return
	}
	for second := range x.opens[first] {
		x.opens[first][second] = true
	}
}

// next returns the first position from at on where a needle may start.
func (x *index) next(text string, at int) int {
	for at+1 < len(text) && !x.opens[text[at]][text[at+1]] {
		at++
	}
	return at
}

func (x *index) find(text string) []Span {
	var spans []Span
	// A shape never goes back over text that it has dealt with, which keeps the pass linear.
	var resume [len(shapes)]int
	for at := x.next(text, 0); at < len(text); at = x.next(text, at+1) {
		for _, n := range x.needles[text[at]] {
			switch {
			case !strings.HasPrefix(text[at:], n.text):
			case n.shape == knownValue:
				spans = append(spans, Span{at, at + len(n.text)})
			case at >= resume[n.shape]:
				var secret Span
				if secret, resume[n.shape] = shapes[n.shape].match(text, at); secret.End > secret.Start {
					spans = append(spans, secret)
				}
			}
		}
	}
	return spans
}
