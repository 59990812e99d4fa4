package e2e

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
)

// contents returns every file in a folder, by path.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	harness.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text []byte
			text, err = os.ReadFile(path)
			files[path] = string(text)
		}
		return err
	}))
	return files
}

func TestInitOverwritesNothing(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	before := contents(t, install.Dir)
	harness.Interlock(t, "init", install.Dir).Want(1, "exists already")
	if !maps.Equal(before, contents(t, install.Dir)) {
		t.Error("the install changed")
	}
}

func TestOnlyTheOwnerCanReadTokensAndKeys(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	install.Up()
	for _, name := range []string{"tokens/agent", "tokens/approver", "tokens/admin", "ca/ca.key", "ca/gate.key", "ca/adapter-demo.key", "interlock.db"} {
		info, err := os.Stat(install.Path(name))
		if harness.Must(t, err); info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestAMistakenSettingIsNamedWithFileAndLine(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, phrase, mistake, place, named string }{
		{"interlock.yaml", "grpc_listen:", "grcp_listen:", "interlock.yaml:3", "grcp_listen"},
		{"adapters/demo.yaml", "endpoint:", "endpiont:", "demo.yaml:4", "endpiont"},
		{"adapters/demo.yaml", "../demo.git", "ssh://localhost/demo.git", "demo.yaml:4", "endpoint"},
		{"adapters/demo.yaml", "adapter: git", "adapter: svn", "demo.yaml:1", "interlock-svn"},
		{harness.PolicyData, "read_posture:", "read_postur:", "data.yaml:6", "read_postur"},
	} {
		install := harness.Init(t)
		install.Edit(c.file, c.phrase, c.mistake)
		harness.Run(t, install.UpCommand()).Want(1, c.place, c.named)
	}
}
