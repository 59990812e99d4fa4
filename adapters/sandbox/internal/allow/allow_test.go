package allow

import (
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, dir, text string) (List, error) {
	t.Helper()
	list := List{Project: Entry{Path: dir + "/project", Origin: "endpoint"}, Private: []string{dir + "/install"}}
	must(t, os.WriteFile(dir+"/allow.kdl", []byte(text), 0o600))
	err := list.Read(dir + "/allow.kdl")
	return list, err
}

func TestEachSpellingOfAFileGivesTheSameList(t *testing.T) {
	const plain = "sandbox_allow {\n  mount path=\"/data/007 é\" mode=\"rw\" target=\"/m\"\n}\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	must(t, err)
	for _, text := range []string{
		plain, wide, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		`sandbox_allow{mount target="/m" mode=rw path=#"/data/007 é"#;}`,
		"// note\nsandbox_allow { /* a /* b */ } */\n /-mount path=\"/\"\n mount path=r\"/data/007 é\" \\ // more\n /-mode=ro mode = \"rw\" target=\"/m\" // end\n}",
	} {
		list, err := read(t, t.TempDir(), text)
		if err != nil || len(list.Mounts) != 1 {
			t.Fatalf("%q gives %v, %v", text, list, err)
		}
		if list.Mounts[0].Origin = ""; !reflect.DeepEqual(list.Mounts[0], Entry{Path: "/data/007 é", Target: "/m", Writable: true}) {
			t.Errorf("%q gives %v", text, list.Mounts)
		}
	}
}

func TestAMistakenFileNamesItsLineAndCause(t *testing.T) {
	if _, err := read(t, t.TempDir(), ""); err == nil || !strings.Contains(err.Error(), "no sandbox_allow") {
		t.Errorf("an empty file gives %v", err)
	}
	for line, want := range map[string]string{
		`mount path="/a" mode="write"`:  "must be ro or rw",
		`mount path="/a" mode=""`:       "mode is empty",
		`mount path="/a" path="/b"`:     "path is given twice",
		`mount path="/a" moed="rw"`:     `no property "moed"`,
		`mount target="/a"`:             "needs a path",
		`mount "/a"`:                    "is not a property",
		`mount path=/a`:                 "double quotes",
		`mount path="/a`:                "double quotes",
		`mount path="C:\data"`:          "unknown escape",
		`mount path="/a" { deny }`:      "takes no block",
		`mount path="/a" deny path="b"`: "a line of its own",
		`allow path="/a"`:               "neither mount nor deny",
		`# note`:                        "a comment starts with //",
		`/* open`:                       "/* open",
		`}; mount path="/a"; x {`:       "expected sandbox_allow",
		strings.Repeat("a {", 99):       "nested",
	} {
		_, err := read(t, t.TempDir(), "sandbox_allow {\r\n"+line+"\r\n}")
		if err == nil || !strings.Contains(err.Error(), "allow.kdl:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", line, err, want)
		}
	}
}

func TestWhatCanBeGranted(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, name := range []string{"project/sub", "data/inner", "home/.ssh/keys", "home/.cache/models", "home/work", "install/tokens", "runtime/podman", "keys"} {
		must(t, os.MkdirAll(filepath.Join(dir, name), 0o700))
	}
	for link, target := range map[string]string{
		"to-root": "/", "to-home": "home", "to-ssh": "home/.ssh", "to-install": "install", "to-data": "data", "to-socket": "s",
		"home/.aws": "../keys", "project/out": "../data", "via-project": "project/out", "project/alias": "sub", "to-project": "project",
	} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	listener, err := net.Listen("unix", dir+"/s")
	must(t, err)
	defer listener.Close() //nolint:errcheck // the test is over
	t.Setenv("HOME", dir+"/home")
	t.Setenv("XDG_RUNTIME_DIR", dir+"/runtime")

	for entries, want := range map[string]string{
		`mount path="data"; mount path="~/work" mode="rw"; mount path="~/.cache/models"`: "",
		`mount path="to-data"; deny path="to-data/inner"; deny path="to-project/sub"`:    "",

		`mount path="/"`:                             "the root folder",
		`mount path="to-root"`:                       "the root folder",
		`mount path="~"`:                             "a home folder",
		`mount path="to-home"`:                       "a home folder",
		`mount path="."`:                             "it holds",
		`mount path="to-ssh/keys"`:                   "credentials",
		`mount path="keys"`:                          "credentials",
		`mount path="to-install/tokens"`:             "Interlock's own",
		`mount path="runtime/podman"`:                "container sockets",
		`mount path="to-socket"`:                     "a socket",
		`mount path="missing"`:                       "can't be found",
		`mount path="project/out"`:                   "which the box can write",
		`mount path="via-project"`:                   "which the box can write",
		`mount path="allow.kdl" mode="rw"`:           "which the box can write",
		`mount path="data" target="/workspace/data"`: "overlaps /workspace",
		`mount path="data" target="data"`:            "absolute target",
		`deny path="project/missing"`:                "can't be found",
		`deny path="data"`:                           "no granted folder",
		`deny path="project/alias"`:                  "a link that the box can change",
		`mount path="data/inner"; deny path="data"`:  "remove one of them",
	} {
		list, err := read(t, dir, "sandbox_allow {"+entries+"}")
		must(t, err)
		if _, err = list.Resolve(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", entries, err, want)
		}
	}
}
