package objects

import (
	"encoding/binary"
	"strings"
)

// applyDelta follows a delta's instructions: copy from base, or insert.
func applyDelta(base, delta string) (string, error) {
	baseSize, delta := cutSize(delta)
	size, delta := cutSize(delta)
	switch {
	case baseSize != len(base) || size < 0:
		return "", errCorrupt
	case size > MaxBytes:
		return "", ErrTooLarge
	}
	var out strings.Builder
	out.Grow(size)
	for delta != "" {
		var piece string
		if piece, delta = cutInstruction(base, delta); piece == "" || out.Len()+len(piece) > size {
			return "", errCorrupt
		}
		out.WriteString(piece)
	}
	if out.Len() != size {
		return "", errCorrupt
	}
	return out.String(), nil
}

// cutSize returns a negative size where there is none.
func cutSize(delta string) (size int, rest string) {
	value, n := binary.Uvarint([]byte(delta[:min(len(delta), 8)]))
	if n <= 0 {
		return -1, ""
	}
	return int(value), delta[n:] //nolint:gosec // at most 56 bits
}

// cutInstruction returns what the first instruction adds; nothing if it is malformed.
func cutInstruction(base, delta string) (piece, rest string) {
	op, rest := int(delta[0]), delta[1:]
	if op < 0x80 {
		if op > len(rest) {
			return "", ""
		}
		return rest[:op], rest[op:]
	}
	// Seven flags say which bytes follow: four of the offset, three of the length.
	var fields int64
	for bit := range 7 {
		if op&(1<<bit) == 0 {
			continue
		}
		if rest == "" {
			return "", ""
		}
		fields, rest = fields|int64(rest[0])<<(8*bit), rest[1:]
	}
	offset, length := fields&0xffffffff, fields>>32
	if length == 0 {
		length = 0x10000
	}
	if offset+length > int64(len(base)) {
		return "", ""
	}
	return base[offset : offset+length], rest
}
