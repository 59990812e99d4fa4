package objects

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"unsafe"

	"github.com/klauspost/compress/zlib"
)

// inflaters holds spare buffers, and no state: making one costs more than
// reading most objects.
var inflaters = sync.Pool{New: func() any { return new(inflater) }}

type inflater struct {
	source bytes.Reader
	zlib   io.ReadCloser
}

func (z *inflater) open(source io.Reader) (io.Reader, error) {
	if z.zlib != nil {
		return z.zlib, z.zlib.(zlib.Resetter).Reset(source, nil)
	}
	reader, err := zlib.NewReader(source)
	if err == nil {
		z.zlib = reader
	}
	return reader, err
}

func inflate(compressed []byte, size int) (string, error) {
	z := inflaters.Get().(*inflater)
	defer inflaters.Put(z)
	z.source.Reset(compressed)
	reader, err := z.open(&z.source)
	if err != nil {
		return "", errCorrupt
	}
	return readExactly(reader, size)
}

// readExactly reads to the end, so that the stream's checksum is verified.
func readExactly(reader io.Reader, size int) (string, error) {
	if size > MaxBytes {
		return "", ErrTooLarge
	}
	data := make([]byte, size+1)
	for filled := 0; filled <= size; {
		n, err := reader.Read(data[filled:])
		if filled += n; errors.Is(err, io.EOF) && filled == size {
			return unsafe.String(&data[0], size), nil //nolint:gosec // data is never written again; a copy would double the work
		} else if err != nil {
			break
		}
	}
	return "", errCorrupt
}
