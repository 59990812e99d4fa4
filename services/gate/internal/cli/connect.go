package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/services/gate/internal/install"
)

// newComponent holds the flags that every system's connect has.
type newComponent struct {
	adapterconfig.Component
	dir        string
	credential adapterconfig.Credential
	readers    []string
	// namespaces are those that the readers get. Left out: all.
	namespaces []string
}

func (n *newComponent) addFlags(command *cobra.Command, credential string) *cobra.Command {
	flags := command.Flags()
	flags.StringVar(&n.credential.Env, "credential-env", "", "the variable that holds "+credential)
	flags.StringVar(&n.credential.File, "credential-file", "", "the file that holds "+credential)
	flags.StringVar(&n.CAFile, "ca-file", "", "the CA of the server's certificate")
	command.MarkFlagsMutuallyExclusive("credential-env", "credential-file")
	return n.addInstallFlags(command)
}

func (n *newComponent) addInstallFlags(command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&n.dir, "dir", ".", "the install's folder")
	command.Flags().StringSliceVar(&n.readers, "for", []string{"agent:demo"}, "who may read it")
	return command
}

func (n *newComponent) hasCredential() bool { return n.credential.Env != "" || n.credential.File != "" }

func (a *app) connect(command *cobra.Command, system string, n *newComponent) error {
	if err := makeAbsolute(&n.CAFile, &n.credential.File); err != nil {
		return err
	}
	if n.hasCredential() {
		n.Credentials.Read = &n.credential
	}
	found, err := install.Dir(n.dir).Connect(command.Context(), system, n.Component, install.Readers{Subjects: n.readers, Namespaces: n.namespaces})
	if err != nil {
		return err
	}
	a.print.Say("Connected %s", found)
	a.print.Say("%s may read it, and nobody may change it. A running gate takes it up within a second.", strings.Join(n.readers, ", "))
	if n.credential.Env != "" {
		a.print.Say("`interlock up` needs %s in its environment.", n.credential.Env)
	}
	return nil
}

func makeAbsolute(paths ...*string) (err error) {
	for _, path := range paths {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return err
}

func (a *app) connectCommand() *cobra.Command {
	return group("connect", "Add one of your own systems to an install, read-only",
		a.connectGitCommand(), a.connectPostgresCommand(), a.connectKubernetesCommand(), a.connectPrometheusCommand(), a.connectHTTPCommand(), a.connectSandboxCommand())
}

func (a *app) connectGitCommand() *cobra.Command {
	var n newComponent
	return n.addFlags(&cobra.Command{
		Use: "git NAME PATH|URL", Short: "Add a Git repository, read-only", Args: takes(2, 2),
		RunE: func(command *cobra.Command, args []string) (err error) {
			n.Name, n.Endpoint = args[0], args[1]
			remote := strings.Contains(n.Endpoint, ":")
			if !remote {
				err = makeAbsolute(&n.Endpoint)
			}
			if err == nil {
				err = a.connect(command, "git", &n)
			}
			if err == nil && remote {
				a.print.Say("Its token needs only the right to read this one repository's contents.")
			}
			return err
		},
	}, "a read-only token")
}

func (a *app) connectPostgresCommand() *cobra.Command {
	var n newComponent
	var masks []string
	command := &cobra.Command{
		Use: "postgres NAME URL", Short: "Add a PostgreSQL database, read-only", Args: takes(2, 2),
		RunE: func(command *cobra.Command, args []string) (err error) {
			endpoint, err := url.Parse(args[1])
			if n.Name = args[0]; err != nil { // which would quote the password
				return errors.New("the URL must be postgres://HOST:PORT/DATABASE")
			}
			defer a.sayReaderRole(strings.TrimPrefix(endpoint.Path, "/"))
			user := endpoint.User
			endpoint.User = nil
			n.Endpoint = endpoint.String()
			if masks != nil {
				err = n.Options.Encode(map[string]any{"masked_columns": masks})
			}
			switch {
			case err != nil:
				return err
			case n.hasCredential() == (user != nil):
				return errors.New("give one credential: USER:PASSWORD@ in the URL, --credential-file or --credential-env")
			case user == nil:
				return a.connect(command, "postgres", &n)
			}
			password, _ := user.Password()
			if n.credential.File, err = install.Dir(n.dir).KeepCredential(n.Name, user.Username()+":"+password); err != nil {
				return err
			}
			if err := a.connect(command, "postgres", &n); err != nil {
				return errors.Join(err, os.Remove(n.credential.File))
			}
			a.print.Say("Its credential is kept in %s.", n.credential.File)
			return nil
		},
	}
	command.Flags().StringSliceVar(&masks, "mask", nil, "columns to hide, as SCHEMA.TABLE.COLUMN")
	return n.addFlags(command, "USER:PASSWORD")
}

func (a *app) sayReaderRole(database string) {
	a.print.Say("")
	a.print.Say("A role with no more rights than it needs, for the schema public:")
	for _, statement := range []string{
		"CREATE ROLE interlock_read LOGIN PASSWORD 'CHOOSE-ONE';",
		fmt.Sprintf(`GRANT CONNECT ON DATABASE "%s" TO interlock_read;`, strings.ReplaceAll(database, `"`, `""`)),
		"GRANT USAGE ON SCHEMA public TO interlock_read;",
		"GRANT SELECT ON ALL TABLES IN SCHEMA public TO interlock_read;",
		"GRANT pg_read_all_stats TO interlock_read; -- only for postgres_activity",
	} {
		a.print.Say("  %s", statement)
	}
}
