package kit_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/mtls"
)

const asProgram = "KIT_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		kit.Main(returning("2 branches", nil).adapter())
		return
	}
	m.Run()
}

func TestProgramStartsOnlyWithAKnownModeAndKeys(t *testing.T) {
	authority := mtls.Authority{Dir: t.TempDir()}
	must(t, authority.Create())
	keys, err := authority.Issue("git", mtls.Adapter("git"))
	must(t, err)
	// Standard input is empty, so a supervised adapter ends once it has started.
	keyless := []string{"--config", newFolder(t).path("adapter.yaml"), "--listen", "127.0.0.1:0", "--supervised"}
	serve := append([]string{"--ca-file", keys.CA, "--cert-file", keys.Cert, "--key-file", keys.Key}, keyless...)
	for _, c := range []struct {
		mode string
		args []string
		exit int
		want string
	}{
		{"", serve, 0, "floor_up=true"},
		{"full", serve, 0, "floor_up=false"},
		{"Full", serve, 1, `INTERLOCK_MODE is "Full"`},
		{"", keyless, 1, "tls: ca_file, cert_file and key_file are all needed"},
		{"", append([]string{"check"}, keyless[:2]...), 0, "demo: 2 branches"},
	} {
		program := exec.CommandContext(t.Context(), os.Args[0], c.args...)
		program.Env = []string{asProgram + "=1", "INTERLOCK_MODE=" + c.mode}
		output, err := program.CombinedOutput()
		if program.ProcessState.ExitCode() != c.exit || !strings.Contains(string(output), c.want) {
			t.Errorf("mode %q: got %s (%v), want %s", c.mode, output, err, c.want)
		}
	}
}
