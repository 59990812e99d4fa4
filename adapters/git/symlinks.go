package git

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/git/internal/objects"
)

// maxNames bounds the names that are worked out for one file.
const maxNames = 256

// symlinks maps each target, from the repository's root, to the links that lead to it.
type symlinks map[string][]string

func (v view) symlinks(ctx context.Context, trees []objects.ID) (symlinks, error) {
	links := symlinks{}
	for _, tree := range trees {
		err := v.Compare(ctx, objects.ID{}, tree, "", func(file objects.Change) error {
			if file.New.Mode != objects.Symlink {
				return nil
			}
			text, err := v.Blob(file.New.ID)
			if err != nil || path.IsAbs(text) {
				return err
			}
			for _, target := range spellings(path.Join(path.Dir(file.Path), text)) {
				links[target] = append(links[target], spellings(file.Path)...)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return links, nil
}

// namesOf returns the spellings of each path by which a checkout reaches a file.
func (s symlinks) namesOf(file string) (names []string, complete bool) {
	names = spellings(file)
	for i := 0; i < len(names); i++ {
		name := names[i]
		for target := name; ; target = path.Dir(target) {
			for _, link := range s[target] {
				// A link to a folder above itself would give names without end.
				if name == link || strings.HasPrefix(name, link+"/") {
					continue
				}
				rest := name
				if target != "." {
					rest = strings.TrimPrefix(name, target)
				}
				if other := path.Join(link, rest); !slices.Contains(names, other) {
					names = append(names, other)
				}
				if len(names) > maxNames {
					return names, false
				}
			}
			if target == path.Dir(target) {
				break
			}
		}
	}
	return names, true
}
