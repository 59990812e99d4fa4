package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/config"
)

func (a *app) callCommand() *cobra.Command {
	var (
		request      = &gatev1.ProposeRequest{}
		irreversible bool
		wait         time.Duration
	)
	command := a.remote("call COMPONENT TOOL [JSON|@FILE|-]", "Propose a call", takes(2, 3), func(ctx context.Context, gate *client.Client, args []string) (err error) {
		request.Component, request.Tool = args[0], args[1]
		if len(args) == 3 {
			if request.ArgsJson, err = a.readArguments(args[2]); err != nil {
				return err
			}
		}
		if irreversible {
			step := &gatev1.IntentStep{Component: args[0], Tool: args[1], Irreversible: true}
			request.Intent = &gatev1.Intent{Goal: cmp.Or(request.GetReason(), args[1]+" on "+args[0]), Steps: []*gatev1.IntentStep{step}}
		}
		return a.await(ctx, gate, wait)(gate.Propose(ctx, request))
	})
	command.ValidArgsFunction = a.completeCall
	proposalFlags{&request.IdempotencyKey, &request.Reason, &request.DryRun, &request.RunWhenApproved, &irreversible}.add(command)
	return answering(command, &wait)
}

// proposalFlags are the options that a call and an undo share.
type proposalFlags struct {
	key, reason                           *string
	dryRun, runWhenApproved, irreversible *bool
}

func (f proposalFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(f.key, "key", "", "an idempotency key: a repeat with it returns the same action")
	flags.StringVar(f.reason, "reason", "", "why, for approvers and the log")
	flags.BoolVar(f.dryRun, "dry-run", false, "judge and preview, but change nothing")
	flags.BoolVar(f.runWhenApproved, "run-when-approved", false, "let the gate run it as soon as it is approved")
	flags.BoolVar(f.irreversible, "irreversible", false, "state that you mean a change that can't be taken back")
}

func (a *app) readArguments(argument string) (string, error) {
	source := io.Reader(strings.NewReader(argument))
	if argument == "-" {
		source = a.stdin
	} else if path, ok := strings.CutPrefix(argument, "@"); ok {
		file, err := os.Open(path) //nolint:gosec // the user names the file
		if err != nil {
			return "", err
		}
		defer file.Close() //nolint:errcheck // only read
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(source, config.MostArgumentBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(text) > config.MostArgumentBytes:
		return "", fmt.Errorf("the arguments are over %d bytes, which is past the limit of any gate", config.MostArgumentBytes)
	case !utf8.Valid(text):
		return "", errors.New("the arguments are not UTF-8 text")
	}
	return withoutBOM(text), nil
}

// completeCall offers the components, and then the tools, that the caller can use.
func (a *app) completeCall(command *cobra.Command, args []string, _ string) (words []string, _ cobra.ShellCompDirective) {
	_ = a.withClient(func(gate *client.Client) error { // with no gate there is nothing to offer
		listed, err := gate.Gate.ListTools(command.Context(), &gatev1.ListToolsRequest{})
		for _, t := range listed.GetTools() {
			if len(args) == 0 {
				words = append(words, t.GetComponents()...)
			} else if len(args) == 1 && slices.Contains(t.GetComponents(), args[0]) {
				words = append(words, t.GetName())
			}
		}
		return err
	})
	slices.Sort(words)
	return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) toolsCommand() *cobra.Command {
	return a.remote("tools [TOOL]", "List the tools that you can use, or show one's arguments", takes(0, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		listed, err := gate.Gate.ListTools(ctx, &gatev1.ListToolsRequest{})
		if err != nil || len(args) == 0 {
			return a.reply(listed, err, func() { a.print.Tools(listed.GetTools()) })
		}
		for _, t := range listed.GetTools() {
			if t.GetName() == args[0] {
				return a.reply(t, nil, func() { a.print.Tool(t) })
			}
		}
		return fmt.Errorf("you have no tool %s", args[0])
	})
}

func (a *app) statusCommand() *cobra.Command {
	return a.remote("status", "Show the write floor, the policy and the components", takes(0, 0), func(ctx context.Context, gate *client.Client, _ []string) error {
		status, err := gate.Admin.Status(ctx, &adminv1.StatusRequest{})
		return a.reply(status, err, func() { a.print.Status(status) })
	})
}
