// Package cli is the interlock command. Each file holds one group of commands.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/internal/version"
	"github.com/interlock/interlock/services/gate/internal/show"
)

// app is what the commands share.
type app struct {
	stdin  io.Reader
	stdout *bufio.Writer
	stderr io.Writer
	print  show.Printer

	output string
	connection
}

// exitCode ends the program with no further message.
type exitCode int

func (e exitCode) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// Run runs one command and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: bufio.NewWriter(stdout), stderr: stderr, print: show.New(stdout)}
	a.print.Out = a.stdout
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if flushErr := a.stdout.Flush(); flushErr != nil {
		err = flushErr
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil {
		fmt.Fprintln(stderr, "interlock:", show.Lines(err.Error()))
		return 1
	}
	return 0
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "interlock",
		Short:         "Interlock stands between AI agents and the systems they work on",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if a.output != "text" && a.output != "json" {
				return fmt.Errorf("--output is %q; it must be text or json", a.output)
			}
			return nil
		},
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&a.output, "output", "o", "text", "text, or json for the API's own form")
	flags.StringVar(&a.address, "address", "", "the gate's URL (default $INTERLOCK_ADDRESS, or "+defaultAddress+")")
	flags.StringVar(&a.tokenFile, "token-file", "", "a file that holds your token (default: the token in $INTERLOCK_TOKEN, or the one from login)")
	flags.StringVar(&a.certFile, "client-cert-file", "", "an agent's client certificate, in place of a token")
	flags.StringVar(&a.keyFile, "client-key-file", "", "that certificate's key")
	flags.StringVar(&a.caFile, "gate-ca-file", "", "the CA of the gate's certificate (default $INTERLOCK_CA_FILE, or the system's)")
	cobra.CheckErr(root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)))

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	section("Run a gate", a.initCommand(), a.upCommand(), a.connectCommand(), a.serveCommand(), a.policyCommand(), a.storeCommand())
	section("Sign in", a.loginCommand(), a.logoutCommand(), a.consoleCommand())
	section("Use it", a.callCommand(), a.planCommand(), a.toolsCommand(), a.mcpCommand(), a.actionsCommand(), a.statusCommand())
	section("Stay in control", a.approvalsCommand(), a.sessionCommand(), a.incidentCommand(), a.stopCommand(), a.rearmCommand(), a.panicCommand(), a.unlockCommand())
	section("Govern it", a.auditCommand(), a.componentCommand(), a.principalCommand())
	return root
}

// group returns a command that only holds others. Unlike cobra's default, it
// fails on a misspelt one.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error { return c.Help() }}
	parent.AddCommand(commands...)
	return parent
}

// takes checks the number of arguments, and answers a wrong one with the usage line.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return errors.New("usage: " + command.UseLine())
		}
		return nil
	}
}

// reply prints a response as JSON or, by default, with forPeople.
func (a *app) reply(response proto.Message, err error, forPeople func()) error {
	switch {
	case err != nil:
		return err
	case a.output == "json":
		return a.print.JSON(response, true)
	}
	forPeople()
	return nil
}
