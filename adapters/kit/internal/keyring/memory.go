package keyring

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/interlock/interlock/adapters/kit/internal/lease"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/redact"
)

// RememberedValues bounds a source's history, so that a token rotated every
// hour doesn't slow each call more and more.
const RememberedValues = 32

// memory has each source's last values, so that a rotated one is still redacted.
type memory struct {
	mu       sync.Mutex
	history  map[any][]string // by source, oldest first
	redactor redact.Redactor
}

// Redactor finds the secrets that are known by now.
func (m *memory) Redactor() redact.Redactor {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.redactor
}

func (m *memory) remember(source any, value string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if slices.Contains(m.history[source], value) {
		return
	}
	values := slices.Concat(m.history[source], []string{value})
	m.history[source] = values[max(len(values)-RememberedValues, 0):]
	var secrets []string
	for _, values := range m.history {
		for _, value := range values {
			_, password, _ := strings.Cut(value, ":")
			secrets = append(secrets, value, password)
		}
	}
	m.redactor = redact.New(secrets...)
}

// remembering learns each value before anything can use it.
func (m *memory) remembering(source lease.Source) lease.Source {
	return func(ctx context.Context) (lease.Grant, error) {
		grant, err := source(ctx)
		if err == nil {
			m.remember(&source, grant.Value)
		}
		return grant, err
	}
}

// read returns what a variable or a file holds now.
func (m *memory) read(secret adapterconfig.Secret) (string, error) {
	value := os.Getenv(secret.Env)
	if secret.File != "" {
		text, err := os.ReadFile(secret.File)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return "", fmt.Errorf("can't be read: %w", pathErr.Err)
		}
		value = strings.TrimPrefix(string(text), "\ufeff")
	}
	value = strings.TrimSpace(value)
	if err := lease.CheckValue(value); err != nil {
		return "", err
	}
	m.remember(secret.Reference(), value)
	return value, nil
}
