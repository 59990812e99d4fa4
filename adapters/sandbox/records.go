package sandbox

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/interlock/interlock/adapters/sandbox/internal/box"
	"github.com/interlock/interlock/adapters/sandbox/internal/workspace"
)

// recordLife is far longer than a gate takes to settle an action.
const recordLife = 7 * 24 * time.Hour

// record is what the container's state and the project said of a run. It
// outlives both the container and this process, for Observe.
type record struct {
	EndedBy  box.Ending
	ExitCode int
	Changes  workspace.Changes
	// Project and Before are set until the run's end is known.
	Project string
	Before  workspace.Tree
}

// records is a folder with a file for each action. They are in gob, which
// keeps file names that aren't UTF-8.
type records string

func (r records) path(action string) string {
	return filepath.Join(string(r), fmt.Sprintf("run-%x", sha256.Sum256([]byte(action))))
}

// begin also drops old records.
func (r records) begin(action string, first record) error {
	if err := os.MkdirAll(string(r), 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(string(r)) // the write reports a broken folder
	for _, entry := range entries {
		if ours, _ := filepath.Match("run-*", entry.Name()); !ours {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > recordLife {
			_ = os.Remove(filepath.Join(string(r), entry.Name())) // the next run tries again
		}
	}
	return r.write(action, first)
}

func (r records) write(action string, value record) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(value); err != nil {
		return err
	}
	path := r.path(action)
	if err := os.WriteFile(path+".new", encoded.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (r records) read(action string) (value record, _ error) {
	encoded, err := os.ReadFile(r.path(action))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&value)
	}
	return value, err
}
