package repository

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"github.com/interlock/interlock/adapters/git/internal/objects"
)

const maxListingBytes = 256 << 20

// listing is what a server advertises: its branches and tags, and what it can do.
type listing struct {
	refs         map[string]objects.ID
	shallow      map[objects.ID]bool
	capabilities []string
}

func (c *conversation) list(ctx context.Context) (*listing, error) {
	const path = "/info/refs"
	response, err := c.send(ctx, http.MethodGet, path+"?service="+c.service, nil)
	if err != nil {
		return nil, NothingChanged(err)
	}
	defer response.Body.Close() //nolint:errcheck // only read
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-"+c.service+"-advertisement") {
		return nil, NothingChanged(errors.New("the endpoint doesn't speak Git's smart HTTP protocol"))
	}
	// The server may have moved the repository within itself.
	final := response.Request.URL
	c.url = final.Scheme + "://" + final.Host + strings.TrimSuffix(final.EscapedPath(), path)
	l, err := parseListing(io.LimitReader(response.Body, maxListingBytes))
	return l, NothingChanged(err)
}

func parseListing(body io.Reader) (*listing, error) {
	l := &listing{refs: map[string]objects.ID{}, shallow: map[objects.ID]bool{}}
	lines := pktline.NewScanner(bufio.NewReader(body))
	// One flush ends the banner, and another the refs. A listing cut short
	// must not read as one without some branch.
	for flushes := 0; flushes < 2; {
		if !lines.Scan() {
			return nil, fmt.Errorf("the Git server's list of refs is incomplete: %w", endOfInput(lines))
		}
		if len(lines.Bytes()) == 0 {
			flushes++
			continue
		}
		line, capabilities, _ := strings.Cut(strings.TrimSuffix(string(lines.Bytes()), "\n"), "\x00")
		l.capabilities = append(l.capabilities, strings.Fields(capabilities)...)
		first, second, _ := strings.Cut(line, " ")
		if id, ok := objects.ParseID(second); ok && first == "shallow" {
			l.shallow[id] = true
		} else if id, ok := objects.ParseID(first); ok && isBranchOrTag(second) {
			l.refs[second] = id
		}
	}
	if format := l.capability("object-format="); format != "" && format != "sha1" {
		return nil, unsupported(format)
	}
	return l, nil
}

func endOfInput(lines *pktline.Scanner) error {
	if err := lines.Err(); err != nil {
		return err
	}
	return io.ErrUnexpectedEOF
}

func isBranchOrTag(ref string) bool {
	name, ok := strings.CutPrefix(ref, branchPrefix)
	if !ok {
		name, ok = strings.CutPrefix(ref, tagPrefix)
	}
	return ok && ValidName(name)
}

// capability returns the rest of the capability that starts with prefix.
func (l *listing) capability(prefix string) string {
	for _, capability := range l.capabilities {
		if value, ok := strings.CutPrefix(capability, prefix); ok {
			return value
		}
	}
	return ""
}

// offered returns those of the wanted capabilities that the server has.
func (l *listing) offered(wanted ...string) string {
	return strings.Join(slices.DeleteFunc(wanted, func(name string) bool { return !slices.Contains(l.capabilities, name) }), " ")
}

func (l *listing) lookup(ref string) (objects.ID, error) { return l.refs[ref], nil }

func (l *listing) Branches(match func(string) bool) (map[string]objects.ID, error) {
	branches := map[string]objects.ID{}
	for ref, id := range l.refs {
		if name, ok := strings.CutPrefix(ref, branchPrefix); ok && match(name) {
			branches[name] = id
		}
	}
	return branches, nil
}

// CheckMovable leaves work trees to the server, which guards its own.
func (*listing) CheckMovable(string) error { return nil }

// packet frames a line for the wire.
func packet(out []byte, format string, args ...any) []byte {
	line := fmt.Sprintf(format, args...)
	return fmt.Appendf(out, "%04x%s", len(line)+4, line)
}

const flushPacket = "0000"
