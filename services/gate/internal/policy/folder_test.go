package policy

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const denyAll = forCommits + denyIf + "true\n"

// write puts files in a folder. A text that starts with "-> " makes a symbolic link.
func write(t *testing.T, folder Folder, texts files) {
	t.Helper()
	for name, text := range texts {
		path := filepath.Join(folder.Path, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(text), 0o600))
		}
	}
}

func newFolder(t *testing.T, texts files) Folder {
	t.Helper()
	folder := Folder{Path: t.TempDir(), MaxBytes: DefaultMaxBytes}
	write(t, folder, texts)
	return folder
}

func load(t *testing.T, folder Folder) *Bundle {
	t.Helper()
	_, bundle, err := folder.Load(t.Context())
	must(t, err)
	return bundle
}

func TestLitterLeavesTheRevisionAlone(t *testing.T) {
	folder := newFolder(t, files{dataFile: soundData, "rules/a.rego": denyAll})
	want, stamp := load(t, folder).Revision, folder.stamp()
	write(t, folder, files{
		"rules/.a.rego.swp": "\x00", "rules/a.rego~": "old", "rules/#a.rego#": "old", "rules/.#a.rego": "-> ann@host.1234",
		"rules/._a.rego": "\x00", "rules/a.rego.orig": "old", "data.yaml.bak": "old", "4913": "", ".git/a.rego": "old", "README.md": "Hello",
	})
	if load(t, folder).Revision != want || folder.stamp() != stamp {
		t.Error("litter was taken for a change")
	}
}

func TestConfigMapReadsAsAPlainFolder(t *testing.T) {
	mounted := newFolder(t, files{
		"..1/data.yaml": soundData, "..1/rules/a.rego": denyAll, "..2/data.yaml": soundData, "..2/rules/a.rego": forAll,
		"..data": "-> ..1", "..data_tmp": "-> ..2", dataFile: "-> ..data/data.yaml", "rules": "-> ..data/rules",
	})
	if load(t, mounted).Revision != load(t, newFolder(t, files{dataFile: soundData, "rules/a.rego": denyAll})).Revision {
		t.Error("the revision differs from that of the same files in a plain folder")
	}
	stamp := mounted.stamp()
	must(t, os.Rename(filepath.Join(mounted.Path, "..data_tmp"), filepath.Join(mounted.Path, "..data")))
	if mounted.stamp() == stamp || load(t, mounted).Judges("git_commit") {
		t.Error("the swap of ..data went unseen")
	}
}

func TestFolderThatWouldBeMisreadIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		texts files
		want  string
	}{
		"no data":       {files{"a.rego": denyAll}, "data.yaml is missing"},
		"data.yml":      {files{"data.yml": soundData}, "data.yml would be ignored"},
		"data.json":     {files{dataFile: soundData, "data.json": "{}"}, "data.json would be ignored"},
		"nested data":   {files{dataFile: soundData, "team/data.yaml": ""}, "team/data.yaml would be ignored"},
		"rule as text":  {files{dataFile: soundData, "a.rego.txt": denyAll}, "a.rego.txt would be ignored"},
		"capitals":      {files{dataFile: soundData, "A.REGO": "broken"}, "A.REGO:1"},
		"dangling link": {files{dataFile: soundData, "rules": "-> gone"}, "no such file"},
		"looping link":  {files{dataFile: soundData, "a/again": "-> ."}, "nested more than"},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := newFolder(t, c.texts).Load(t.Context())
			wantError(t, err, c.want)
		})
	}
	t.Run("pipe", func(t *testing.T) {
		folder := newFolder(t, files{dataFile: soundData})
		must(t, syscall.Mkfifo(filepath.Join(folder.Path, "a.rego"), 0o600))
		_, _, err := folder.Load(t.Context())
		wantError(t, err, "not a regular file")
	})
}

func TestSizeLimitCountsTheFilesTogether(t *testing.T) {
	folder := newFolder(t, files{dataFile: soundData, "a.rego": denyAll})
	folder.MaxBytes = int64(len(soundData + denyAll))
	load(t, folder)
	folder.MaxBytes--
	_, _, err := folder.Load(t.Context())
	wantError(t, err, "over the limit")
}
