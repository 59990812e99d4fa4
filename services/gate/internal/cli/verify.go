package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/process"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/show"
)

func (a *app) checkpointCommand() *cobra.Command {
	return a.logCommand("checkpoint", "Print the signed end of the chain, as a line to keep elsewhere", 0, func(ctx context.Context, log auditLog, _ []string) error {
		return a.sign(ctx, log, "")
	})
}

func (a *app) packCommand() *cobra.Command {
	return a.logCommand("pack ACTION", "Print an action's records and evidence, signed", 1, func(ctx context.Context, log auditLog, args []string) error {
		if args[0] == "" {
			return errors.New("name an action")
		}
		return a.sign(ctx, log, args[0])
	})
}

func (a *app) sign(ctx context.Context, log auditLog, actionID string) error {
	signed, err := log.sign(ctx, actionID)
	if err != nil {
		return err
	}
	return a.print.JSON(signed.GetCheckpoint(), actionID != "")
}

// verifyFlags name files. Those that say what to verify exclude each other.
type verifyFlags struct {
	archives, files, checkpoints []string
	pack, key                    string
}

func (a *app) verifyCommand() *cobra.Command {
	var f verifyFlags
	command := a.logCommand("verify", "Recompute the hash chain, and name the first place where it breaks", 0, func(ctx context.Context, log auditLog, _ []string) error {
		return a.verify(ctx, log, f)
	})
	withLog := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if f.pack == "" && f.files == nil || f.key == "" && (f.pack != "" || f.checkpoints != nil) {
			return withLog(command, args)
		}
		return a.verify(command.Context(), auditLog{}, f) // needs no gate
	}
	flags := command.Flags()
	flags.StringArrayVar(&f.checkpoints, "checkpoint", nil, "a file of checkpoints or packs that the log must agree with; repeatable")
	flags.StringArrayVar(&f.archives, "archive", nil, "an archive to verify before the log; repeat it, oldest first")
	flags.StringArrayVar(&f.files, "file", nil, "verify this export or archive instead of the log; repeat it, oldest first")
	flags.StringVar(&f.pack, "pack", "", "verify and show this evidence pack instead of the log")
	flags.StringVar(&f.key, "key", "", "the public key that signed them (default: the gate's own)")
	command.MarkFlagsMutuallyExclusive("archive", "file", "pack")
	command.MarkFlagsMutuallyExclusive("checkpoint", "pack")
	return command
}

func (a *app) verify(ctx context.Context, log auditLog, f verifyFlags) (err error) {
	ctx, stop := process.Start(ctx)
	defer stop()
	job := audit.Verification{Progress: show.Progress(a.stderr, "Verifying")}
	if job.Checkpoints, err = f.readSigned(ctx, log); err != nil {
		return err
	}
	if f.pack != "" {
		pack := job.Checkpoints[0]
		if len(job.Checkpoints) > 1 || pack.GetActionId() == "" {
			return fmt.Errorf("%s is not one evidence pack", f.pack)
		}
		return a.reply(pack, nil, func() { a.print.Pack(pack) })
	}
	if f.files == nil {
		job.Log = log.read
	}
	for _, path := range append(f.archives, f.files...) {
		job.Files = append(job.Files, audit.File(path))
	}
	verified, err := job.Run(ctx)
	return a.reply(verified.Head, err, func() { a.print.Verified(verified, len(job.Checkpoints)) })
}

func (f verifyFlags) readSigned(ctx context.Context, log auditLog) (all []*adminv1.Checkpoint, err error) {
	paths := f.checkpoints
	if f.pack != "" {
		paths = []string{f.pack}
	}
	var key audit.PublicKey
	if f.key != "" {
		key, err = audit.ReadPublicKey(f.key)
	} else if len(paths) > 0 {
		var signed *adminv1.SignCheckpointResponse
		signed, err = log.sign(ctx, "")
		key = signed.GetPublicKey()
	}
	for i := 0; err == nil && i < len(paths); i++ {
		var found []*adminv1.Checkpoint
		found, err = audit.ReadCheckpoints(paths[i], key)
		all = append(all, found...)
	}
	return all, err
}
