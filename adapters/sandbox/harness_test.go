package sandbox

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/interlock/interlock/adapters/adaptertest"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	sandboxv1 "github.com/interlock/interlock/gen/interlock/tools/sandbox/v1"
	"github.com/interlock/interlock/internal/testbed"
	"github.com/interlock/interlock/internal/tool"
)

func TestMain(m *testing.M) { testbed.MainWithPodman(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type files map[string]string

// site is a folder with an adapter's file, a project, and whatever a test puts beside them.
type site struct {
	t   testing.TB
	dir string
	*adaptertest.Served
}

// newSite takes lines of options.
func newSite(t testing.TB, content files, options ...string) *site {
	t.Helper()
	testbed.NeedPodman(t)
	s := &site{t: t, dir: t.TempDir()}
	must(t, os.Mkdir(s.path("project"), 0o755))
	s.write(files{"sandbox.yaml": fmt.Sprintf("adapter: sandbox\ncomponents:\n- name: box\n  endpoint: project\n  options:\n    image: %s\n    %s\n",
		testbed.PodmanImage, strings.Join(options, "\n    "))})
	s.write(content)
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(content files) {
	for name, text := range content {
		must(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
		must(s.t, os.WriteFile(s.path(name), []byte(text), 0o644))
	}
}

func (s *site) serve(f flags) *site {
	s.Served = adaptertest.Start(s.t, f.adapter(), s.path("sandbox.yaml"), adaptertest.FloorDown)
	return s
}

// listing gives each path under a folder, with each file's text.
func (s *site) listing(name string) (text string) {
	must(s.t, filepath.WalkDir(s.path(name), func(path string, entry fs.DirEntry, err error) error {
		if text += strings.TrimPrefix(path, s.dir); err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			text += "=" + string(content)
		}
		text += "\n"
		return err
	}))
	return text
}

func shell(script string) *sandboxv1.Run {
	return &sandboxv1.Run{Command: []string{"sh", "-c", script}}
}

func (s *site) preview(args *sandboxv1.Run) (*adapterv1.Call, *adapterv1.Preview) {
	s.t.Helper()
	call := s.Call("sandbox_run", tool.Canonical(args))
	response := s.Preview(call)
	if response.GetFailure() != nil {
		s.t.Fatal(response.GetFailure())
	}
	return call, response.GetPreview()
}

func (s *site) run(args *sandboxv1.Run) result {
	s.t.Helper()
	call, preview := s.preview(args)
	return s.decode(s.Apply(call, preview.GetStateDigest()))
}

func (s *site) decode(response *adapterv1.ApplyResponse) (r result) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(response.GetResultJson()), &r); err != nil {
		s.t.Fatalf("Apply gives %v", response)
	}
	return r
}

// try runs shell commands in one box, and checks that each works or fails as wanted.
func (s *site) try(readOnly bool, work, fail []string) {
	s.t.Helper()
	script, want := "", ""
	for verdict, commands := range map[string][]string{"works": work, "fails": fail} {
		for _, command := range commands {
			script += fmt.Sprintf("if (%s) >&2; then echo works; else echo fails; fi\n", command)
			want += verdict + ": " + command + "\n"
		}
	}
	args := shell(script)
	args.ReadOnly = readOnly
	r := s.run(args)
	verdicts := strings.Fields(r.Stdout)
	if len(verdicts) != len(work)+len(fail) {
		s.t.Fatalf("the script ended early: %+v", r)
	}
	for i, line := range strings.Split(strings.TrimSpace(want), "\n") {
		if !strings.HasPrefix(line, verdicts[i]) {
			s.t.Errorf("it %s, but want %s\n%s", verdicts[i], line, r.Stderr)
		}
	}
}

// alive reports whether any process on the host has exactly this command line.
func alive(commandLine string) bool { return exec.Command("pgrep", "-xf", commandLine).Run() == nil }

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
