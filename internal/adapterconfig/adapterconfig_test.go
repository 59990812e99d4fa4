package adapterconfig_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/interlock/interlock/internal/adapterconfig"
)

const valid = `adapter: git
tls: {ca_file: ca.crt}
components:
  - name: demo
    endpoint: https://example.com/@team/demo.git
    credentials:
      read: {env: TOKEN}
      write: {file: secrets/token}
`

func load(t *testing.T, text string) (file *adapterconfig.File, dir string, err error) {
	t.Helper()
	dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.yaml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err = adapterconfig.Load(filepath.Join(dir, "a.yaml"))
	return file, dir, err
}

func TestValidFileGetsDefaultsAndAbsolutePaths(t *testing.T) {
	file, dir, err := load(t, valid)
	if err != nil {
		t.Fatal(err)
	}
	if file.Limits.ResultBytes != 64<<10 || file.TLS.CA != filepath.Join(dir, "ca.crt") {
		t.Errorf("got %+v", file)
	}
	all := file.Components[0].Credentials.All()
	if len(all) != 2 || all[0].Reference() != "env:TOKEN" || all[1].Reference() != "file:"+filepath.Join(dir, "secrets", "token") {
		t.Errorf("got %+v", all)
	}
}

func TestMistakesNameFileLineAndKey(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"adapter: git", "adapter:", "a.yaml:1: adapter: must name a system"},
		{"tls: {ca_file: ca.crt}", "limits: {result_bytes: 100}", "a.yaml:2: limits.result_bytes: must be from"},
		{"tls: {ca_file: ca.crt}", "limits: {result_bytes: 99999999}", "a.yaml:2: limits.result_bytes: must be from"},
		{valid, "adapter: git\ncomponents: []", "a.yaml:2: components: must list at least one"},
		{"name: demo", "name: ../demo", "a.yaml:4: components[0].name: must be 1 to 63"},
		{"components:", "components:\n  - {name: demo, endpoint: x}", "a.yaml:5: components[1].name: demo is listed twice"},
		{"https://example.com/@team/demo.git", "", "a.yaml:5: components[0].endpoint: is needed"},
		{"{env: TOKEN}", "{}", "a.yaml:7: components[0].credentials.read: takes exactly one"},
		{"{env: TOKEN}", "{env: A, file: b}", "a.yaml:7: components[0].credentials.read: takes exactly one"},
		{"TOKEN", "$TOKEN", "a.yaml:7: components[0].credentials.read.env: takes the name"},
		{"read:", "raed:", "a.yaml:7: components[0].credentials.raed: unknown key"},
	} {
		if _, _, err := load(t, strings.Replace(valid, c.old, c.new, 1)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.new, err, c.want)
		}
	}
}

func TestPasswordInTheFileIsRefusedAndNotRepeated(t *testing.T) {
	const secret = "hunter2"
	for _, c := range []struct{ old, new string }{
		{"example.com", "ann:" + secret + "@example.com"},
		{"example.com", "ann:" + secret + "%zz@example.com"},
		{"example.com", "ann:" + secret + "#@example.com"},
		{"demo.git", "demo?password=" + secret},
		{"{env: TOKEN}", secret},
	} {
		if _, _, err := load(t, strings.Replace(valid, c.old, c.new, 1)); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%q: got %v", c.new, err)
		}
	}
}
