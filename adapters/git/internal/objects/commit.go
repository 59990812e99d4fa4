package objects

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

// Commit is a parsed commit. The zero value stands for no commit, and has no files.
type Commit struct {
	ID, Tree ID
	Parents  []ID
	Author   Signature
	Message  string

	committed int64
}

// Signature is "Name <email> seconds zone".
type Signature string

// Sign returns the signature of who, which is "Name <email>".
func Sign(who string, when time.Time) Signature {
	return Signature(fmt.Sprintf("%s %d +0000", who, when.Unix()))
}

// Who returns "Name <email>".
func (s Signature) Who() string { return string(s[:strings.LastIndexByte(string(s), '>')+1]) }

// When returns the time in UTC; the start of 1970 if it is malformed.
func (s Signature) When() time.Time {
	text, _, _ := strings.Cut(strings.TrimSpace(string(s[len(s.Who()):])), " ")
	seconds, _ := strconv.ParseInt(text, 10, 64)
	return time.Unix(seconds, 0).UTC()
}

// FirstParent returns the zero ID for a root commit.
func (c Commit) FirstParent() ID {
	if len(c.Parents) == 0 {
		return ID{}
	}
	return c.Parents[0]
}

// NewCommit returns the object for a commit. A root commit has the zero parent.
func NewCommit(tree, parent ID, by Signature, message string) Object {
	header := "tree " + tree.String() + "\n"
	if !parent.IsZero() {
		header += "parent " + parent.String() + "\n"
	}
	return Object{plumbing.CommitObject, fmt.Sprintf("%sauthor %s\ncommitter %s\n\n%s", header, by, by, message)}
}

// Commit reads a commit. The zero ID gives the zero Commit.
func (s Store) Commit(id ID) (Commit, error) {
	if id.IsZero() {
		return Commit{}, nil
	}
	data, err := s.read(id, plumbing.CommitObject)
	if err != nil {
		return Commit{}, err
	}
	header, message, _ := strings.Cut(data, "\n\n")
	c := Commit{ID: id, Message: message}
	// Like Git, take the tree and the parents only from the first lines.
	c.Tree, header = cutIDLine(header, "tree ")
	if c.Tree.IsZero() {
		return Commit{}, fmt.Errorf("commit %s is %w", id, errCorrupt)
	}
	for parent, rest := cutIDLine(header, "parent "); !parent.IsZero() && !s.Shallow[id]; parent, rest = cutIDLine(rest, "parent ") {
		c.Parents = append(c.Parents, parent)
	}
	c.Author = signatureAfter(header, "author ")
	c.committed = signatureAfter(header, "\ncommitter ").When().Unix()
	return c, nil
}

// cutIDLine returns the zero ID unless text starts with key and an id.
func cutIDLine(text, key string) (ID, string) {
	line, rest, _ := strings.Cut(text, "\n")
	if value, ok := strings.CutPrefix(line, key); ok {
		if id, ok := ParseID(value); ok {
			return id, rest
		}
	}
	return ID{}, text
}

func signatureAfter(header, key string) Signature {
	_, rest, _ := strings.Cut(header, key)
	line, _, _ := strings.Cut(rest, "\n")
	return Signature(line)
}

// Peel follows tags to a commit. It returns the zero ID if they lead to none.
func (s Store) Peel(id ID) ID {
	const deepest = 16
	for range deepest {
		object, err := s.find(id)
		if err == nil && object.Type == plumbing.CommitObject {
			return id
		}
		if err != nil || object.Type != plumbing.TagObject {
			break
		}
		id, _ = cutIDLine(object.Data, "object ")
	}
	return ID{}
}
