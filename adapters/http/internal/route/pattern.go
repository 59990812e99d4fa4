package route

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Pattern is a path in which {name} stands for one segment, and a last {name...} for one or more.
type Pattern struct {
	text  string
	parts []part
	open  bool // its last part takes the rest
}

// part is a literal, unless it has a name.
type part struct{ literal, name string }

// Values holds what each name of a pattern stood for.
type Values map[string][]string

var placeholder = regexp.MustCompile(`^\{([\w-]+)(\.\.\.)?\}$`)

// ParsePattern reads a declared path.
func ParsePattern(text string) (Pattern, error) {
	p := Pattern{text: text}
	if strings.Contains(text, "?") {
		return p, errors.New("can't have a query; list its parameters under query")
	}
	segments, err := split(text)
	if err != nil {
		return p, err
	}
	for i, written := range segments {
		switch match := placeholder.FindStringSubmatch(written); {
		case match == nil && (strings.ContainsAny(written, "{}*") || strings.HasPrefix(written, ":")):
			return p, fmt.Errorf("%q must be plain text, {name} for one whole segment, or {name...} for the rest", written)
		case match == nil:
			literal, err := decode(written)
			if err != nil {
				return p, err
			}
			p.parts = append(p.parts, part{literal: literal})
		case slices.Contains(p.Names(), match[1]):
			return p, fmt.Errorf("has {%s} twice", match[1])
		case match[2] != "" && i < len(segments)-1:
			return p, fmt.Errorf("%s must come last", written)
		default:
			p.parts, p.open = append(p.parts, part{name: match[1]}), match[2] != ""
		}
	}
	return p, nil
}

func (p Pattern) String() string { return p.text }

// Names lists the placeholders.
func (p Pattern) Names() (names []string) {
	for _, each := range p.parts {
		if each.name != "" {
			names = append(names, each.name)
		}
	}
	return names
}

// at returns the part for a position, which is past the end only if p is open.
func (p Pattern) at(i int) part { return p.parts[min(i, len(p.parts)-1)] }

func (p Pattern) takes(length int) bool {
	return length == len(p.parts) || p.open && length > len(p.parts)
}

// covers ignores case and width, as some servers do.
func (a part) covers(b part) bool {
	if a.name != "" {
		return b != part{}
	}
	return b.name == "" && (a.literal == b.literal || strings.EqualFold(fold(a.literal), fold(b.literal)))
}

func fold(text string) string { return strings.ToUpper(norm.NFKC.String(text)) }

// Covers reports whether p matches all that other does, in any case of letters.
func (p Pattern) Covers(other Pattern) bool {
	for i, each := range other.parts {
		if !p.at(i).covers(each) {
			return false
		}
	}
	return p.takes(len(other.parts)) && (p.open || !other.open)
}

// Overlaps reports whether some path matches both, in any case of letters.
func (p Pattern) Overlaps(other Pattern) bool {
	length := max(len(p.parts), len(other.parts))
	for i := range length {
		if a, b := p.at(i), other.at(i); !a.covers(b) && !b.covers(a) {
			return false
		}
	}
	return p.takes(length) && other.takes(length)
}

// Claims reports whether a server might take t for this pattern. [Pattern.Bind] says whether it is one.
func (p Pattern) Claims(t Target) bool {
	for i, segment := range t.Segments {
		if !p.at(i).covers(part{literal: segment}) {
			return false
		}
	}
	return p.takes(len(t.Segments))
}

// Bind gives the placeholders' values in a target that p claims.
func (p Pattern) Bind(t Target) (Values, error) {
	values := Values{}
	for i, segment := range t.Segments {
		switch each := p.at(i); {
		case each.name == "" && each.literal != segment:
			return nil, fmt.Errorf("%.80q must be spelt %q, as in the route %s", segment, each.literal, p)
		case each.name == "":
		case strings.Contains(segment, ":"):
			return nil, fmt.Errorf("{%s} can't hold a colon, after which some APIs read another operation's name", each.name)
		default:
			values[each.name] = append(values[each.name], segment)
		}
	}
	return values, nil
}

// Fill is the reverse of [Pattern.Bind]. It doesn't check the values; [Parse] does.
func (p Pattern) Fill(values Values) string {
	var t Target
	for _, each := range p.parts {
		if each.name == "" {
			t.Segments = append(t.Segments, each.literal)
		}
		t.Segments = append(t.Segments, values[each.name]...)
	}
	return t.Path()
}
