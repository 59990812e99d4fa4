package cli

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/interlock/interlock/internal/floor"
	"github.com/interlock/interlock/internal/process"
	"github.com/interlock/interlock/internal/telemetry"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/halt"
	"github.com/interlock/interlock/services/gate/internal/install"
	"github.com/interlock/interlock/services/gate/internal/server"
	"github.com/interlock/interlock/services/gate/internal/up"
)

// ports holds the flags that override where the gate listens.
type ports struct{ http, grpc string }

func (p *ports) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&p.http, "listen", "", "host:port for HTTP, instead of the file's listen; port 0 picks a free one")
	command.Flags().StringVar(&p.grpc, "grpc-listen", "", "host:port for gRPC, instead of the file's grpc_listen")
}

func (p *ports) override(c *config.Config) {
	c.Listen, c.GRPCListen = cmp.Or(p.http, c.Listen), cmp.Or(p.grpc, c.GRPCListen)
}

// panicSignals is called first of all, so that a signal during the boot is kept.
func panicSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	return signals
}

func (a *app) upCommand() *cobra.Command {
	var listen ports
	command := &cobra.Command{
		Use: "up DIR", Short: "Run the gate and its adapters on this machine", Args: takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := process.Start(command.Context())
			defer stop()
			panics := panicSignals()
			dir := install.Dir(args[0])
			settings, err := dir.Config()
			if err != nil {
				return err
			}
			listen.override(settings)
			return up.Run(ctx, up.Options{Dir: dir, Config: settings, Panics: panics, Log: process.Logger("up"), Ready: func(url string) { a.greet(dir, url) }})
		},
	}
	listen.addFlags(command)
	return command
}

func (a *app) greet(dir install.Dir, url string) {
	self := shellWord(os.Args[0])
	a.print.Say("Interlock is ready at %s. In another terminal, try:", url)
	a.print.Say("")
	a.print.Say(`  export INTERLOCK_ADDRESS=%s INTERLOCK_TOKEN="$(cat %s)"`, url, shellWord(dir.Path("tokens", "agent")))
	a.print.Say("  %s tools", self)
	a.print.Say(`  %s call demo git_read_file '{"path": "README.md"}'`, self)
	a.print.Say(`  %s call demo git_commit '{"branch": "fix", "message": "Say hello", "files": [{"path": "hello.txt", "content": "Hello\n"}]}'`, self)
	a.print.Say("  %s audit list --token-file %s", self, shellWord(dir.Path("tokens", "admin")))
	a.print.Say("")
	_ = a.stdout.Flush() // a closed terminal is no reason to stop serving
}

func (a *app) serveCommand() *cobra.Command {
	var (
		listen        ports
		file, profile string
		supervised    bool
	)
	command := &cobra.Command{
		Use: "serve", Short: "Run one gate replica", Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) (err error) {
			ctx, stop := process.Start(command.Context())
			defer stop()
			panics := panicSignals()
			settings, err := config.Load(file)
			if err != nil {
				return err
			}
			listen.override(settings)
			if profile != "" {
				finish, err := startProfile(profile)
				if err != nil {
					return err
				}
				defer finish()
			}
			tracer, flush, err := telemetry.Start(ctx, "interlock")
			if err != nil {
				return err
			}
			defer flush()
			log := process.Logger("gate")
			callLog, flushLog := process.CallLogger("gate")
			defer flushLog()
			gate, err := server.Boot(ctx, server.Options{Config: settings, Mode: os.Getenv(floor.Variable), Tracer: tracer, Log: log, CallLog: callLog})
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, gate.Close()) }()
			go func() {
				<-panics
				gate.Panic(ctx, "SIGUSR1")
			}()
			httpListener, httpErr := process.Listen(ctx, settings.Listen)
			grpcListener, grpcErr := process.Listen(ctx, settings.GRPCListen)
			if err := errors.Join(httpErr, grpcErr); err != nil {
				return err
			}
			if supervised {
				up.Follow(ctx, gate, a.stdin, command.OutOrStdout(), stop, log)
			}
			if err = gate.Serve(ctx, httpListener, grpcListener); errors.Is(err, halt.ErrPanicked) {
				log.ErrorContext(ctx, err.Error())
				return exitCode(up.PanicExitCode)
			}
			return err
		},
	}
	listen.addFlags(command)
	command.Flags().StringVar(&file, "config", config.FileName, "the gate's settings")
	command.Flags().StringVar(&profile, "cpu-profile", "", "write a profile of the whole run to this file, for go tool pprof")
	command.Flags().BoolVar(&supervised, "supervised", false, "take adapters from standard input, as under interlock up")
	cobra.CheckErr(command.Flags().MarkHidden("supervised"))
	return command
}

func startProfile(path string) (finish func(), _ error) {
	file, err := os.Create(path) //nolint:gosec // the operator names the file
	if err != nil {
		return nil, err
	}
	return func() {
		pprof.StopCPUProfile()
		_ = file.Close() // a profile is no reason to fail a shutdown
	}, pprof.StartCPUProfile(file)
}
