package e2e

import (
	"flag"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

var leaseLoad = flag.Duration("lease-load", 20*time.Second, "how long calls go on while leases rotate")

func TestNoCallFailsAndNothingIsLeftOverAsLeasesRotate(t *testing.T) {
	t.Parallel()
	l := upWithVault(t, harness.FullMode)
	end := time.Now().Add(*leaseLoad)
	var load sync.WaitGroup
	var reads, writes atomic.Int64
	repeat := func(tool, args string, want gatev1.Outcome, done *atomic.Int64) {
		for ; time.Now().Before(end) && !t.Failed(); time.Sleep(20 * time.Millisecond) {
			if answer := l.call(tool, args); answer.GetOutcome() != want {
				t.Errorf("after %d calls: %v", done.Load(), answer)
			}
			done.Add(1)
		}
	}
	for range 4 {
		load.Go(func() { repeat("postgres_query", readOrders, gatev1.Outcome_OUTCOME_OK, &reads) })
	}
	load.Go(func() { repeat("postgres_write", writeOrders, gatev1.Outcome_OUTCOME_VERIFIED, &writes) })
	load.Wait()
	harness.Await(t, "only the two current roles to be left", func() bool { return l.roles() == 2 })
	if orphans := l.count("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND usename IS NULL"); orphans > 0 {
		t.Errorf("%d connections have outlived their role", orphans)
	}
	l.Admin.Run("component", "show", "orders").Want(0, "read: ", "write: ", " old, expires in ")
	l.stopAndSearch()

	audit := l.vault.Audit()
	logins, readUsers, writeUsers := audit.Requests["auth/approle/login"], audit.Requests["database/creds/read"], audit.Requests["database/creds/write"]
	t.Logf("%d reads and %d writes; %d logins, %d read and %d write users, %d renewals, %d revocations",
		reads.Load(), writes.Load(), logins, readUsers, writeUsers, audit.Requests["sys/leases/renew"], audit.Revocations())
	if logins < 2 || readUsers < 3 || audit.Revocations() != readUsers+writeUsers {
		t.Error("want a new login, several rotations, and every user revoked")
	}
	if roles, total := l.roles(), l.count("SELECT total FROM orders"); roles != 0 || total != int(writes.Load()) {
		t.Errorf("%d roles are left, and %d writes took effect", roles, total)
	}
	harness.Await(t, "the last connection to end", func() bool { return l.connections() == 0 })
	if !strings.Contains(string(l.spans.metrics), "interlock.lease.remaining") {
		t.Error("the metrics tell of no lease")
	}
}

func TestReadsOutlastVaultAndRecoverWithoutAskingForTheWriteCredential(t *testing.T) {
	t.Parallel()
	l := upWithVault(t)
	adapter := l.Child("orders.yaml")
	var answer *gatev1.ProposeResponse
	works := func() bool {
		answer = l.call("postgres_query", readOrders)
		return answer.GetOutcome() == gatev1.Outcome_OUTCOME_OK
	}
	harness.Await(t, "a read", works)
	wantRefusal(t, l.call("postgres_write", writeOrders), gatev1.Code_CODE_WRITE_FLOOR)

	l.vault.Stop()
	stopped := time.Now()
	if !works() {
		t.Errorf("the lease has not ended, but got %v", answer)
	}
	harness.Await(t, "the lease to end", func() bool { return !works() })
	if t.Logf("reads went on for %s", time.Since(stopped)); answer.GetCode() != gatev1.Code_CODE_CREDENTIAL_UNAVAILABLE {
		t.Errorf("got %v", answer)
	}
	harness.Await(t, "the ended lease's connections to close", func() bool { return l.connections() == 0 })
	l.Admin.Run("component", "show", "orders").Want(0, "read: none held", "no answer from Vault")

	l.vault.Start()
	started := time.Now()
	harness.Await(t, "recovery", works)
	if t.Logf("reads were back after %s", time.Since(started)); l.Child("orders.yaml") != adapter {
		t.Error("the adapter was restarted")
	}
	l.stopAndSearch()
	if asked := l.vault.Audit().Requests; asked["database/creds/write"] != 0 || asked["database/creds/read"] < 2 {
		t.Errorf("Vault was asked %v", asked)
	}
	harness.Await(t, "the last role to go", func() bool { return l.roles() == 0 })
}

func TestPromotionRefusesAnotherSpellingOfAClaimedVaultPath(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	gate := install.Serve()
	for name, spelling := range map[string][]any{"one": {"http://localhost:1", "team", "kv/data/site"}, "two": {"http://LOCALHOST:1/", "root", "/team/kv//data/site/"}} {
		// The token's file is missing, so nothing is ever sent to the address.
		install.Write("adapters/"+name+".yaml", fmt.Sprintf(`adapter: git
vault: {address: %q, namespace: %s, token_file: absent}
components:
  - {name: %[4]s, endpoint: ../demo.git, credentials: {read: {vault: %[3]s}}}
tls: {ca_file: ../ca/ca.crt, cert_file: ../ca/adapter-demo.crt, key_file: ../ca/adapter-demo.key}
`, append(spelling, name)...))
		_, address := install.Adapter("git", name)
		gate.Admin.Run("component", "register", name, address).Want(0)
	}
	gate.Admin.Run("component", "promote", "one").Want(0)
	gate.Admin.Run("component", "promote", "two").Want(1, "one already claims the credential vault:http://localhost:1/team/kv/data/site")
}
