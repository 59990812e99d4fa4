package policy

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

// DefaultMaxBytes is the default limit on a bundle's size.
const DefaultMaxBytes = 64 << 20

// maxFolderDepth ends the walk of a symbolic link that leads back up.
const maxFolderDepth = 16

// Folder is a bundle's source on disk.
type Folder struct {
	Path     string
	MaxBytes int64
}

// CaseFiles lists the files that hold cases for `interlock policy test`. They are no part of the bundle.
func (f Folder) CaseFiles() (paths []string, err error) {
	err = f.walk(".", func(name string, _ fs.FileInfo) error {
		if isCaseFile(name) {
			paths = append(paths, filepath.Join(f.Path, name))
		}
		return nil
	})
	return paths, err
}

func isCaseFile(name string) bool {
	return strings.HasSuffix(strings.ToLower(name), "_test.yaml") || strings.HasSuffix(strings.ToLower(name), "_test.yml")
}

// Load reads the folder's data.yaml and Rego files, and compiles them.
func (f Folder) Load(ctx context.Context) (*adminv1.PolicyFiles, *Bundle, error) {
	files, err := f.read()
	if err != nil {
		return nil, nil, err
	}
	bundle, err := Compile(ctx, files, f.Path)
	return files, bundle, err
}

func (f Folder) read() (*adminv1.PolicyFiles, error) {
	files := map[string][]byte{}
	var total int64
	err := f.walk(".", func(name string, info fs.FileInfo) (err error) {
		if !info.Mode().IsRegular() { // reading a pipe would never end
			return fmt.Errorf("%s is not a regular file", filepath.Join(f.Path, name))
		}
		if isCaseFile(name) {
			return nil
		}
		if total += info.Size(); total > f.MaxBytes {
			return fmt.Errorf("%s: the bundle is over the limit of %d bytes", f.Path, f.MaxBytes)
		}
		files[name], err = os.ReadFile(filepath.Join(f.Path, name)) //nolint:gosec // the operator names the folder
		if name != dataFile {
			files[name] = plainLines(files[name])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return NewFiles(files), nil
}

// plainLines takes out a BOM and carriage returns, after which a comment would swallow the rules that follow it.
func plainLines(source []byte) []byte {
	source = bytes.ReplaceAll(bytes.TrimPrefix(source, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(source, []byte("\r"), []byte("\n"))
}

// NewFiles gives files their revision.
func NewFiles(files map[string][]byte) *adminv1.PolicyFiles {
	hash := sha256.New()
	for _, name := range sortedKeys(files) {
		fmt.Fprintf(hash, "%q %x\n", name, sha256.Sum256(files[name]))
	}
	return &adminv1.PolicyFiles{Revision: hex.EncodeToString(hash.Sum(nil)[:16]), Files: files}
}

// stamp changes with a file's name, size or time, and costs no reading of files.
func (f Folder) stamp() string {
	var stamp strings.Builder
	err := f.walk(".", func(name string, info fs.FileInfo) error {
		fmt.Fprintln(&stamp, name, info.Size(), info.ModTime().UnixNano(), info.Mode())
		return nil
	})
	fmt.Fprintln(&stamp, err)
	return stamp.String()
}

// walk follows symbolic links and skips hidden names, which is how a mounted
// ConfigMap reads as a plain folder.
func (f Folder) walk(folder string, visit func(name string, info fs.FileInfo) error) error {
	if strings.Count(folder, "/") >= maxFolderDepth {
		return fmt.Errorf("%s: folders are nested more than %d deep", f.Path, maxFolderDepth)
	}
	entries, err := os.ReadDir(filepath.Join(f.Path, folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		name := path.Join(folder, entry.Name())
		info, err := os.Stat(filepath.Join(f.Path, name))
		switch {
		case err != nil:
		case info.IsDir():
			err = f.walk(name, visit)
		case name == dataFile || strings.EqualFold(path.Ext(name), ".rego") || isCaseFile(name):
			err = visit(name, info)
		case strings.HasSuffix(strings.ToLower(name), ".rego.txt"): // as Notepad saves it
			err = fmt.Errorf("%s would be ignored: a rule's file name ends in .rego", filepath.Join(f.Path, name))
		case slices.Contains([]string{dataFile, "data.yml", "data.json"}, strings.ToLower(entry.Name())):
			err = fmt.Errorf("%s would be ignored: a bundle's data is all in the %s at its top", filepath.Join(f.Path, name), dataFile)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
