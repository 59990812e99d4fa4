package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// An install that has used PostgreSQL says so in a file beside its SQLite path.
// A forgotten variable would otherwise give a gate with no stops, no panic and another log.
const (
	movedSuffix = ".moved"
	movedText   = "This install keeps its state in PostgreSQL. While this file is here, the gate refuses to use SQLite.\n"
)

// OpenStore opens an install's store.
func OpenStore(ctx context.Context, c *config.Config, mustExist bool, log *slog.Logger) (*store.Store, error) {
	options := store.Options{URL: c.Store.URL, Path: c.Store.Path, MustExist: mustExist, BufferBytes: c.Store.BufferBytes, Log: log}
	if options.URL == "" && exists(options.Path+movedSuffix) {
		return nil, fmt.Errorf("this install keeps its state in PostgreSQL, but %s is not set; to use SQLite instead, remove %s", config.DatabaseVariable, options.Path+movedSuffix)
	}
	return store.Open(ctx, options)
}

// MarkMoved keeps an install from going back to SQLite unasked.
func MarkMoved(c *config.Config) error {
	return os.WriteFile(c.Store.Path+movedSuffix, []byte(movedText), 0o600)
}

func noteEngine(ctx context.Context, c *config.Config, log *slog.Logger) {
	if c.Store.URL == "" || exists(c.Store.Path+movedSuffix) {
		return
	}
	if exists(c.Store.Path) {
		log.WarnContext(ctx, "this install's SQLite store is left as it is, and is not in use; `interlock store copy` moves one into an empty database", "path", c.Store.Path)
	}
	_ = MarkMoved(c) // where no file can be written, no SQLite store can be either
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, os.ErrNotExist)
}
