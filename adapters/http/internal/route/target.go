// Package route reads the paths that callers write, and matches them with the
// patterns that operators declare. What is sent is always written anew from the
// parts that were matched, so a server can't read it as another path.
package route

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Target is a path and a query, decoded.
type Target struct {
	// Segments ends with an empty one where the path ends with a slash.
	Segments []string
	Query    url.Values
}

// Parse refuses every spelling on which servers disagree.
func Parse(text string) (t Target, err error) {
	path, query, _ := strings.Cut(text, "?")
	if strings.Contains(text, "#") {
		return t, errors.New("can't have a # fragment; in a query, write it as %23")
	}
	if t.Segments, err = split(path); err != nil {
		return t, err
	}
	for i, written := range t.Segments {
		if t.Segments[i], err = decode(written); err != nil {
			return t, err
		}
	}
	if t.Query, err = url.ParseQuery(query); err != nil {
		return t, fmt.Errorf("its query is malformed: %w", err)
	}
	return t, nil
}

func split(path string) ([]string, error) {
	rest, rooted := strings.CutPrefix(path, "/")
	switch {
	case !rooted:
		return nil, errors.New("must start with /, and leave out the endpoint")
	case strings.Contains(path, "//"):
		return nil, errors.New("can't hold //")
	}
	return strings.Split(rest, "/"), nil
}

func decode(written string) (string, error) {
	segment, err := url.PathUnescape(written)
	if err != nil || segment == "" {
		return "", err
	}
	return segment, checkSegment(segment)
}

func checkSegment(segment string) error {
	// Some servers fold a full-width slash or dot into the plain one.
	folded := norm.NFKC.String(segment)
	switch {
	case !utf8.ValidString(segment) || strings.ContainsFunc(segment, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }):
		return fmt.Errorf("the segment %.80q holds a control character, or isn't UTF-8", segment)
	case strings.ContainsAny(folded, `/\%;?#`):
		return fmt.Errorf(`the segment %.80q holds one of / \ %% ; ? #, which a server may take for a separator`, segment)
	case folded == "" || strings.HasSuffix(folded, ".") || strings.TrimSpace(folded) != folded:
		return fmt.Errorf("the segment %.80q is empty, ends with a dot or has a space at an end, so a server may take it for another", segment)
	}
	return nil
}

// Path is the path's one spelling.
func (t Target) Path() string {
	var path strings.Builder
	for _, segment := range t.Segments {
		path.WriteString("/" + url.PathEscape(segment))
	}
	return path.String()
}

// String is the one spelling of path and query.
func (t Target) String() string {
	if len(t.Query) == 0 {
		return t.Path()
	}
	return t.Path() + "?" + t.Query.Encode()
}
