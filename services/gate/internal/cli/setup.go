package cli

import (
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/interlock/interlock/services/gate/internal/install"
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

var plainWord = regexp.MustCompile(`^[\w./:=@+-]+$`)

// shellWord quotes a word in a command that someone is invited to paste.
func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
