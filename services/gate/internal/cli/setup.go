package cli

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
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

func (a *app) connectCommand() *cobra.Command {
	var (
		dir, caFile string
		credential  adapterconfig.Credential
		readers     []string
	)
	git := &cobra.Command{
		Use: "git NAME PATH|URL", Short: "Add a Git repository, read-only", Args: takes(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			component := adapterconfig.Component{Name: args[0], Endpoint: args[1], CAFile: caFile}
			paths := []*string{&component.CAFile, &credential.File}
			remote := strings.Contains(component.Endpoint, ":")
			if !remote {
				paths = append(paths, &component.Endpoint)
			}
			if err := makeAbsolute(paths...); err != nil {
				return err
			}
			if credential != (adapterconfig.Credential{}) {
				component.Credentials.Read = &credential
			}
			found, err := install.Dir(dir).Connect(command.Context(), "git", component, readers)
			if err != nil {
				return err
			}
			a.print.Say("Connected %s", found)
			a.print.Say("%s may read it, and nobody may change it. A running gate takes it up within a second.", strings.Join(readers, ", "))
			if remote {
				a.print.Say("Its token needs only the right to read this one repository's contents.")
			}
			if credential.Env != "" {
				a.print.Say("`interlock up` needs %s in its environment.", credential.Env)
			}
			return nil
		},
	}
	git.Flags().StringVar(&dir, "dir", ".", "the install's folder")
	git.Flags().StringVar(&credential.Env, "credential-env", "", "the variable that holds a read-only token")
	git.Flags().StringVar(&credential.File, "credential-file", "", "the file that holds a read-only token")
	git.Flags().StringVar(&caFile, "ca-file", "", "the CA of the server's certificate")
	git.Flags().StringSliceVar(&readers, "for", []string{"agent:demo"}, "who may read it")
	git.MarkFlagsMutuallyExclusive("credential-env", "credential-file")
	return group("connect", "Add one of your own systems to an install, read-only", git)
}

func makeAbsolute(paths ...*string) (err error) {
	for _, path := range paths {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return err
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
