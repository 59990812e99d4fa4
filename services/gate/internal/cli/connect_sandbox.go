package cli

import (
	"github.com/spf13/cobra"
)

func (a *app) connectSandboxCommand() *cobra.Command {
	var n newComponent
	var options struct {
		Image     string `yaml:"image"`
		AllowFile string `yaml:"allow_file,omitempty"`
	}
	command := &cobra.Command{
		Use: "sandbox NAME FOLDER --image IMAGE", Short: "Add a project folder for commands to run in, with none allowed yet", Args: takes(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			n.Name, n.Endpoint = args[0], args[1]
			if err := makeAbsolute(&n.Endpoint, &options.AllowFile); err != nil {
				return err
			}
			if err := n.Options.Encode(options); err != nil {
				return err
			}
			if err := a.connect(command, "sandbox", &n); err != nil {
				return err
			}
			a.print.Say("To let commands run, edit the policy's data.yaml: add mutate to the zone %s, sandbox_run to the role %[1]s-reader,", n.Name)
			a.print.Say("the zone to an approver's role, and `sandbox_run: {approval: required}` to mutations.")
			return nil
		},
	}
	command.Flags().StringVar(&options.Image, "image", "", "an image that Podman has already")
	command.Flags().StringVar(&options.AllowFile, "allow-file", "", "a KDL file of further mounts, and of paths to deny")
	return n.addInstallFlags(command)
}
