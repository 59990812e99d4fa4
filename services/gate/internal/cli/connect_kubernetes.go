package cli

import (
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"text/template"

	"github.com/spf13/cobra"
)

//go:embed rbac.yaml.tmpl
var rbacTemplate string

var namespaceName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

func (a *app) connectKubernetesCommand() *cobra.Command {
	var n newComponent
	var writes bool
	command := &cobra.Command{
		Use: "kubernetes NAME URL", Short: "Add a Kubernetes cluster, read-only", Args: takes(2, 2),
		Long: "Add a Kubernetes cluster, read-only.\n\nWith no credential, it prints the RBAC for kubectl apply, and changes nothing.",
		RunE: func(command *cobra.Command, args []string) error {
			n.Name, n.Endpoint = args[0], args[1]
			for _, name := range n.namespaces {
				if !namespaceName.MatchString(name) {
					return fmt.Errorf("--namespace: %q is not a namespace's name; leave the flag out for all", name)
				}
			}
			if !n.hasCredential() {
				return template.Must(template.New("").Parse(rbacTemplate)).Execute(a.print.Out, map[string]any{"Namespaces": n.namespaces, "Writes": writes})
			}
			if writes {
				return errors.New("--writes goes with no credential, to print the RBAC; connect itself grants only reads")
			}
			if len(n.namespaces) > 0 {
				if err := n.Options.Encode(map[string]any{"default_namespace": n.namespaces[0]}); err != nil {
					return err
				}
			}
			err := a.connect(command, "kubernetes", &n)
			a.print.Say("The same command with no credential prints the RBAC for an account with no more rights than it needs.")
			return err
		},
	}
	command.Flags().StringSliceVar(&n.namespaces, "namespace", nil, "only these namespaces; the first is the default")
	command.Flags().BoolVar(&writes, "writes", false, "also print the RBAC for the account that makes changes")
	return n.addFlags(command, "a service account's token")
}
