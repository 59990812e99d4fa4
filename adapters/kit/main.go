package kit

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/floor"
	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/internal/process"
	"github.com/interlock/interlock/internal/telemetry"
	"github.com/interlock/interlock/internal/version"
)

const checkTimeout = 2 * time.Minute

// Main runs the program interlock-SYSTEM.
func Main(adapter Adapter) {
	p := &program{adapter: adapter, name: "interlock-" + adapter.System}
	root := &cobra.Command{
		Use:           p.name + " --config FILE",
		Short:         "Serve the " + adapter.System + " adapter to an Interlock gate",
		Version:       version.String(),
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE:          p.serve,
	}
	check := &cobra.Command{Use: "check --config FILE", Short: "Test that each component can be read", Args: cobra.NoArgs, RunE: p.check}
	for _, command := range []*cobra.Command{root, check} {
		command.Flags().StringVar(&p.config, "config", "", "the adapter's file")
		cobra.CheckErr(command.MarkFlagRequired("config"))
	}
	root.Flags().StringVar(&p.listen, "listen", "", "host:port, instead of the file's listen")
	root.Flags().StringVar(&p.tls.CA, "ca-file", "", "instead of the file's tls.ca_file")
	root.Flags().StringVar(&p.tls.Cert, "cert-file", "", "instead of the file's tls.cert_file")
	root.Flags().StringVar(&p.tls.Key, "key-file", "", "instead of the file's tls.key_file")
	root.Flags().BoolVar(&p.supervised, "supervised", false, "end when standard input closes, as under interlock up")
	if check.Aliases = adapter.CheckAliases; adapter.Flags != nil {
		adapter.Flags(root.PersistentFlags())
	}
	root.AddCommand(append(adapter.Commands, check)...)
	if err := root.Execute(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", p.name, err)
		os.Exit(1)
	}
}

type program struct {
	adapter              Adapter
	name, config, listen string
	tls                  mtls.Files
	supervised           bool
}

func (p *program) open(writeFloor floor.Floor) (*Service, error) {
	config, err := adapterconfig.Load(p.config)
	if err != nil {
		return nil, err
	}
	return Open(p.adapter, config, writeFloor)
}

func (p *program) serve(command *cobra.Command, _ []string) error {
	ctx, stop := process.Start(command.Context())
	defer stop()
	writeFloor, err := floor.Resolve(os.Getenv(floor.Variable), false)
	if err != nil {
		return err
	}
	service, err := p.open(writeFloor)
	if err != nil {
		return err
	}
	defer service.Close() //nolint:errcheck // the process is ending
	config := service.config
	keys, err := service.keyring.Keys(mtls.Files{CA: cmp.Or(p.tls.CA, config.TLS.CA), Cert: cmp.Or(p.tls.Cert, config.TLS.Cert), Key: cmp.Or(p.tls.Key, config.TLS.Key)})
	if err != nil {
		return config.Source.At("tls").Errorf("%w", err)
	}
	listener, err := process.Listen(ctx, cmp.Or(p.listen, config.Listen, "127.0.0.1:7450"))
	if err != nil {
		return err
	}
	tracer, flush, err := telemetry.Start(ctx, p.name)
	if err != nil {
		return err
	}
	defer flush()
	if p.supervised {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			stop()
		}()
	}
	log := process.Logger(p.name)
	log.InfoContext(ctx, "serving", "address", listener.Addr().String(), "config", p.config, "floor_up", writeFloor.Up())
	return Serve(ctx, listener, service, keys, tracer, log)
}

func (p *program) check(command *cobra.Command, _ []string) error {
	ctx, cancel := context.WithTimeout(command.Context(), checkTimeout)
	defer cancel()
	service, err := p.open(floor.Floor{})
	if err != nil {
		return err
	}
	defer service.Close() //nolint:errcheck // the process is ending
	for _, c := range service.config.Components {
		found, err := service.Check(ctx, c.Name)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		if _, err := fmt.Fprintf(command.OutOrStdout(), "%s: %s\n", c.Name, found); err != nil {
			return err
		}
	}
	return nil
}
