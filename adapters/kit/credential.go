package kit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"unicode"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/redact"
)

// keyring fetches an adapter's credentials, and remembers each value that it
// has seen, so that a rotated one is still redacted.
type keyring struct {
	mu       sync.Mutex
	seen     map[string]bool
	redactor redact.Redactor
}

// fetch reads the source each time, so a changed file takes effect at once.
func (k *keyring) fetch(source *adapterconfig.Credential) (string, error) {
	if source == nil {
		return "", nil
	}
	value, err := readCredential(source)
	if err != nil {
		return "", failf(adapterv1.FailureKind_FAILURE_KIND_CREDENTIAL_UNAVAILABLE, "the adapter's credential %s %v", source.Reference(), err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.seen[value] {
		k.seen[value] = true
		k.redactor = k.redactor.With(value)
		if _, password, ok := strings.Cut(value, ":"); ok {
			k.redactor = k.redactor.With(password)
		}
	}
	return value, nil
}

func (k *keyring) currentRedactor() redact.Redactor {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.redactor
}

func readCredential(source *adapterconfig.Credential) (string, error) {
	value := os.Getenv(source.Env)
	if source.File != "" {
		text, err := os.ReadFile(source.File)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return "", fmt.Errorf("can't be read: %w", pathErr.Err)
		}
		value = strings.TrimPrefix(string(text), "\ufeff")
	}
	switch value = strings.TrimSpace(value); {
	case value == "":
		return "", errors.New("is empty")
	case strings.ContainsFunc(value, unicode.IsControl):
		return "", errors.New("must be one line of UTF-8 text")
	}
	return value, nil
}
