package kit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/redact"
)

// rememberedValues bounds a source's history, so that a token rotated every
// hour doesn't slow each call more and more.
const rememberedValues = 32

// keyring fetches an adapter's credentials, and remembers each source's last
// values, so that a rotated one is still redacted.
type keyring struct {
	mu       sync.Mutex
	history  map[adapterconfig.Credential][]string // oldest first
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
	k.remember(*source, value)
	return value, nil
}

func (k *keyring) remember(source adapterconfig.Credential, value string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if slices.Contains(k.history[source], value) {
		return
	}
	values := slices.Concat(k.history[source], []string{value})
	k.history[source] = values[max(len(values)-rememberedValues, 0):]
	var secrets []string
	for _, values := range k.history {
		for _, value := range values {
			_, password, _ := strings.Cut(value, ":")
			secrets = append(secrets, value, password)
		}
	}
	k.redactor = redact.New(secrets...)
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
	case !utf8.ValidString(value), strings.ContainsFunc(value, unicode.IsControl):
		return "", errors.New("must be one line of UTF-8 text")
	}
	return value, nil
}
