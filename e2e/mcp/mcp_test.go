// Package mcp tests the built gate with the official TypeScript client and the conformance suite.
package mcp

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	"github.com/interlock/interlock/internal/testbed"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestOfficialTools(t *testing.T) {
	node, dir := testbed.Program(t, "node22"), t.TempDir()
	harness.Must(t, os.CopyFS(dir, os.DirFS("testdata")))
	npm := exec.Command(testbed.Program(t, "npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
	npm.Dir = dir
	harness.Run(t, npm).Want(0)
	install := harness.Init(t)
	gate := install.Up(harness.FullMode)

	for revision, negotiated := range map[string]string{"2026-07-28": "2026-07-28", "legacy": "2025-11-25"} {
		for transport, flags := range map[string][]string{"http": nil, "stdio": {"--token-file", install.Path("tokens/agent")}} {
			t.Run(transport+" "+negotiated, func(t *testing.T) {
				setUp := gate.Agent.Run(append([]string{"mcp", "config", "claude-code", "--propose"}, flags...)...).Text()
				agent := harness.Start(t, harness.Command([]string{"INTERLOCK_TOKEN=" + gate.Agent.Token}, node, filepath.Join(dir, "agent.js"), revision, setUp))
				id := agent.AwaitLog(`revision ` + negotiated + `\ntools .*git_read_file.* git_commit action_wait\nread OK\nproposed NEEDS_APPROVAL (\w+)\n`)[1]
				gate.Approver.Run("approvals", "approve", id, "--yes").Want(0)
				if commit := agent.AwaitLog(`receipt VERIFIED (\w+)\n`)[1]; commit != install.Git("rev-parse", transport+"-"+revision) {
					t.Errorf("the branch is not at %s", commit)
				}
			})
		}
	}

	// The suite can send no token, so a proxy adds it. Its other scenarios need tools and resources of its own.
	target, err := url.Parse(gate.URL)
	harness.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	signedIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+gate.Agent.Token)
		proxy.ServeHTTP(w, r)
	}))
	defer signedIn.Close()
	for _, scenario := range []string{"server-initialize", "ping", "logging-set-level", "tools-list", "resources-list", "prompts-list", "server-sse-multiple-streams", "dns-rebinding-protection"} {
		t.Run(scenario, func(t *testing.T) {
			suite := harness.Command(nil, node, "node_modules/@modelcontextprotocol/conformance/dist/index.js", "server", "--url", signedIn.URL+"/mcp/propose", "--scenario", scenario)
			suite.Dir = dir
			harness.Run(t, suite).Want(0, " 0 failed")
		})
	}
}

func TestSetUpForEachClientHoldsNoToken(t *testing.T) {
	install := harness.Init(t)
	for name, want := range map[string]string{"cursor": `"Bearer ${env:INTERLOCK_TOKEN}"`, "vscode": `"servers": {`, "codex": "[mcp_servers.interlock]\nbearer_token_env_var = \"INTERLOCK_TOKEN\"\n"} {
		harness.Interlock(t, "mcp", "config", name, "--address", "https://gate.example.com/").Want(0, want, `"https://gate.example.com/mcp"`)
	}
	install.Write(`odd "name"`, install.Read("tokens/agent"))
	parse := harness.Command(nil, testbed.Program(t, "python3"), "-c", "import sys, tomllib; print(tomllib.loads(sys.argv[1])['mcp_servers']['interlock']['args'][-1])",
		harness.Interlock(t, "mcp", "config", "codex", "--token-file", install.Path(`odd "name"`)).Text())
	harness.Run(t, parse).Want(0, install.Path(`odd "name"`))
	harness.Interlock(t, "mcp", "config", "emacs").Want(1, "claude-code, codex, cursor, vscode")
	harness.Interlock(t, "mcp", "--address", fmt.Sprint("127.0.0.1:", testbed.FreePort(t)), "--token-file", install.Path("tokens/agent")).Want(1, "unavailable")
}
