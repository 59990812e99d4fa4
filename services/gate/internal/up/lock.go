package up

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/interlock/interlock/services/gate/internal/install"
)

// lock keeps a second `up` from replacing the first one's certificates and
// addresses. The system releases it however the process ends.
func lock(dir install.Dir) (io.Closer, error) {
	folder, err := os.Open(dir.Path())
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		return folder, nil
	}
	_ = folder.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("%s is up already; stop the other `interlock up` first", dir)
	}
	return nil, fmt.Errorf("lock %s: %w", dir, err)
}
