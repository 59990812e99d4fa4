package sandbox

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/sandbox/internal/box"
	"github.com/interlock/interlock/adapters/sandbox/internal/workspace"
	sandboxv1 "github.com/interlock/interlock/gen/interlock/tools/sandbox/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/floor"
	"github.com/interlock/interlock/internal/redact"
	"github.com/interlock/interlock/internal/tool"
)

func TestAScriptsExitCodeAndFilesAreInTheReceipt(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{"project/same": "a", "project/edited": "a", "project/gone": "a", "project/build.sh": `
		mkdir out; echo x >'out/é 1'; rm gone
		printf b >edited; touch -r same edited # the same size and time
		printf '%s|' "$@"; echo warning >&2; exit 3`}).serve(flags{})
	call, preview := s.preview(&sandboxv1.Run{Command: []string{"sh", "build.sh", "--rm", "007", "$HOME", ""}, ExpectExitCode: 3})
	got := s.decode(s.Apply(call, preview.GetStateDigest()))
	want := result{
		EndedBy: "exit", ExitCode: 3, Stdout: "--rm|007|$HOME||", Stderr: "warning\n",
		Added: []string{"out/", "out/é 1"}, Changed: []string{"edited"}, Removed: []string{"gone"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	if state := s.Observe(call, preview.GetBeforeJson(), "").GetStateJson(); state != preview.GetAfterJson() || !strings.Contains(state, `"exit_code":3`) {
		t.Errorf("observed %s, expected %s", state, preview.GetAfterJson())
	}
}

func TestALongResultIsRedactedAndThenCut(t *testing.T) {
	t.Parallel()
	call := kit.Call{MaxBytes: 16 << 10, Redactor: redact.New("hunter2hunter2")}
	text := "first\n" + strings.Repeat("é\x01hunter2hunter2", 1e4) + "last"
	r := fit(call, box.Outcome{Stdout: text}, workspace.Changes{Added: slices.Repeat([]string{"a/file"}, 1e4), Removed: []string{"one"}})
	encoded, err := kit.Encode(r)
	must(t, err)
	if len(encoded) > call.MaxBytes || !r.Truncated || !utf8.ValidString(r.Stdout) || strings.Contains(r.Stdout, "ter2") || strings.Contains(r.Stdout, "hunt") ||
		!strings.HasPrefix(r.Stdout, "first") || !strings.HasSuffix(r.Stdout, "last") || len(r.Added)+r.FilesLeftOut != 1e4 || len(r.Removed) != 1 {
		t.Errorf("got %d bytes: %.300s", len(encoded), encoded)
	}
}

func TestTheHostAndANetworkMustBeNamedAndAreUnrestricted(t *testing.T) {
	for _, c := range []struct {
		flag, variable, option, mode string
		unrestricted                 bool
	}{
		{"", "", "", "podman", false},
		{"", "", "network: true", "podman", true},
		{"", "host", "", "host", true},
		{"podman", "host", "", "podman", false},
		{"host", "podman", "", "host", true},
	} {
		t.Setenv(adapterconfig.SandboxVariable, c.variable)
		_, preview := newSite(t, nil, c.option).serve(flags{mode: c.flag}).preview(shell("true"))
		unrestricted := slices.Contains(preview.GetClasses(), toolsv1.ApprovalClass_APPROVAL_CLASS_UNRESTRICTED_SHELL)
		if unrestricted != c.unrestricted || !strings.Contains(preview.GetFactsJson(), `"mode":"`+c.mode) {
			t.Errorf("%+v gives %v", c, preview)
		}
	}
}

func TestWithoutPodmanNothingRuns(t *testing.T) {
	s := newSite(t, nil).serve(flags{})
	call, preview := s.preview(&sandboxv1.Run{Command: []string{"/bin/sh", "-c", ": >ran"}})
	t.Setenv("PATH", t.TempDir())
	if failure := s.Apply(call, preview.GetStateDigest()).GetFailure(); !strings.Contains(failure.GetMessage(), "install it") || strings.Contains(s.listing("project"), "ran") {
		t.Errorf("Apply gives %v, and leaves %s", failure, s.listing("project"))
	}
}

func TestBadSettingsNameTheirCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		flags
		option, want string
	}{
		{flags{mode: "docker"}, "", "auto, podman or host"},
		{flags{}, "caps: {memory_mib: 0}", "sandbox.yaml:7: components[0].options.caps.memory_mib: must be from 32"},
		{flags{}, "caps: {time: 20}", "a duration"},
		{flags{}, "allow_file: project/allow.kdl", "which the box can write"},
		{flags{}, "state_dir: project/state", "Interlock's own"},
		{flags{writable: []string{""}}, "", "--allow-rw needs a path"},
		{flags{mode: "host"}, "allow_file: deny.kdl", "nothing can be denied"},
	} {
		s := newSite(t, files{"project/allow.kdl": "sandbox_allow {}", "deny.kdl": `sandbox_allow { deny path="project/allow.kdl" }`}, c.option)
		if err := s.open(c.flags); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}

func (s *site) open(f flags) error {
	config, err := adapterconfig.Load(s.path("sandbox.yaml"))
	must(s.t, err)
	service, err := kit.Open(f.adapter(), config, floor.Floor{})
	if err == nil {
		must(s.t, service.Close())
	}
	return err
}

func TestWhatCannotRunSafelyIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{"elsewhere/HEAD": ""}).serve(flags{mode: "host"})
	refused := func(args *sandboxv1.Run, want string) {
		t.Helper()
		if failure := s.Preview(s.Call("sandbox_run", tool.Canonical(args))).GetFailure(); !strings.Contains(failure.GetMessage(), want) {
			t.Errorf("want %q, got %v", want, failure)
		}
	}
	refused(&sandboxv1.Run{}, "command")
	refused(&sandboxv1.Run{Command: []string{""}}, "must name a program")
	refused(shell("a\x00b"), "command[2]")
	refused(shell(strings.Repeat("x", maxWordBytes+1)), "at most")
	refused(&sandboxv1.Run{Command: []string{"true"}, ReadOnly: true}, "can't be enforced")
	s.serve(flags{})
	s.preview(shell("true"))
	must(t, os.Mkdir(s.path("project/locked"), 0o300))
	refused(shell("true"), "locked can't be listed")
	must(t, os.Remove(s.path("project/locked")))
	must(t, os.Symlink("../elsewhere", s.path("project/.git")))
	refused(shell("true"), ".git is a link")
}
