package objects

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/hash"
	"github.com/go-git/go-git/v5/storage/memory"
)

// WritePack writes the objects as a pack, for a push.
func WritePack(w io.Writer, objects []Object) error {
	storage := memory.NewStorage()
	for _, object := range objects {
		encoded := &plumbing.MemoryObject{}
		encoded.SetType(object.Type)
		_, _ = encoded.Write([]byte(object.Data)) // to memory
		if _, err := storage.SetEncodedObject(encoded); err != nil {
			return err
		}
	}
	var ids []ID
	for id := range storage.Objects {
		ids = append(ids, id)
	}
	_, err := packfile.NewEncoder(w, storage, false).Encode(ids, 0)
	return err
}

// Packs returns how many packs the store searches.
func (s Store) Packs() int { return len(s.packs) }

// WithPack returns a store that also holds a fetched pack. s is unchanged, so
// a bad fetch spoils nothing.
func (s Store) WithPack(ctx context.Context, source io.Reader) (Store, error) {
	m, err := spool(source)
	if err != nil {
		return s, err
	}
	p, err := parsePack(m)
	if err == nil {
		err = p.buildIndex(ctx, s.cache)
	}
	if err != nil {
		return s, fmt.Errorf("the fetched pack is unusable: %w", err)
	}
	s.packs = append(slices.Clip(s.packs), p)
	return s, nil
}

// spool stores source in a file that has no name, so that no other process
// can open it and even a crash leaves nothing behind.
func spool(source io.Reader) (*mapping, error) {
	file, err := os.CreateTemp("", "interlock-git-")
	if err != nil {
		return nil, err
	}
	if os.Remove(file.Name()) != nil {
		defer os.Remove(file.Name()) //nolint:errcheck // Windows removes only a closed file
	}
	defer file.Close() //nolint:errcheck // the mapping is what is kept
	if _, err := io.Copy(file, source); err != nil {
		return nil, err
	}
	return mapFile(file)
}

func (p *pack) buildIndex(ctx context.Context, cache *Cache) error {
	defer runtime.KeepAlive(p)
	sum := hash.New(hash.CryptoType)
	_, _ = sum.Write(p.data[:len(p.data)-idBytes]) // a hash never fails
	if ID(sum.Sum(nil)) != p.checksum {
		return errCorrupt
	}
	offsets, deltas, err := p.scan(ctx)
	if err != nil {
		return err
	}
	if err := p.resolve(ctx, cache, offsets, deltas); err != nil {
		return err
	}
	var writer idxfile.Writer
	for id, offset := range offsets {
		writer.Add(id, uint64(offset), 0) //nolint:gosec // an offset is positive
	}
	if err := writer.OnFooter(p.checksum); err != nil {
		return err
	}
	built, err := writer.Index()
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	if _, err := idxfile.NewEncoder(&encoded).Encode(built); err != nil {
		return err
	}
	p.index, err = parseIndex(&mapping{encoded.Bytes()})
	return err
}

// scan finds every entry, and the ids of those that aren't deltas. It streams,
// so an object of any size takes no memory.
func (p *pack) scan(ctx context.Context) (offsets map[ID]int, deltas []int, err error) {
	offsets = map[ID]int{}
	var z inflater
	buffer := make([]byte, 32<<10)
	offset := packHeaderBytes
	for range binary.BigEndian.Uint32(p.data[8:]) {
		e, err := p.entry(offset)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, nil, err
		}
		z.source.Reset(e.body)
		reader, err := z.open(&z.source)
		if err != nil {
			return nil, nil, errCorrupt
		}
		hasher := plumbing.NewHasher(e.kind, int64(e.size))
		if n, err := io.CopyBuffer(hasher, io.LimitReader(reader, int64(e.size)+1), buffer); err != nil || n != int64(e.size) {
			return nil, nil, errCorrupt
		}
		if e.kind.IsDelta() {
			deltas = append(deltas, offset)
		} else {
			offsets[hasher.Sum()] = offset
		}
		offset = len(p.data) - z.source.Len()
	}
	return offsets, deltas, nil
}

// resolve adds the ids of the deltas to offsets. One that is too large to
// rebuild has no known id, and is left out.
func (p *pack) resolve(ctx context.Context, cache *Cache, offsets map[ID]int, deltas []int) error {
	locate := func(id ID) (int, bool) {
		offset, ok := offsets[id]
		return offset, ok
	}
	for len(deltas) > 0 {
		var waiting []int // for a base that comes later in the pack
		for _, offset := range deltas {
			switch object, err := p.read(offset, cache, locate); {
			case ctx.Err() != nil:
				return ctx.Err()
			case err == nil:
				offsets[object.ID()] = offset
			case errors.Is(err, ErrMissing):
				waiting = append(waiting, offset)
			case errors.Is(err, ErrTooLarge):
				p.oversized = true
			default:
				return err
			}
		}
		if len(waiting) == len(deltas) {
			return errors.New("a delta has no base")
		}
		deltas = waiting
	}
	return nil
}
