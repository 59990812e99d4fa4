package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/services/gate/client"
)

const defaultAddress = "http://127.0.0.1:7400"

// connection holds the flags that say how to reach the gate.
type connection struct {
	address, tokenFile, caFile string
	certFile, keyFile          string
	// forAgent keeps a person's saved sign-in from being used.
	forAgent bool
}

func (c connection) gateAddress() string {
	return strings.TrimSpace(cmp.Or(c.address, os.Getenv("INTERLOCK_ADDRESS"), defaultAddress))
}

func (c connection) options() (o client.Options, err error) {
	o.Address = c.gateAddress()
	o.RetryFor = time.Second // a person would rather hear soon
	o.Token = os.Getenv("INTERLOCK_TOKEN")
	if c.tokenFile != "" {
		text, err := os.ReadFile(c.tokenFile)
		if err != nil {
			return o, err
		}
		o.Token = withoutBOM(text)
	}
	if c.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(c.certFile, cmp.Or(c.keyFile, c.certFile))
		if err != nil {
			return o, err
		}
		o.Certificate = &certificate
	} else if o.Token == "" && c.tokenFile == "" && !c.forAgent {
		if o.Token, err = c.savedLogin(); err != nil {
			return o, err
		}
	}
	switch o.Token = strings.TrimSpace(o.Token); {
	case o.Token == "" && o.Certificate == nil:
		return o, errors.New("there is no token: set INTERLOCK_TOKEN, or give --token-file; a person can also run interlock login")
	case strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return o, errors.New("the token must be one word of ASCII text")
	}
	o.Roots, err = c.roots()
	return o, err
}

// roots is nil for the system's.
func (c connection) roots() (*x509.CertPool, error) {
	if file := cmp.Or(c.caFile, os.Getenv("INTERLOCK_CA_FILE")); file != "" {
		return mtls.LoadRoots(file)
	}
	return nil, nil
}

func withoutBOM(text []byte) string { return strings.TrimPrefix(string(text), "\ufeff") }

// withClient runs do against the gate, and puts an RPC's error into plain words.
func (c connection) withClient(do func(*client.Client) error) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	gate, err := client.New(options)
	if err != nil {
		return err
	}
	defer gate.Close() //nolint:errcheck // every call has ended
	err = do(gate)
	switch s, fromRPC := status.FromError(err); {
	case err == nil || !fromRPC:
		return err
	case s.Code() == codes.Unavailable:
		return fmt.Errorf("the gate at %s is unavailable: %s", options.Address, s.Message())
	case s.Code() == codes.Unauthenticated:
		return errors.New("unauthenticated: " + s.Message())
	case s.Code() == codes.PermissionDenied:
		return errors.New("permission denied: " + s.Message())
	default:
		return errors.New(s.Message())
	}
}

// remote makes a command that talks to the gate.
func (a *app) remote(use, short string, args cobra.PositionalArgs, run func(context.Context, *client.Client, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: args, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			return a.withClient(func(gate *client.Client) error { return run(command.Context(), gate, args) })
		},
	}
}
