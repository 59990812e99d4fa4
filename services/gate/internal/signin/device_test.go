package signin_test

import (
	"bufio"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/interlock/interlock/services/gate/internal/cli"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

// login runs the command, and enters its code at the provider as user.
func login(w *World, user string) string {
	prompts, stderr := io.Pipe()
	done := make(chan struct{})
	var out strings.Builder
	go func() {
		defer close(done)
		cli.Run(w.T.Context(), []string{"login", "--address", w.URL}, nil, &out, stderr)
		_ = stderr.Close()
	}()
	var said string
	for lines := bufio.NewScanner(prompts); lines.Scan(); said += lines.Text() {
		if words := strings.Fields(lines.Text()); words[0] == "Open" {
			newBrowser(w).visit(words[1], url.Values{"user": {user}, "user_code": {words[len(words)-1]}})
		}
	}
	<-done
	return said + out.String()
}

func TestLoginKeepsAPrivateTokenForOneGate(t *testing.T) {
	home := t.TempDir()
	for name, value := range map[string]string{"HOME": home, "XDG_CONFIG_HOME": home, "INTERLOCK_TOKEN": ""} {
		t.Setenv(name, value)
	}
	w, _ := withProvider(t, nil)
	run := func(address string, args ...string) string {
		var out strings.Builder
		cli.Run(t.Context(), append(args, "--address", address), strings.NewReader(""), &out, &out)
		return out.String()
	}
	w.Contains(login(w, "mallory"), "access_denied")
	w.Contains(login(w, "alice"), "Signed in", "user:alice")
	w.Contains(run(w.URL+"/", "status"), "user:alice")
	w.Contains(run(w.Start("full").URL, "status"), "there is no token")
	w.Contains(run(w.URL, "mcp"), "there is no token") // or an agent would act as the person
	w.Contains(run("http://gate.test", "login"), "must be an https URL")

	folder, err := os.UserConfigDir()
	w.Must(err)
	files, err := filepath.Glob(filepath.Join(folder, "interlock", "*"))
	w.Must(err)
	info, err := os.Stat(files[0])
	w.Must(err)
	want(t, "the mode", info.Mode().String(), "-rw-------")
	token, err := os.ReadFile(files[0])
	w.Must(err)
	w.Must(os.Chmod(files[0], 0o644))
	w.Contains(run(w.URL, "status"), "others can read")

	w.Contains(run(w.URL, "logout"), "Signed out")
	want(t, "after logout", whose(w, string(token)), "")
	w.Contains(run(w.URL, "logout"), "not signed in")
}

func TestLoginSaysWhenThereIsNoProvider(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Contains(login(w, "alice"), "no identity provider")
}
