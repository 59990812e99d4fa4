package e2e

import (
	"fmt"
	"io/fs"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
	"github.com/interlock/interlock/services/gate/client"
)

const (
	readOrders  = `{"sql": "SELECT id, total FROM orders"}`
	writeOrders = `{"sql": "UPDATE orders SET total = total + 1 WHERE id = 1"}`
)

// leased is a running install whose component orders gets its users from Vault.
type leased struct {
	*harness.Gate
	t        *testing.T
	install  *harness.Install
	vault    *testbed.Vault
	database *pgx.Conn
	agent    *client.Client
	secretID string
	spans    *collector
	receiver *httptest.Server

	mu   sync.Mutex
	said strings.Builder // every answer
}

// upWithVault has leases last 5 seconds, and be renewable to 8; and tokens likewise to 12.
func upWithVault(t *testing.T, env ...string) *leased {
	l := &leased{t: t, install: harness.Init(t), vault: testbed.NewVault(t), spans: &collector{}}
	superuser := testbed.PrivatePostgres(t).URL(t) // roles belong to the whole server
	var err error
	l.database, err = pgx.Connect(t.Context(), superuser)
	harness.Must(t, err)
	_, err = l.database.Exec(t.Context(), "CREATE TABLE orders (id int PRIMARY KEY, total int); INSERT INTO orders VALUES (1, 0)")
	harness.Must(t, err)
	l.vault.Database(superuser, "5s", "8s")
	var roleID string
	roleID, l.secretID = l.vault.AppRole("5s", "12s")
	endpoint, err := url.Parse(superuser)
	harness.Must(t, err)
	endpoint.User = nil
	l.install.Write("adapters/orders.yaml", fmt.Sprintf(`adapter: postgres
vault: {address: %q, approle: {role_id: %s, secret_id: {env: SECRET_ID}}}
components:
  - name: orders
    endpoint: %s
    credentials: {read: {vault: database/creds/read}, write: {vault: database/creds/write}}
`, l.vault.Address, roleID, endpoint))
	l.install.Write(harness.PolicyData, `zones:
  dev: {components: [demo, orders], allow: [read, mutate]}
roles:
  fixer: {zones: [dev], tools: ["*"], namespaces: ["*"]}
  admin: {rights: [admin, audit]}
bindings:
  - {role: fixer, subjects: ["agent:demo"]}
  - {role: admin, subjects: ["user:admin"]}
mutations:
  postgres_write: {approval: standing}
`)
	l.receiver = httptest.NewServer(l.spans)
	t.Cleanup(l.receiver.Close)
	l.Gate = l.install.Up(append(env, "SECRET_ID="+l.secretID, "INTERLOCK_LOG_LEVEL=debug", "OTEL_EXPORTER_OTLP_ENDPOINT="+l.receiver.URL)...)
	l.agent = l.Agent.SDK()
	return l
}

func (l *leased) call(tool, args string) *gatev1.ProposeResponse {
	answer, err := l.agent.Propose(l.t.Context(), &gatev1.ProposeRequest{Component: "orders", Tool: tool, ArgsJson: args})
	if err != nil {
		l.t.Error(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	fmt.Fprintln(&l.said, answer)
	return answer
}

func (l *leased) count(sql string) (count int) {
	harness.Must(l.t, l.database.QueryRow(l.t.Context(), sql).Scan(&count))
	return count
}

func (l *leased) roles() int {
	return l.count("SELECT count(*) FROM pg_roles WHERE rolname LIKE 'v-%'")
}

// connections includes those whose role has been dropped, which have no name.
func (l *leased) connections() int {
	return l.count("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND usename IS DISTINCT FROM 'postgres'")
}

// stopAndSearch looks for all that Vault handed out, in all that Interlock said or kept.
func (l *leased) stopAndSearch() {
	places := map[string]string{"an answer": l.said.String(), "the audit log": l.Admin.Run("audit", "export").Text(), "the status": l.Status().String()}
	l.Stop().Want(0)
	l.receiver.Close()
	places["the log"], places["a span"], places["a metric"] = l.Log(), string(l.spans.received), string(l.spans.metrics)
	harness.Must(l.t, fs.WalkDir(os.DirFS(l.install.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			places[path] = l.install.Read(path)
		}
		return err
	}))
	secrets := append([]string{l.secretID}, l.vault.Audit().Secrets...)
	if len(secrets) < 3 || places["interlock.db"] == "" || places["a span"] == "" {
		l.t.Error("there is too little to search for, or in")
	}
	for place, text := range places {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				l.t.Errorf("%s holds the secret %s", place, secret)
			}
		}
	}
}
