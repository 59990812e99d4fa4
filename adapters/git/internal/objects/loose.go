package objects

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/klauspost/compress/zlib"
)

// LoosePath is where an objects folder keeps the object when it isn't packed.
func LoosePath(folder string, id ID) string {
	name := id.String()
	return filepath.Join(folder, name[:2], name[2:])
}

// WriteLoose writes the content of the object's loose file.
func (o Object) WriteLoose(w io.Writer) error {
	compressor := zlib.NewWriter(w)
	_, err := fmt.Fprintf(compressor, "%s %d\x00%s", o.Type, len(o.Data), o.Data)
	return errors.Join(err, compressor.Close())
}

func (s Store) readLoose(id ID) (Object, error) {
	if object, ok := s.cache.get(cacheKey{id: id}); ok {
		return object, nil
	}
	for _, folder := range s.loose {
		object, err := readLooseFile(LoosePath(folder, id))
		if err == nil {
			s.cache.put(cacheKey{id: id}, object)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return object, err
		}
	}
	return Object{}, ErrMissing
}

func readLooseFile(path string) (Object, error) {
	file, err := os.Open(path) //nolint:gosec // the path is made from an id
	if err != nil {
		return Object{}, fmt.Errorf("unreadable: %w", err)
	}
	defer file.Close() //nolint:errcheck // only read
	z := inflaters.Get().(*inflater)
	defer inflaters.Put(z)
	inflated, err := z.open(bufio.NewReader(file))
	if err != nil {
		return Object{}, errCorrupt
	}
	reader := bufio.NewReaderSize(inflated, 32)
	header, headerErr := reader.ReadSlice(0)
	kindText, sizeText, _ := strings.Cut(strings.TrimSuffix(string(header), "\x00"), " ")
	kind, kindErr := plumbing.ParseObjectType(kindText)
	size, sizeErr := strconv.Atoi(sizeText)
	if errors.Join(headerErr, kindErr, sizeErr) != nil || size < 0 {
		return Object{}, errCorrupt
	}
	data, err := readExactly(reader, size)
	return Object{kind, data}, err
}

func (s Store) looseWithPrefix(prefix string) []ID {
	var ids []ID
	for _, folder := range s.loose {
		files, _ := os.ReadDir(filepath.Join(folder, prefix[:2])) // most of these folders don't exist
		for _, file := range files {
			if id, ok := ParseID(prefix[:2] + file.Name()); ok && strings.HasPrefix(file.Name(), prefix[2:]) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}
