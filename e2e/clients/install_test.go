package clients

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	"github.com/interlock/interlock/internal/testbed"
)

// installed is the command lines of the programs that use a client's package.
type installed struct {
	driver, example []string
	// documented is the program in docs/clients.md.
	documented []string
	// model is the API that the example speaks.
	model dialect
}

var languages = []struct {
	name    string
	install func(testing.TB) installed
}{{"python", installPython}, {"typescript", installTypeScript}, {"go", installGo}}

// The environment that builds the wheel also lends it grpcio and protobuf, so no registry is needed.
func installPython(t testing.TB) installed {
	python, source, dir := testbed.Program(t, "sdk-python"), filepath.Join(testbed.Root(t), "sdk", "python"), t.TempDir()
	build(t, source, python, "-m", "hatchling", "build", "--target", "wheel", "--directory", dir)
	build(t, dir, python, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
	python = filepath.Join(dir, "venv", "bin", "python")
	build(t, dir, python, "-m", "pip", "install", "--no-index", "--no-compile", "--find-links", dir, "interlock-client")
	theFile(t, dir, "venv/lib/*/site-packages/interlock_client/py.typed")
	return installed{
		driver:     []string{python, copyFile(t, source, "tests/driver.py", dir)},
		example:    []string{python, copyFile(t, source, "examples/agent.py", dir)},
		documented: []string{python, fromDocs(t, "python", filepath.Join(dir, "read.py"))},
		model:      anthropic,
	}
}

func installTypeScript(t testing.TB) installed {
	node, source, dir := testbed.Program(t, "node"), filepath.Join(testbed.Root(t), "sdk", "typescript"), t.TempDir()
	npm := filepath.Join(testbed.Root(t), "scripts", "npm")
	build(t, source, npm, "pack", "--pack-destination", dir)
	build(t, dir, npm, "install", "--prefix", dir, "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund", theFile(t, dir, "*.tgz"))
	example := copyFile(t, source, "examples/agent.mjs", dir)
	// This fails unless the package's declarations are there, and fit their use.
	build(t, dir, node, filepath.Join(source, "node_modules/typescript/bin/tsc"),
		"--noEmit", "--strict", "--allowJs", "--checkJs", "--skipLibCheck", "--module", "nodenext", "--target", "es2022", "--lib", "es2022", example)
	return installed{
		driver:     []string{node, copyFile(t, source, "test/driver.mjs", dir)},
		example:    []string{node, example},
		documented: []string{node, fromDocs(t, "js", filepath.Join(dir, "read.mjs"))},
		model:      openAI,
	}
}

func installGo(t testing.TB) installed {
	const module = "github.com/interlock/interlock"
	root, dir := testbed.Root(t), t.TempDir()
	copyFile(t, "testdata", "go/driver.go", dir)
	copyFile(t, root, "go.sum", dir)
	manifest := fmt.Sprintf("module driver\ngo 1.26.8\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, root)
	harness.Must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte(manifest), 0o600))
	fromDocs(t, "go", filepath.Join(dir, "read", "read.go"))
	harness.Must(t, os.CopyFS(dir, os.DirFS(filepath.Join(root, "sdk", "go"))))
	build(t, dir, "go", "build", "-mod=mod", "-o", "bin/", "./...")
	program := func(name string) []string { return []string{filepath.Join(dir, "bin", name)} }
	return installed{driver: program("driver"), documented: program("read"), example: program("agent"), model: anthropic}
}

// fromDocs writes the manual's code block in a language to a path, and returns the path.
func fromDocs(t testing.TB, language, path string) string {
	page, err := os.ReadFile(filepath.Join(testbed.Root(t), "docs", "clients.md"))
	harness.Must(t, err)
	_, rest, _ := strings.Cut(string(page), "```"+language+"\n")
	block, _, _ := strings.Cut(rest, "```")
	harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	harness.Must(t, os.WriteFile(path, []byte(block), 0o600))
	return path
}

// build keeps the developer's environment, which says where caches and registries are.
func build(t testing.TB, dir, program string, args ...string) {
	t.Helper()
	command := exec.Command(program, args...)
	command.Dir, command.Env = dir, append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

func copyFile(t testing.TB, from, name, to string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(from, name))
	harness.Must(t, err)
	path := filepath.Join(to, filepath.Base(name))
	harness.Must(t, os.WriteFile(path, text, 0o600))
	return path
}

func theFile(t testing.TB, dir, pattern string) string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(dir, pattern))
	if err != nil || len(found) == 0 {
		t.Fatalf("%s has no %s: %v", dir, pattern, err)
	}
	return found[0]
}
