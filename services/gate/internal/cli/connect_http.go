package cli

import (
	"errors"
	"net/http"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) connectHTTPCommand() *cobra.Command {
	type route struct {
		Method string   `yaml:"method"`
		Path   string   `yaml:"path"`
		Query  []string `yaml:"query,omitempty,flow"`
	}
	var n newComponent
	var gets []string
	var options struct {
		Addresses []string `yaml:"allow_addresses,omitempty,flow"`
		Header    string   `yaml:"credential_header,omitempty"`
		Scheme    string   `yaml:"credential_scheme,omitempty"`
		Check     string   `yaml:"check,omitempty"`
		Routes    []route  `yaml:"routes"`
	}
	command := &cobra.Command{
		Use: "http NAME URL --get PATTERN...", Short: "Add an HTTP API, read-only", Args: takes(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			if n.Name, n.Endpoint = args[0], args[1]; len(gets) == 0 {
				return errors.New("name at least one route to read, such as --get '/issues/{number}'")
			}
			for _, get := range gets {
				path, query, _ := strings.Cut(get, "?")
				options.Routes = append(options.Routes, route{http.MethodGet, path, strings.FieldsFunc(query, func(r rune) bool { return r == '&' })})
			}
			if err := n.Options.Encode(options); err != nil {
				return err
			}
			if err := a.connect(command, "http", &n); err != nil {
				return err
			}
			a.print.Say("Its token needs only the right to read these routes. Declare more in adapters/%s.yaml.", n.Name)
			return nil
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&gets, "get", nil, "a route to read, with the query parameters that it takes: '/issues/{number}' or '/issues?state&page'")
	flags.StringSliceVar(&options.Addresses, "allow-address", nil, "a private, loopback or link-local address or range that the API may be at")
	flags.StringVar(&options.Header, "credential-header", "", "the header that carries the token (default Authorization)")
	flags.StringVar(&options.Scheme, "credential-scheme", "", "the word before the token, such as Basic (default Bearer, in Authorization)")
	flags.StringVar(&options.Check, "check", "", "a path on one of the routes, to test with")
	return n.addFlags(command, "a read-only token")
}
