package kit_test

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/adapters/kit"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/mtls"
)

func TestAdapterRefusesAnyoneButTheGate(t *testing.T) {
	r := unreachable(t).start(t, adaptertest.FloorDown)
	// Each client trusts the adapter, so a refusal is the adapter's own.
	presenting := func(authority mtls.Authority, identity string) *tls.Config {
		files, err := authority.Issue(rand.Text(), identity)
		must(t, err)
		files.CA = r.Gate.CA
		keys, err := files.Load()
		must(t, err)
		return keys.ForGate("")
	}
	otherCA := mtls.Authority{Dir: t.TempDir()}
	must(t, otherCA.Create())
	anonymous := presenting(r.Authority, mtls.Gate)
	anonymous.GetClientCertificate = nil

	for name, c := range map[string]struct {
		transport credentials.TransportCredentials
		want      codes.Code
	}{
		"the gate":                 {credentials.NewTLS(presenting(r.Authority, mtls.Gate)), codes.OK},
		"no certificate":           {credentials.NewTLS(anonymous), codes.Unavailable},
		"another CA":               {credentials.NewTLS(presenting(otherCA, mtls.Gate)), codes.Unavailable},
		"an adapter's certificate": {credentials.NewTLS(presenting(r.Authority, mtls.Adapter("git"))), codes.Unavailable},
		"plain text":               {insecure.NewCredentials(), codes.Unavailable},
	} {
		connection, err := grpc.NewClient(r.Address, grpc.WithTransportCredentials(c.transport))
		must(t, err)
		if _, err := adapterv1.NewAdapterServiceClient(connection).Describe(t.Context(), &adapterv1.DescribeRequest{}); status.Code(err) != c.want {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		must(t, connection.Close())
	}
}

// keepsConnection returns a check, to be deferred, that the same TCP connection still answers.
func (r running) keepsConnection(t *testing.T) func() {
	localAddress := func() string {
		var used peer.Peer
		_, err := r.Client.Describe(t.Context(), &adapterv1.DescribeRequest{}, grpc.Peer(&used))
		must(t, err)
		return used.LocalAddr.String()
	}
	before := localAddress()
	return func() {
		if after := localAddress(); after != before {
			t.Errorf("the connection from %s was replaced by one from %s", before, after)
		}
	}
}

func TestPanickingToolLeavesTheConnectionAlive(t *testing.T) {
	r := fake(func(_ context.Context, call kit.Call) (any, error) { panic(call.Credential) }).start(t, adaptertest.FloorUp)
	defer r.keepsConnection(t)()
	_, err := r.Client.Read(t.Context(), &adapterv1.ReadRequest{Call: r.readCall()})
	if status.Code(err) != codes.Internal || strings.Contains(err.Error(), readSecret) {
		t.Errorf("got %v", err)
	}
}

func TestResultOf100MBLeavesTheConnectionAlive(t *testing.T) {
	r := returning(strings.Repeat("a", 100e6), nil).start(t, adaptertest.FloorDown)
	defer r.keepsConnection(t)()
	if read := r.Read(r.readCall()); !strings.Contains(read.GetFailure().GetMessage(), "over the cap") || read.GetResultJson() != "" {
		t.Errorf("Read gives %.200v", read)
	}
	if applied := r.Apply(r.changeCall(), ""); applied.GetStatus() != adapterv1.ApplyStatus_APPLY_STATUS_APPLIED || applied.GetResultJson() != "" {
		t.Errorf("Apply gives %.200v", applied)
	}
}

func TestOutputThatIsNotUTF8LeavesTheConnectionAlive(t *testing.T) {
	for _, output := range everyOutput("a\xffb") {
		r := output.fake.start(t, adaptertest.FloorDown)
		check := r.keepsConnection(t)
		if got := output.sent(r); strings.Count(got, "a\ufffdb") != output.copies {
			t.Errorf("%s: got %q", output.name, got)
		}
		check()
	}
}
