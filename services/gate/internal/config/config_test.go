package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func load(t *testing.T, text string) (c *Config, dir string, err error) {
	t.Helper()
	dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, FileName), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err = Load(filepath.Join(dir, FileName))
	return c, dir, err
}

func TestAMistakeNamesFileLineAndKey(t *testing.T) {
	for _, c := range []struct{ text, line, key string }{
		{"listen: 127.0.0.1:1\nlimts: {}", "2", "limts"},
		{"limits:\n  argument_depth: 3\n  argument_byts: 3", "3", "argument_byts"},
		{"limits:\n  calls_in_flight: many", "2", "limits.calls_in_flight"},
		{"limits:\n  calls_in_flight: 0", "2", "limits.calls_in_flight"},
		{"limits:\n  policy_time: 250", "2", "limits.policy_time"},
		{"limits:\n  argument_bytes: 8388609", "2", "limits.argument_bytes"},
		{"store:\n  grace: -1s", "2", "store.grace"},
		{"store:\n  path: ''", "2", "store.path"},
		{"policy:\n  folder: ''", "2", "policy.folder"},
		{"\ngrpc_listen: localhost", "2", "grpc_listen"},
		{"\ntls: {cert_file: a.crt}", "2", "key_file"},
		{"first_tokens:\n  - principal: system:gate\n    sha256: '" + strings.Repeat("a", 64) + "'", "2", "first_tokens[0].principal"},
		{"first_tokens:\n  - principal: user:ann\n    sha256: abcd", "3", "first_tokens[0].sha256"},
	} {
		_, dir, err := load(t, c.text)
		place := filepath.Join(dir, FileName) + ":" + c.line + ":"
		if err == nil || !strings.HasPrefix(err.Error(), place) || !strings.Contains(err.Error(), c.key) {
			t.Errorf("%q: got %v, want line %s and %s", c.text, err, c.line, c.key)
		}
	}
}

func TestASettingLeavesItsNeighboursAtTheirDefaults(t *testing.T) {
	c, dir, err := load(t, "limits: {policy_time: 1s}")
	if err != nil {
		t.Fatal(err)
	}
	want := Default().Limits
	if want.PolicyTime = time.Second; c.Limits != want {
		t.Errorf("the limits are %+v", c.Limits)
	}
	if c.Store.Path != filepath.Join(dir, "interlock.db") {
		t.Errorf("the store is at %s, not beside the file", c.Store.Path)
	}
}
