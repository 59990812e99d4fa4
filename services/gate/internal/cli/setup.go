package cli

import (
	"errors"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/install"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init DIR", Short: "Write a starter install, with a demo repository", Args: takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := install.Dir(args[0]).Init(command.Context()); err != nil {
				return err
			}
			a.print.Say("Wrote a starter install to %s. Start it with: %s up %s", args[0], shellWord(os.Args[0]), shellWord(args[0]))
			a.print.Say("")
			a.print.Say("Give an agent the token in tokens/agent and nothing else. The guarantees hold only while")
			a.print.Say("it can't read this folder, a person's token, or any credential of its own.")
			return nil
		},
	}
}

func (a *app) policyCommand() *cobra.Command {
	check := &cobra.Command{
		Use: "check DIR", Short: "Load a policy folder, or an install's, as the gate would", Args: takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			folder := policy.Folder{Path: args[0], MaxBytes: policy.DefaultMaxBytes}
			if settings, err := config.Load(install.Dir(args[0]).Path(config.FileName)); err == nil {
				folder = settings.PolicyFolder()
			} else if !errors.Is(err, os.ErrNotExist) {
				return err
			}
			_, bundle, err := folder.Load(command.Context())
			if err != nil {
				return err
			}
			checked := &adminv1.ActivePolicy{Revision: bundle.Revision}
			return a.reply(checked, nil, func() {
				a.print.Say("The policy is sound: revision %s; rule packages: %d; tests passed: %d.", bundle.Revision, bundle.Packages, bundle.Tests)
			})
		},
	}
	return group("policy", "Work on a policy, with no gate running", check)
}

var plainWord = regexp.MustCompile(`^[\w./:=@+-]+$`)

// shellWord quotes a word in a command that someone is invited to paste.
func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
