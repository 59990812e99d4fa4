//go:build !unix

package objects

import "os"

// mapping is a file's content, read whole where it can't be mapped.
type mapping struct{ data []byte }

func mapFile(file *os.File) (*mapping, error) {
	data, err := os.ReadFile(file.Name())
	return &mapping{data}, err
}
