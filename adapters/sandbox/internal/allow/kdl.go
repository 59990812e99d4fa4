package allow

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// node is a KDL node. This reader takes the part of KDL that an allowlist can
// use: names, string properties, children and comments. The rest is an error.
type node struct {
	name       string
	line       int
	properties map[string]string
	children   []node
}

var (
	spacing   = regexp.MustCompile(`^(?:[\t\p{Zs}]+|\\[\t\p{Zs}]*(?://.*)?\n|//.*)`)
	bareWord  = regexp.MustCompile(`^[^\s\pZ\pC\\/(){};\[\]"#=]+`)
	quoted    = regexp.MustCompile(`^"(?:[^"\\\n]|\\.)*"`)
	rawStart  = regexp.MustCompile(`^(?:r(#*)|(#+))"`)
	lineBreak = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\f", "\n", "\v", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")
)

// maxNesting keeps a mistaken file from exhausting the stack.
const maxNesting = 16

type parser struct{ text, rest string }

// parseKDL's errors start with the line's number.
func parseKDL(text string) ([]node, error) {
	text = lineBreak.Replace(text)
	p := &parser{text, text}
	nodes, err := p.nodes(0)
	if err != nil {
		return nil, fmt.Errorf("%d: %w", p.line(), err)
	}
	return nodes, nil
}

func (p *parser) line() int { return 1 + strings.Count(p.text[:len(p.text)-len(p.rest)], "\n") }

func (p *parser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) expected(what string) error {
	if p.rest == "" {
		return fmt.Errorf("expected %s, but the file ends", what)
	}
	found, _, _ := strings.Cut(p.rest, "\n")
	return fmt.Errorf("expected %s, found %.30q", what, found)
}

// skip passes spaces and comments. It stops at a comment that is never closed,
// which the caller then reports as unexpected.
func (p *parser) skip() {
	for {
		length := max(len(spacing.FindString(p.rest)), blockComment(p.rest))
		if length == 0 {
			return
		}
		p.rest = p.rest[length:]
	}
}

// blockComment measures the comment that text starts with. Comments nest.
func blockComment(text string) int {
	for at, depth := 0, 0; at < len(text); {
		switch {
		case strings.HasPrefix(text[at:], "/*"):
			at, depth = at+2, depth+1
		case depth == 0:
			return 0
		case strings.HasPrefix(text[at:], "*/"):
			if at, depth = at+2, depth-1; depth == 0 {
				return at
			}
		default:
			at++
		}
	}
	return 0
}

// discarded passes "/-", which comments out the next node, property or block.
func (p *parser) discarded() bool {
	if !p.take("/-") {
		return false
	}
	for p.skip(); p.take("\n"); {
		p.skip()
	}
	return true
}

func (p *parser) nodes(depth int) (nodes []node, _ error) {
	for {
		switch p.skip(); {
		case depth > maxNesting:
			return nil, fmt.Errorf("blocks are nested more than %d deep", maxNesting)
		case p.take("\n") || p.take(";"):
			continue
		case depth == 0 && p.rest == "", depth > 0 && p.take("}"):
			return nodes, nil
		case p.rest == "":
			return nil, p.expected("}")
		}
		discard := p.discarded()
		n, err := p.node(depth)
		if err != nil {
			return nil, err
		}
		if !discard {
			nodes = append(nodes, n)
		}
	}
}

func (p *parser) node(depth int) (n node, err error) {
	n = node{line: p.line(), properties: map[string]string{}}
	if n.name, err = p.word("a name, such as mount"); err != nil {
		return n, err
	}
	for p.skip(); p.rest != "" && !strings.ContainsAny(p.rest[:1], "\n;}"); p.skip() {
		into := &n
		if p.discarded() {
			into = &node{properties: map[string]string{}}
		}
		switch {
		case !p.take("{"):
			err = p.property(into.properties)
		case into.children == nil:
			into.children, err = p.nodes(depth + 1)
		default:
			err = fmt.Errorf("%s has two blocks", n.name)
		}
		if err != nil {
			return n, err
		}
	}
	return n, nil
}

func (p *parser) property(into map[string]string) error {
	key, err := p.word(`a property, such as path="/data"`)
	if err != nil {
		return err
	}
	if p.skip(); !p.take("=") {
		return fmt.Errorf(`%q is not a property, such as path="/data"; each entry needs a line of its own, and a comment starts with //`, key)
	}
	// KDL lets the last one win, which would hide a mistake.
	if _, twice := into[key]; twice {
		return fmt.Errorf("%s is given twice", key)
	}
	p.skip()
	into[key], err = p.word("a value in double quotes")
	return err
}

func (p *parser) word(what string) (string, error) {
	if start := rawStart.FindStringSubmatch(p.rest); start != nil {
		value, rest, closed := strings.Cut(p.rest[len(start[0]):], `"`+start[1]+start[2])
		if !closed || strings.Contains(value, "\n") {
			return "", p.expected("a string that ends on its line")
		}
		p.rest = rest
		return value, nil
	}
	if text := quoted.FindString(p.rest); text != "" {
		value, err := strconv.Unquote(text)
		if err != nil {
			return "", fmt.Errorf(`%s has an unknown escape; write a backslash as \\`, text)
		}
		p.take(text)
		return value, nil
	}
	if text := bareWord.FindString(p.rest); text != "" {
		p.take(text)
		return text, nil
	}
	return "", p.expected(what + " (a comment starts with //)")
}
