// Package objects reads and builds Git's objects: commits, trees and blobs.
//
// go-git's storage isn't safe for concurrent use, misses packs that appear
// while it is open, and holds a blob of any size in memory. So this package
// reads packs itself. All that it hands out is immutable, and needs no lock.
package objects

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// ID names an object. The zero value names none.
type ID = plumbing.Hash

// MaxBytes is the size of the largest object that is ever held in memory.
const MaxBytes = 16 << 20

// Why an object can't be read.
var (
	ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxBytes>>20)
	ErrMissing  = errors.New("missing from the repository")
	errCorrupt  = errors.New("corrupt")
)

// Object is an object's type and content.
type Object struct {
	Type plumbing.ObjectType
	Data string
}

// ID computes the object's id, with a SHA-1 that detects collision attacks.
func (o Object) ID() ID { return plumbing.ComputeHash(o.Type, []byte(o.Data)) }

// Blob returns the object for a file's content.
func Blob(content string) Object { return Object{plumbing.BlobObject, content} }

// ParseID reads a full id.
func ParseID(text string) (ID, bool) {
	id := plumbing.NewHash(text)
	return id, len(text) == 2*len(id) && plumbing.IsHash(text)
}

// Store is one view of a repository's objects. It is safe for concurrent use.
type Store struct {
	// Shallow holds the commits whose parents the repository doesn't have.
	Shallow map[ID]bool

	cache     *Cache
	packs     []*pack
	directory *Directory // nil where all objects were fetched
	loose     []string   // the folders that hold loose objects
}

// NewStore returns a store with no objects, for [Store.WithPack] to add to.
func NewStore(cache *Cache) Store { return Store{cache: cache} }

func (s Store) read(id ID, want plumbing.ObjectType) (string, error) {
	object, err := s.find(id)
	if err == nil && object.Type != want {
		err = fmt.Errorf("object %s is a %s, not a %s", id, object.Type, want)
	}
	return object.Data, err
}

func (s Store) find(id ID) (Object, error) {
	object, err := s.findOnce(id)
	// Git may have packed the object since this view was made, and may do so again.
	for tries := 0; errors.Is(err, ErrMissing) && s.directory != nil && tries < 3; tries++ {
		if s, err = s.directory.Store(); err == nil {
			object, err = s.findOnce(id)
		}
	}
	if err != nil {
		return Object{}, fmt.Errorf("object %s is %w", id, err)
	}
	return object, nil
}

func (s Store) findOnce(id ID) (Object, error) {
	for _, p := range s.packs {
		if offset, ok := p.index.offset(id); ok {
			return p.read(offset, s.cache, p.index.offset)
		}
	}
	if slices.ContainsFunc(s.packs, func(p *pack) bool { return p.oversized }) {
		return Object{}, ErrTooLarge
	}
	return s.readLoose(id)
}

// Blob returns a file's content.
func (s Store) Blob(id ID) (string, error) { return s.read(id, plumbing.BlobObject) }

// Has reports whether a pack holds the object.
func (s Store) Has(id ID) bool {
	return slices.ContainsFunc(s.packs, func(p *pack) bool {
		_, ok := p.index.offset(id)
		return ok
	})
}

// CommitsWithPrefix returns the commits whose ids start with prefix, which is
// at least two lower-case hexadecimal digits. It looks past the cache, which
// may remember what Git has pruned.
func (s Store) CommitsWithPrefix(prefix string) ([]ID, error) {
	ids := s.looseWithPrefix(prefix)
	if s.directory != nil {
		// Git packs an object before it removes the loose one, so look in that order.
		var err error
		if s, err = s.directory.Store(); err != nil {
			return nil, err
		}
	}
	for _, p := range s.packs {
		ids = append(ids, p.index.withPrefix(prefix)...)
	}
	plumbing.HashesSort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id ID) bool {
		_, err := s.read(id, plumbing.CommitObject)
		return err != nil
	}), nil
}
