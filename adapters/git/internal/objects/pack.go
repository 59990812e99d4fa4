package objects

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// pack is a pack file: a header, compressed entries, and a checksum.
type pack struct {
	*mapping
	index    index
	checksum ID
	// oversized says that the index leaves out objects too large to rebuild.
	oversized bool
}

const (
	packHeaderBytes = 12
	// maxDeltaChain is past what Git makes, and ends a chain that is a loop.
	maxDeltaChain = 5000
)

func parsePack(m *mapping) (*pack, error) {
	defer runtime.KeepAlive(m)
	if len(m.data) < packHeaderBytes+idBytes || !bytes.HasPrefix(m.data, []byte("PACK")) {
		return nil, errCorrupt
	}
	return &pack{mapping: m, checksum: ID(m.data[len(m.data)-idBytes:])}, nil
}

// packEntry is an object, or a delta against a base named by offset or by id.
type packEntry struct {
	kind         plumbing.ObjectType
	offset, size int
	baseOffset   int
	baseID       ID
	// body starts at the compressed data, and runs to the end of the pack.
	body []byte
}

func (p *pack) entry(offset int) (packEntry, error) {
	if offset < packHeaderBytes || offset >= len(p.data)-idBytes {
		return packEntry{}, errCorrupt
	}
	// The checksum follows, so at least idBytes more can be read.
	rest := p.data[offset:]
	header, n := binary.Uvarint(rest[:9])
	if n <= 0 {
		return packEntry{}, errCorrupt
	}
	e := packEntry{kind: plumbing.ObjectType(header >> 4 & 7), offset: offset, size: int(header>>7<<4 | header&15)} //nolint:gosec // at most 60 bits
	switch rest = rest[n:]; {
	case e.kind == plumbing.OFSDeltaObject:
		distance := int(rest[0] & 0x7f)
		for n = 1; rest[n-1]&0x80 != 0 && n < 8; n++ {
			distance = (distance+1)<<7 | int(rest[n]&0x7f)
		}
		e.baseOffset, e.body = offset-distance, rest[n:]
	case e.kind == plumbing.REFDeltaObject && len(rest) > idBytes:
		e.baseID, e.body = ID(rest), rest[idBytes:]
	case plumbing.CommitObject <= e.kind && e.kind <= plumbing.TagObject:
		e.body = rest
	default:
		return e, errCorrupt
	}
	return e, nil
}

// read returns the object at offset. locate finds a base that is named by id.
func (p *pack) read(offset int, cache *Cache, locate func(ID) (int, bool)) (Object, error) {
	defer runtime.KeepAlive(p)
	var chain []packEntry
	object, found := cache.get(cacheKey{p.checksum, offset})
	for !found {
		e, err := p.entry(offset)
		if err != nil || len(chain) > maxDeltaChain {
			return Object{}, errCorrupt
		}
		if chain = append(chain, e); !e.kind.IsDelta() {
			break
		}
		if offset = e.baseOffset; e.kind == plumbing.REFDeltaObject {
			if offset, found = locate(e.baseID); !found {
				return Object{}, ErrMissing
			}
		}
		object, found = cache.get(cacheKey{p.checksum, offset})
	}
	for _, e := range slices.Backward(chain) {
		data, err := inflate(e.body, e.size)
		if err != nil {
			return Object{}, err
		}
		if !e.kind.IsDelta() {
			object = Object{e.kind, data}
		} else if object.Data, err = applyDelta(object.Data, data); err != nil {
			return Object{}, err
		}
		cache.put(cacheKey{p.checksum, e.offset}, object)
	}
	return object, nil
}
