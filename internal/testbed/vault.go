package testbed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// Object is a JSON object.
type Object = map[string]any

// Vault is a real Vault on loopback, for one test. It keeps its data on disk,
// so that it can be stopped and started, and it audits every request.
type Vault struct {
	Address   string
	RootToken string

	t         testing.TB
	home      *home
	program   string
	host      string
	unsealKey string
	server    *exec.Cmd
}

// NewVault returns once the server is unsealed.
func NewVault(t testing.TB) *Vault {
	t.Helper()
	v := &Vault{t: t, program: Program(t, "vault"), host: fmt.Sprint("127.0.0.1:", FreePort(t))}
	v.Address = "http://" + v.host
	var err error
	v.home, err = newHome("/bin/sh", "-c", `[ ! -e pid ] || kill -9 "$(cat pid)"`)
	must(t, err)
	t.Cleanup(func() {
		v.Stop()
		must(t, v.home.remove())
	})
	config := fmt.Sprintf("disable_mlock = true\ndisable_clustering = true\nstorage \"file\" { path = \"data\" }\nlistener \"tcp\" {\naddress = %q\ntls_disable = true\n}\n", v.host)
	must(t, errors.Join(os.WriteFile(v.path("vault.hcl"), []byte(config), 0o600), handOver(v.path("vault.hcl"))))
	v.Start()
	v.Write("sys/audit/file", Object{"type": "file", "options": Object{"file_path": v.path("audit"), "log_raw": "true"}})
	return v
}

func (v *Vault) path(name string) string { return filepath.Join(v.home.dir, name) }

// Start returns once the server is unsealed, on the same port as before.
func (v *Vault) Start() {
	v.t.Helper()
	v.server = v.home.command(v.program, "server", "-config=vault.hcl")
	must(v.t, v.server.Start())
	must(v.t, errors.Join(os.WriteFile(v.path("pid"), []byte(strconv.Itoa(v.server.Process.Pid)), 0o600), handOver(v.path("pid"))))
	awaitPort(v.t, v.host)
	if v.unsealKey == "" {
		made := v.Write("sys/init", Object{"secret_shares": 1, "secret_threshold": 1})
		v.unsealKey, v.RootToken = made["keys"].([]any)[0].(string), made["root_token"].(string)
	}
	v.Write("sys/unseal", Object{"key": v.unsealKey})
}

// Stop kills the server.
func (v *Vault) Stop() {
	v.t.Helper()
	if v.server != nil {
		must(v.t, errors.Join(v.server.Process.Kill(), os.Remove(v.path("pid"))))
		_ = v.server.Wait() // it was killed
		v.server = nil
	}
}

// Write acts as root, and returns the answer's data or auth if it has any, or else all of it.
func (v *Vault) Write(path string, body Object) Object {
	v.t.Helper()
	return v.Do(http.MethodPut, path, body)
}

// List returns the keys below a path.
func (v *Vault) List(path string) []any {
	v.t.Helper()
	keys, _ := v.Do("LIST", path, nil)["keys"].([]any)
	return keys
}

// Do is Write with any method.
func (v *Vault) Do(method, path string, body Object) (answer Object) {
	v.t.Helper()
	text, err := json.Marshal(body)
	must(v.t, err)
	request, err := http.NewRequest(method, v.Address+"/v1/"+path, bytes.NewReader(text))
	must(v.t, err)
	request.Header.Set("X-Vault-Token", v.RootToken)
	request.Close = true // a kept connection would not survive Stop
	response, err := http.DefaultClient.Do(request)
	must(v.t, err)
	text, err = io.ReadAll(response.Body)
	must(v.t, errors.Join(err, response.Body.Close()))
	if emptyList := method == "LIST" && response.StatusCode == http.StatusNotFound; response.StatusCode >= http.StatusBadRequest && !emptyList {
		v.t.Fatalf("%s %s: %s %s", method, path, response.Status, text)
	}
	_ = json.Unmarshal(text, &answer) // many answers are empty
	for _, part := range []string{"data", "auth"} {
		if inner, ok := answer[part].(Object); ok {
			return inner
		}
	}
	return answer
}
