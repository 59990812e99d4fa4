package process

import (
	"cmp"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"
)

const levelVariable = "INTERLOCK_LOG_LEVEL"

// Logger returns a logger to standard error that names the process.
func Logger(name string) *slog.Logger {
	log, mistake := newLogger(os.Stderr, name)
	if mistake != nil {
		log.Warn(levelVariable+" must be debug, info, warn or error; using info", "value", os.Getenv(levelVariable))
	}
	return log
}

// CallLogger is for a line on every call. It gathers lines for a moment, so
// that a call costs no system call; flush writes what is left.
func CallLogger(name string) (_ *slog.Logger, flush func()) {
	lines := &gatherer{}
	log, _ := newLogger(lines, name) // Logger tells of the mistake
	return log, lines.flush
}

func newLogger(out io.Writer, name string) (*slog.Logger, error) {
	var level slog.Level
	mistake := level.UnmarshalText([]byte(cmp.Or(os.Getenv(levelVariable), "info")))
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level})).With("process", name), mistake
}

// gatherer drops lines rather than hold up calls while nobody reads the log.
type gatherer struct {
	mu      sync.Mutex
	waiting []byte

	writing sync.Mutex
	spare   []byte
}

func (g *gatherer) Write(line []byte) (int, error) {
	const pause, mostBytes = 20 * time.Millisecond, 1 << 20
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.waiting) == 0 {
		time.AfterFunc(pause, g.flush)
	}
	if len(g.waiting) < mostBytes {
		g.waiting = append(g.waiting, line...)
	}
	return len(line), nil
}

func (g *gatherer) flush() {
	g.writing.Lock()
	defer g.writing.Unlock()
	g.mu.Lock()
	g.waiting, g.spare = g.spare[:0], g.waiting
	g.mu.Unlock()
	_, _ = os.Stderr.Write(g.spare) // there is nowhere to tell of a failure
}
