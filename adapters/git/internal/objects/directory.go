package objects

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Directory is an objects folder that Git may change at any time.
type Directory struct {
	path  string
	cache *Cache

	mu   sync.Mutex
	open map[string]*pack // by path, without the extension
}

// NewDirectory doesn't touch the folder, which needn't exist yet.
func NewDirectory(path string, cache *Cache) *Directory {
	return &Directory{path: path, cache: cache}
}

// Path returns the folder's path.
func (d *Directory) Path() string { return d.path }

// Store returns a view of the packs that are there now.
func (d *Directory) Store() (Store, error) {
	store := Store{cache: d.cache, directory: d, loose: withAlternates(d.path)}
	d.mu.Lock()
	defer d.mu.Unlock()
	open := map[string]*pack{}
	for _, folder := range store.loose {
		files, err := os.ReadDir(filepath.Join(folder, "pack"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Store{}, fmt.Errorf("unreadable: %w", err)
		}
		for _, file := range files {
			path, isIndex := strings.CutSuffix(filepath.Join(folder, "pack", file.Name()), ".idx")
			if !isIndex || strings.HasPrefix(file.Name(), ".") {
				continue
			}
			p := d.open[path]
			if p == nil {
				if p, err = openPack(path); errors.Is(err, fs.ErrNotExist) {
					continue // Git is adding or removing it
				} else if err != nil {
					return Store{}, fmt.Errorf("unreadable: %s: %w", file.Name(), err)
				}
			}
			open[path], store.packs = p, append(store.packs, p)
		}
	}
	d.open = open
	return store, nil
}

// withAlternates adds the folders that the repository borrows objects from.
func withAlternates(path string) []string {
	const most = 16
	folders := []string{path}
	for i := 0; i < min(len(folders), most); i++ {
		text, _ := os.ReadFile(filepath.Join(folders[i], "info", "alternates")) // few repositories have it
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
				continue
			}
			if !filepath.IsAbs(line) {
				line = filepath.Join(folders[i], line)
			}
			if !slices.Contains(folders, line) {
				folders = append(folders, line)
			}
		}
	}
	return folders
}

func openPack(path string) (*pack, error) {
	indexFile, indexErr := mapPath(path + ".idx")
	packFile, packErr := mapPath(path + ".pack")
	if err := errors.Join(indexErr, packErr); err != nil {
		return nil, err
	}
	p, err := parsePack(packFile)
	if err == nil {
		p.index, err = parseIndex(indexFile)
	}
	return p, err
}

func mapPath(path string) (*mapping, error) {
	file, err := os.Open(path) //nolint:gosec // a file that the objects folder lists
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	return mapFile(file)
}
