package git

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/git/internal/repository"
)

const demoReadme = `# Demo

A small repository to try Interlock on.
Agents read it and propose commits; the gate decides.
`

func createDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "create-demo PATH",
		Short: "Make a small bare repository to try Interlock on",
		Args:  cobra.ExactArgs(1),
		RunE:  func(command *cobra.Command, args []string) error { return createDemo(command.Context(), args[0]) },
	}
}

func createDemo(ctx context.Context, path string) error {
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o750); err != nil {
		return err
	}
	// Mkdir fails on a path that exists, so nothing is ever overwritten.
	for _, folder := range []string{".", "objects", "objects/info", "objects/pack", "refs", "refs/heads", "refs/tags"} {
		if err := os.Mkdir(filepath.Join(path, folder), 0o750); err != nil {
			return err
		}
	}
	for name, text := range map[string]string{"HEAD": "ref: refs/heads/main\n", "config": "[core]\n\trepositoryformatversion = 0\n\tbare = true\n"} {
		if err := os.WriteFile(filepath.Join(path, name), []byte(text), 0o640); err != nil { //nolint:gosec // readable by the group, like the folders
			return err
		}
	}
	readme := objects.Blob(demoReadme)
	tree, made, err := objects.Store{}.Rewrite(objects.ID{}, []objects.Change{{Path: "README.md", New: objects.Entry{Mode: objects.Regular, ID: readme.ID()}}})
	if err != nil {
		return err
	}
	commit := objects.NewCommit(tree, objects.ID{}, objects.Sign(defaultAuthor, time.Now()), "Add a README\n")
	return repository.NewLocal(path, nil).Update(ctx, "", repository.Update{Branch: "main", New: commit.ID(), Objects: append(made, readme, commit)})
}
