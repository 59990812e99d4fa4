package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	"github.com/interlock/interlock/internal/testbed"
)

const module = "github.com/interlock/interlock"

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	command := exec.Command("go", args...)
	command.Dir = testbed.Root(t)
	// Without the workspace, as `go install` sees the module.
	command.Env = append(os.Environ(), "GOWORK=off")
	return harness.Run(t, command).Text()
}

// ban is a pattern for import paths that must not be linked.
type ban struct{ imports, reason string }

var (
	systemSDKs = ban{`^github.com/go-git/|^k8s.io/|^github.com/wasilibs/go-pgquery|^` + module + `/adapters/`, "only an adapter may be able to reach a managed system"}
	vault      = ban{`^github.com/hashicorp/vault|^github.com/openbao/`, "only an adapter may be able to fetch a credential"}
	opa        = ban{`^github.com/open-policy-agent/`, "only the gate decides"}
	store      = ban{`^modernc.org/sqlite|^github.com/pressly/goose|^` + module + `/services/gate/internal/`, "only the gate may write the ledger and the log"}
	mcpClient  = ban{`^github.com/mark3labs/mcp-go/client`, "no tool may be learned at run time"}
	kubeconfig = ban{`^k8s.io/client-go/`, "that can load a kubeconfig, run an exec plugin and impersonate"}
	testCode   = ban{`^` + module + `/.*(testbed|test)$`, "test code doesn't ship"}
)

func TestNoProgramLinksWhatItMustNotUse(t *testing.T) {
	t.Parallel()
	for packages, bans := range map[string][]ban{
		"./services/gate/cmd/...": {systemSDKs, vault},
		"./adapters/.../cmd/...":  {opa, store},
		"./services/gate/client":  {systemSDKs, vault, opa, store},
	} {
		linked := strings.Fields(goCommand(t, "list", "-deps", packages))
		if len(linked) == 0 {
			t.Errorf("%s matches no package", packages)
		}
		for _, ban := range append(bans, mcpClient, kubeconfig, testCode) {
			banned := regexp.MustCompile(ban.imports)
			for _, path := range linked {
				if banned.MatchString(path) {
					t.Errorf("%s links %s, but %s", packages, path, ban.reason)
				}
			}
		}
	}
}

func TestNothingShippedImportsTesting(t *testing.T) {
	t.Parallel()
	// The gate runs a bundle's own tests with this, and it can also benchmark them.
	const regoTester = "github.com/open-policy-agent/opa/v1/tester"
	const importers = `{{range .Imports}}{{if eq . "testing"}}{{$.ImportPath}} {{end}}{{end}}`
	for path := range strings.FieldsSeq(listShipped(t, importers)) {
		if path != regoTester {
			t.Errorf("%s imports testing, but %s", path, testCode.reason)
		}
	}
}

// listShipped fills in a `go list` template for each package that users link.
func listShipped(t *testing.T, template string) string {
	t.Helper()
	return goCommand(t, "list", "-deps", "-f", template, "./services/gate/cmd/...", "./services/gate/client", "./adapters/.../cmd/...")
}

// shippedFilesUsing searches the hand-written source of all that is linked
// into a program, for names that share a package with ones that are allowed.
func shippedFilesUsing(t *testing.T, pattern string) (files []string) {
	t.Helper()
	const ownFiles = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.ImportPath}}/{{.}} {{end}}{{end}}`
	uses := regexp.MustCompile(pattern)
	for file := range strings.FieldsSeq(listShipped(t, ownFiles)) {
		file = strings.TrimPrefix(file, module+"/")
		source, err := fs.ReadFile(os.DirFS(testbed.Root(t)), file)
		if harness.Must(t, err); !strings.HasPrefix(file, "gen/") && uses.Match(source) {
			files = append(files, file)
		}
	}
	return files
}

func TestOnlyTheAccessorCanCallAnAdapter(t *testing.T) {
	t.Parallel()
	files := shippedFilesUsing(t, `AdapterServiceClient|AdapterService_\w+_FullMethodName|\.ForGate\(`)
	if len(files) == 0 {
		t.Error("not even the accessor matches; has the stub been renamed?")
	}
	for _, file := range files {
		if filepath.Dir(file) != "services/gate/internal/accessor" {
			t.Errorf("%s can call an adapter, past the accessor's floor, role check and record", file)
		}
	}
}

func TestNothingShippedIsAnMCPClient(t *testing.T) {
	t.Parallel()
	// The official SDK has its client and its server in one package.
	for _, file := range shippedFilesUsing(t, `\bmcp\.(NewClient|Client|ClientSession|\w*ClientTransport|CommandTransport)\b`) {
		t.Errorf("%s uses an MCP client, but %s", file, mcpClient.reason)
	}
}

func TestNothingShippedImpersonatesOrRunsAProgramForACluster(t *testing.T) {
	t.Parallel()
	for _, file := range shippedFilesUsing(t, `(?i)"Impersonate-|"KUBECONFIG"|\.kube\b`) {
		t.Errorf("%s reaches for another identity than the adapter's own", file)
	}
	for _, file := range shippedFilesUsing(t, `"os(/exec)?"`) {
		if strings.HasPrefix(file, "adapters/kubernetes/") {
			t.Errorf("%s can read files or the environment, or run a program", file)
		}
	}
}

func TestTheShippedModuleHasNoReplaceLine(t *testing.T) {
	t.Parallel()
	var file struct{ Replace []any }
	if harness.Must(t, json.Unmarshal([]byte(goCommand(t, "mod", "edit", "-json")), &file)); len(file.Replace) > 0 {
		t.Errorf("go.mod replaces %v, which breaks `go install`", file.Replace)
	}
}
