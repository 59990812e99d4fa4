package harness

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/services/gate/client"
)

// Gate is a running `interlock up` or `interlock serve`.
type Gate struct {
	*Process
	// URL is the HTTP port, and GRPC the gRPC port's host:port.
	URL, GRPC              string
	Agent, Approver, Admin Caller

	install *Install
}

func (in *Install) gate(p *Process, url, grpc string) *Gate {
	g := &Gate{Process: p, URL: url, GRPC: grpc, install: in}
	g.Agent, g.Approver, g.Admin = g.As(in.Read("tokens/agent")), g.As(in.Read("tokens/approver")), g.As(in.Read("tokens/admin"))
	return g
}

// As returns the caller who holds a token.
func (g *Gate) As(token string) Caller { return Caller{g, strings.TrimSpace(token)} }

// Status is what `interlock status` tells the admin.
func (g *Gate) Status() *adminv1.StatusResponse {
	g.t.Helper()
	status := &adminv1.StatusResponse{}
	g.Admin.Run("status", "-o", "json").Want(0).Decode(status)
	return status
}

// AwaitPolicy returns once the policy folder, as it is now, is in force.
func (g *Gate) AwaitPolicy() {
	g.t.Helper()
	revision := Revision(g.t, g.install.Dir)
	Await(g.t, "revision "+revision, func() bool { return g.Status().GetPolicyRevision() == revision })
}

// Revision is that of a policy folder, an install or a bundle.
func Revision(t testing.TB, path string) string {
	t.Helper()
	var checked struct{ Revision string }
	Must(t, json.Unmarshal([]byte(Interlock(t, "policy", "check", path, "-o", "json").Text()), &checked))
	return checked.Revision
}

// Caller is someone with a token for a gate.
type Caller struct {
	gate  *Gate
	Token string
}

// Command is the CLI, set up for this caller.
func (c Caller) Command(args ...string) *exec.Cmd {
	env := []string{"INTERLOCK_ADDRESS=" + c.gate.URL, "INTERLOCK_TOKEN=" + c.Token, "INTERLOCK_CA_FILE=" + c.gate.install.CAFile}
	return Command(env, Bin("interlock"), args...)
}

// Run runs the CLI.
func (c Caller) Run(args ...string) Result {
	c.gate.t.Helper()
	return Run(c.gate.t, c.Command(args...))
}

// Call proposes through the CLI, and returns the answer whatever its outcome.
func (c Caller) Call(component, tool, args string, flags ...string) *gatev1.ProposeResponse {
	c.gate.t.Helper()
	answer := &gatev1.ProposeResponse{}
	c.Run(append([]string{"call", component, tool, args, "-o", "json"}, flags...)...).Decode(answer)
	return answer
}

// SDK returns a Go client on the gRPC port.
func (c Caller) SDK() *client.Client {
	t := c.gate.t
	t.Helper()
	options := client.Options{Address: c.gate.GRPC, Token: c.Token}
	var err error
	if file := c.gate.install.CAFile; file != "" {
		options.Roots, err = mtls.LoadRoots(file)
		Must(t, err)
	}
	sdk, err := client.New(options)
	Must(t, err)
	t.Cleanup(func() { Must(t, sdk.Close()) })
	return sdk
}
