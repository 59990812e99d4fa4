package kit_test

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/interlock/interlock/adapters/kit"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/floor"
	"github.com/interlock/interlock/internal/testbed"
)

const dynamicPair = "{read: {vault: database/creds/read}, write: {vault: database/creds/write}}"

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// vaulted is a real Vault, and a folder from which an adapter can sign in to it.
type vaulted struct {
	*testbed.Vault
	folder
	t *testing.T
	// section is the top of the adapter's file.
	section, secretID, database string
}

func newVaulted(t *testing.T, tokenTTL, tokenMaxTTL string) *vaulted {
	v := &vaulted{Vault: testbed.NewVault(t), folder: newFolder(t), t: t}
	var roleID string
	roleID, v.secretID = v.AppRole(tokenTTL, tokenMaxTTL)
	v.write(t, "secret-id", v.secretID)
	v.signInBy(fmt.Sprintf("approle: {role_id: %s, secret_id: {file: secret-id}}", roleID))
	return v
}

func (v *vaulted) signInBy(method string) {
	v.section = fmt.Sprintf("vault:\n  address: %s\n  %s\n", v.Address, method)
}

func (v *vaulted) withDatabase(ttl, maxTTL string) *vaulted {
	v.database = testbed.PostgresURL(v.t)
	v.Database(v.database, ttl, maxTTL)
	return v
}

func (v *vaulted) withKV(secrets map[string]testbed.Object) *vaulted {
	v.Write("sys/mounts/secret", testbed.Object{"type": "kv-v2"})
	for name, data := range secrets {
		v.Write("secret/data/"+name, testbed.Object{"data": data})
	}
	return v
}

// leases counts what Vault has issued and not yet revoked.
func (v *vaulted) leases() int {
	return len(v.List("sys/leases/lookup/database/creds/read")) + len(v.List("sys/leases/lookup/database/creds/write"))
}

// tokens leaves out the root token.
func (v *vaulted) tokens() int { return len(v.List("auth/token/accessors")) - 1 }

// signsIn tries a credential on the real database.
func (v *vaulted) signsIn(credential string) error {
	address, _ := url.Parse(v.database)
	user, password, _ := strings.Cut(credential, ":")
	address.User = url.UserPassword(user, password)
	conn, err := pgx.Connect(context.Background(), address.String())
	if err != nil {
		return err
	}
	return conn.Close(context.Background())
}

func (v *vaulted) open(adapter kit.Adapter, credentials, mode string) opened {
	return v.folder.open(v.t, adapter, v.section, credentials, mode)
}

func (d folder) configure(t *testing.T, section, credentials string) string {
	d.write(t, "adapter.yaml", section+strings.Replace(adapterFile, "{read: {file: read}, write: {file: write}}", credentials, 1))
	return d.path("adapter.yaml")
}

// opened is a service with no transport, which a test may close early.
type opened struct {
	*kit.Service
	t *testing.T
}

func (d folder) open(t *testing.T, adapter kit.Adapter, section, credentials, mode string) opened {
	t.Helper()
	config, err := adapterconfig.Load(d.configure(t, section, credentials))
	must(t, err)
	writeFloor, err := floor.Resolve(mode, false)
	must(t, err)
	service, err := kit.Open(adapter, config, writeFloor)
	must(t, err)
	t.Cleanup(func() { must(t, service.Close()) })
	return opened{service, t}
}

func (o opened) read() *adapterv1.ReadResponse {
	response, _ := o.Read(o.t.Context(), &adapterv1.ReadRequest{Call: &adapterv1.Call{Component: "demo", Tool: "git_log", ArgsJson: "{}"}})
	return response
}

func (o opened) preview() *adapterv1.Failure {
	call := &adapterv1.Call{Component: "demo", Tool: "git_delete_branch", ArgsJson: `{"branch":"b"}`, Scope: []string{"*"}}
	response, _ := o.Preview(o.t.Context(), &adapterv1.PreviewRequest{Call: call})
	return response.GetFailure()
}

func (o opened) leases() []*adapterv1.Lease {
	described, _ := o.Describe(o.t.Context(), nil)
	return described.GetComponents()[0].GetLeases()
}

// credential returns what a call to [spelling] was given, or "" if it got none.
func (o opened) credential() string {
	return strings.NewReplacer(" ", "", `"`, "").Replace(o.read().GetResultJson())
}

func (o opened) wantUnavailable(reason string) {
	o.t.Helper()
	failure := o.read().GetFailure()
	if failure.GetKind() != adapterv1.FailureKind_FAILURE_KIND_CREDENTIAL_UNAVAILABLE || !strings.Contains(failure.GetMessage(), reason) {
		o.t.Errorf("got %v, want %s", failure, reason)
	}
}

// spelling answers with its credential, spaced out so that it isn't redacted.
func spelling(_ context.Context, call kit.Call) (any, error) {
	return strings.Join(strings.Split(call.Credential, ""), " "), nil
}

func (f fake) retiring(retire func(string), disconnect func() error) kit.Adapter {
	return kit.Adapter{System: "git", Open: func(c kit.Component) (*kit.Connection, error) {
		connection, err := f.adapter().Open(c)
		connection.Retire, connection.Close = retire, disconnect
		return connection, err
	}}
}
