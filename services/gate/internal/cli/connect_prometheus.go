package cli

import "github.com/spf13/cobra"

func (a *app) connectPrometheusCommand() *cobra.Command {
	var n newComponent
	var alertmanager string
	command := &cobra.Command{
		Use: "prometheus NAME URL", Short: "Add a Prometheus and its Alertmanager, read-only", Args: takes(2, 2),
		RunE: func(command *cobra.Command, args []string) (err error) {
			n.Name, n.Endpoint = args[0], args[1]
			if alertmanager != "" {
				err = n.Options.Encode(map[string]any{"alertmanager": alertmanager})
			}
			if err == nil {
				err = a.connect(command, "prometheus", &n)
			}
			if err == nil {
				a.print.Say("These servers have no rights of their own. At a proxy, reading needs only GET below /api/v1/ and /api/v2/; keep agents from reaching them directly.")
			}
			return err
		},
	}
	command.Flags().StringVar(&alertmanager, "alertmanager", "", "Alertmanager's URL, for alerts and silences")
	return n.addFlags(command, "a bearer token, which both servers are sent")
}
