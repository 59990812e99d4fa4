//go:build unix

package objects

import (
	"os"
	"runtime"
	"syscall"
)

// mapping is a file's content. It outlives the file's deletion, so git gc
// can't pull it away from a reader, and is unmapped once unreachable: code
// that uses data must keep the mapping alive.
type mapping struct{ data []byte }

func mapFile(file *os.File) (*mapping, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() == 0 {
		return &mapping{}, nil
	}
	data, err := syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	m := &mapping{data}
	runtime.AddCleanup(m, func(data []byte) { _ = syscall.Munmap(data) }, data)
	return m, nil
}
