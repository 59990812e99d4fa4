package e2e

import (
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
)

func TestFortyBadRowsAreShownApprovedVerifiedAndUndone(t *testing.T) {
	t.Parallel()
	database, install := testbed.PostgresURL(t), harness.Init(t)
	sql := func(text string) string {
		return harness.Run(t, harness.Command(nil, testbed.Program(t, "psql"), "-XAtc", text, database)).Text()
	}
	sql(`CREATE TABLE orders (id serial PRIMARY KEY, status text, card text);
		INSERT INTO orders (status, card) SELECT CASE WHEN n <= 40 THEN 'bad' ELSE 'paid' END, 'CARD-' || n FROM generate_series(1, 500) n`)

	// With no credential it prints how to make one, and that works.
	endpoint, err := url.Parse(database)
	harness.Must(t, err)
	owner := endpoint.User.String()
	endpoint.User = nil
	advice := harness.Interlock(t, "connect", "postgres", "orders", endpoint.String(), "--dir", install.Dir).Want(1, "give one credential")
	sql(strings.Join(regexp.MustCompile(`(?m)^  .*`).FindAllString(advice.Stdout, -1), "\n"))
	endpoint.User = url.UserPassword("interlock_read", "wrong")
	harness.Interlock(t, "connect", "postgres", "orders", endpoint.String(), "--dir", install.Dir).Want(1, "refused the adapter's credential")
	endpoint.User = url.UserPassword("interlock_read", "CHOOSE-ONE")
	harness.Interlock(t, "connect", "postgres", "orders", endpoint.String(), "--dir", install.Dir, "--mask", "public.orders.card").Want(0, "it can read: 1")

	install.Write("credentials/orders-write", owner)
	install.Edit("adapters/orders.yaml", "      read:", "      write: {file: ../credentials/orders-write}\n      read:")
	install.Edit(harness.PolicyData, "[orders], allow: [read]", "[orders], allow: [read, mutate]")
	install.Edit(harness.PolicyData, "tools: [postgres_", "tools: [postgres_write, postgres_")
	install.Edit(harness.PolicyData, "lead: {zones: [dev]", "lead: {zones: [dev, orders]")
	install.Edit(harness.PolicyData, "mutations:\n", "mutations:\n  postgres_write: {approval: required}\n")
	gate := install.Up(harness.FullMode)
	gate.Agent.Run("call", "orders", "postgres_query", `{"sql": "SELECT * FROM orders WHERE id = $1", "params": [7]}`).Want(0, "id  status  card", "7   bad     [REDACTED]")
	wantRefusal(t, gate.Agent.Call("orders", "postgres_write", `{"sql": "UPDATE orders SET status = ''"}`), gatev1.Code_CODE_POLICY)

	const fix = `{"sql": "UPDATE orders SET status = 'paid' WHERE status = 'bad'", "expect_rows": 40}`
	approveAndResume := func(proposed *gatev1.ProposeResponse, meanwhile string) harness.Result {
		wantOutcome(t, proposed, gatev1.Outcome_OUTCOME_NEEDS_APPROVAL)
		shown := gate.Approver.Run("approvals", "show", proposed.GetActionId()).Want(0, "Update 40 rows in public.orders", "id=40 card=[REDACTED]").Stdout
		if strings.Count(shown, "│ -status=") != 40 || strings.Count(shown, "│ +status=") != 40 {
			t.Errorf("the approver sees:\n%s", shown)
		}
		gate.Approver.Run("approvals", "approve", proposed.GetActionId(), "--yes").Want(0)
		sql(meanwhile)
		return gate.Agent.Run("actions", "resume", proposed.GetActionId())
	}
	approveAndResume(gate.Agent.Call("orders", "postgres_write", fix), "UPDATE orders SET status = 'bad' WHERE id = 41").Want(2, "STATE_CHANGED")
	sql("UPDATE orders SET status = 'paid' WHERE id = 41")
	fixed := gate.Agent.Call("orders", "postgres_write", fix)
	approveAndResume(fixed, "UPDATE orders SET status = 'sent' WHERE id = 500").Want(0, "VERIFIED")
	const bad = "SELECT count(*) FROM orders WHERE status = 'bad'"
	afterFix, undo := sql(bad), &gatev1.ProposeResponse{}
	gate.Agent.Run("actions", "undo", fixed.GetActionId(), "-o", "json").Decode(undo)
	if approveAndResume(undo, "SELECT").Want(0, "VERIFIED"); afterFix != "0" || sql(bad) != "40" {
		t.Errorf("%s rows were bad after the fix, and %s after its undo", afterFix, sql(bad))
	}

	install.Edit(harness.PolicyData, "postgres_write: {approval: required}", "postgres_write: {approval: standing}")
	gate.AwaitPolicy()
	gate.Agent.Run("call", "orders", "postgres_write", `{"sql": "UPDATE orders SET status = 'x' WHERE id <= 100"}`).Want(0, "VERIFIED")
	gate.Agent.Run("call", "orders", "postgres_write", `{"sql": "UPDATE orders SET status = 'y' WHERE id <= 101"}`).Want(3, "postgres_many_rows")
	if said := gate.Admin.Run("audit", "export").Text() + gate.Log(); strings.Contains(said, "CARD-") || strings.Contains(said, "CHOOSE-ONE") {
		t.Error("a masked value or a credential is in the log")
	}
}
