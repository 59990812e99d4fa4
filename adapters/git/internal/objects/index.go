package objects

import (
	"bytes"
	"encoding/binary"
	"errors"
	"runtime"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// index is a pack's index, in version 2 of the format: a header, a count for
// each first byte, then sorted ids, checksums, offsets and long offsets.
type index struct {
	*mapping
	count int
}

const (
	indexHeader = "\xfftOc\x00\x00\x00\x02"
	idBytes     = len(ID{})
	idsStart    = len(indexHeader) + 256*4
)

func parseIndex(m *mapping) (index, error) {
	defer runtime.KeepAlive(m)
	if len(m.data) < idsStart || !bytes.HasPrefix(m.data, []byte(indexHeader)) {
		return index{}, errors.New("not a version 2 pack index")
	}
	count := int(binary.BigEndian.Uint32(m.data[idsStart-4:]))
	if len(m.data) < idsStart+count*(idBytes+8)+2*idBytes {
		return index{}, errCorrupt
	}
	return index{m, count}, nil
}

func (x index) id(i int) []byte { return x.data[idsStart+i*idBytes:][:idBytes] }

// search returns the position of the first id that isn't less than id.
func (x index) search(id ID) int {
	return sort.Search(x.count, func(i int) bool { return bytes.Compare(x.id(i), id[:]) >= 0 })
}

func (x index) offset(id ID) (int, bool) {
	defer runtime.KeepAlive(x.mapping)
	i := x.search(id)
	if i == x.count || ID(x.id(i)) != id {
		return 0, false
	}
	const long = 1 << 31
	offsets := x.data[idsStart+x.count*(idBytes+4):]
	offset := binary.BigEndian.Uint32(offsets[4*i:])
	if offset < long {
		return int(offset), true
	}
	at := 4*x.count + 8*int(offset-long)
	if at+8 > len(offsets) {
		return 0, false
	}
	return int(binary.BigEndian.Uint64(offsets[at:])), true //nolint:gosec // the pack checks each offset
}

func (x index) withPrefix(prefix string) []ID {
	defer runtime.KeepAlive(x.mapping)
	var ids []ID
	least := plumbing.NewHash(prefix + strings.Repeat("0", 2*idBytes-len(prefix)))
	for i := x.search(least); i < x.count && strings.HasPrefix(ID(x.id(i)).String(), prefix); i++ {
		ids = append(ids, ID(x.id(i)))
	}
	return ids
}
