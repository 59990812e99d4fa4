package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/interlock/interlock/internal/process"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/install"
	"github.com/interlock/interlock/services/gate/internal/server"
	"github.com/interlock/interlock/services/gate/internal/show"
	"github.com/interlock/interlock/services/gate/internal/store"
)

var errNoDatabase = errors.New("set " + config.DatabaseVariable + " to the PostgreSQL database's URL")

func (a *app) storeCommand() *cobra.Command {
	return group("store", "Prepare, move and back up the gate's state", a.migrateCommand(), a.copyCommand(), a.backupCommand())
}

func (a *app) logger() *slog.Logger { return slog.New(slog.NewTextHandler(a.stderr, nil)) }

func (a *app) open(ctx context.Context, options store.Options, do func(*store.Store) error) error {
	options.Log = a.logger()
	s, err := store.Open(ctx, options)
	if err != nil {
		return err
	}
	return errors.Join(do(s), s.Close())
}

// withStore runs do on an install's store, with no gate in between.
func (a *app) withStore(ctx context.Context, dir string, do func(*store.Store) error) error {
	settings, err := install.Dir(dir).Config()
	if err != nil {
		return err
	}
	s, err := server.OpenStore(ctx, settings, true, a.logger())
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%w; the gate makes it when it first starts", err)
	} else if err != nil {
		return err
	}
	return errors.Join(do(s), s.Close())
}

func addDirFlag(command *cobra.Command, dir *string) {
	command.Flags().StringVar(dir, "dir", "", "the folder with the gate's interlock.yaml")
	cobra.CheckErr(command.MarkFlagRequired("dir"))
}

func (a *app) migrateCommand() *cobra.Command {
	var role string
	command := &cobra.Command{
		Use: "migrate", Short: "Create or upgrade the tables in $" + config.DatabaseVariable, Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			url := os.Getenv(config.DatabaseVariable)
			if url == "" {
				return errNoDatabase
			}
			return a.open(command.Context(), store.Options{URL: url}, func(s *store.Store) error {
				if a.print.Say("The tables are up to date."); role == "" {
					return nil
				}
				if err := s.Grant(command.Context(), role); err != nil {
					return err
				}
				a.print.Say("The role %s can run a gate. It can't update or delete the log.", role)
				return nil
			})
		},
	}
	command.Flags().StringVar(&role, "grant", "", "give this database role the least rights that a gate needs")
	return command
}

func (a *app) copyCommand() *cobra.Command {
	var dir, from string
	command := &cobra.Command{
		Use: "copy --dir DIR", Short: "Move a SQLite install into the empty database at $" + config.DatabaseVariable, Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := process.Start(command.Context())
			defer stop()
			settings, err := install.Dir(dir).Config()
			if err != nil {
				return err
			} else if settings.Store.URL == "" {
				return errNoDatabase
			}
			if from == "" {
				from = settings.Store.Path
			}
			return a.open(ctx, store.Options{Path: from, MustExist: true, Alone: true}, func(source *store.Store) error {
				if err := a.copyStore(ctx, source, store.Options{URL: settings.Store.URL}, "store.copy"); err != nil {
					return err
				}
				a.print.Say("Start the gate with %s set. %s is left as it was.", config.DatabaseVariable, from)
				return server.MarkMoved(settings)
			})
		},
	}
	addDirFlag(command, &dir)
	command.Flags().StringVar(&from, "from", "", "restore this backup, instead of the install's own SQLite file")
	return command
}

func (a *app) backupCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use: "backup FILE --dir DIR", Short: "Write the whole store to a new SQLite file, while the gate serves", Args: takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := process.Start(command.Context())
			defer stop()
			if _, err := os.Lstat(args[0]); err == nil {
				return fmt.Errorf("%s exists; a backup never replaces a file", args[0])
			}
			// Only a whole, verified backup gets the name.
			drafts, err := os.MkdirTemp(filepath.Dir(args[0]), ".backup-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(drafts) //nolint:errcheck // a temporary folder
			draft := filepath.Join(drafts, "draft")
			if err := a.withStore(ctx, dir, func(source *store.Store) error {
				return a.copyStore(ctx, source, store.Options{Path: draft}, "store.backup")
			}); err != nil {
				return err
			}
			return os.Rename(draft, args[0])
		},
	}
	addDirFlag(command, &dir)
	return command
}

// copyStore ends the copy's log with a record of the copying, so that a restore shows.
func (a *app) copyStore(ctx context.Context, source *store.Store, to store.Options, kind string) error {
	return a.open(ctx, to, func(copied *store.Store) error {
		if err := source.CopyTo(ctx, copied, show.Progress(a.stderr, "Copying")); err != nil {
			return err
		}
		verified, err := audit.Verification{Log: copied.ListAudit, Progress: show.Progress(a.stderr, "Verifying")}.Run(ctx)
		head := verified.Head
		if err != nil {
			return err
		}
		a.print.Say("Copied %d records, with the ledger and the control state. The chain verifies, and ends in %s.", head.GetSeq(), head.GetHash())
		return copied.Record(ctx, audit.Event(kind, localAccount(), audit.Fields{"records": head.GetSeq()}))
	})
}
