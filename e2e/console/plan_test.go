package console

import (
	"regexp"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	"github.com/interlock/interlock/internal/testbed"
)

func TestAPlanIsFollowedAndItsRowsAreApprovedOrRejected(t *testing.T) {
	database := testbed.PostgresURL(t)
	sql := func(text string) string {
		return harness.Run(t, harness.Command(nil, testbed.Program(t, "psql"), "-XAtc", text, database)).Text()
	}
	sql(`CREATE TABLE orders (id int PRIMARY KEY, status text); INSERT INTO orders VALUES (1, 'stuck'), (2, 'stuck'), (3, 'paid')`)
	s := newSite(t, func(install *harness.Install) {
		harness.Interlock(t, "connect", "postgres", "shop", database, "--dir", install.Dir).Want(0)
		install.Edit("adapters/shop.yaml", "      read:", "      write: {file: ../credentials/shop-read}\n      read:")
		install.Edit(harness.PolicyData, "[shop], allow: [read]", "[shop], allow: [read, mutate]")
		install.Edit(harness.PolicyData, "tools: [postgres_", "tools: [postgres_write, postgres_")
		install.Edit(harness.PolicyData, "lead: {zones: [dev]", "lead: {zones: [dev, shop]")
		install.Edit(harness.PolicyData, "mutations:\n", "mutations:\n  postgres_write: {approval: required}\n")
	})
	s.install.Write("plan.yaml", `goal: Release the stuck orders
steps:
  - {component: shop, tool: postgres_write, args: {sql: "UPDATE orders SET status = 'paid' WHERE status = 'stuck'"}}
  - {component: shop, tool: postgres_write, args: {sql: "DELETE FROM orders WHERE id = 3"}}
`)
	s.gate.Agent.Run("plan", "run", s.install.Path("plan.yaml"), "--detach")
	run(s.browser, click("#inbox a"))
	s.sees("public.orders", "id=2", "status=stuck", "status=paid")
	s.photograph("rows")
	s.press("Approve")
	s.sees("Verified")
	s.press("plan ")
	s.sees("A plan", "Update 2 rows", "Delete 1 row")
	s.photograph("plan")
	run(s.browser, click("#steps li + li a"))
	s.fill(`[action$="/reject"] input`, "That one is paid for")
	s.press("Reject")
	s.sees("Not run", "That one is paid for")
	if got := sql("SELECT status FROM orders"); !regexp.MustCompile(`^(paid\s*){3}$`).MatchString(got) {
		t.Errorf("the orders are %q", got)
	}
}
