package gatetest

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"

	"github.com/interlock/interlock/adapters/postgres"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
)

// Shop is a managed database with a table orders, behind the real adapter.
type Shop struct {
	*Adapter
	world *World
	db    *sql.DB
}

// WithShop lets a policy's agents use the shop too, and write to it unasked.
func WithShop(policy string) string {
	return Edited(policy, "components: [demo]", "components: [demo, shop]", `tools: ["git_*"]`, `tools: ["git_*", "postgres_*"]`,
		"mutations:\n", "mutations:\n  postgres_write: {approval: standing}\n  postgres_ddl: {irreversible: true}\n  postgres_cancel: {}\n")
}

// OnShop is a proposal on the component shop.
func OnShop(tool, args string) *gatev1.ProposeRequest {
	return &gatev1.ProposeRequest{Component: "shop", Tool: tool, ArgsJson: args}
}

func startShop(w *World) *Shop {
	endpoint, err := url.Parse(testbed.PostgresURL(w.T))
	w.Must(err)
	s := &Shop{world: w}
	s.db, err = sql.Open("pgx", endpoint.String())
	w.Must(err)
	w.T.Cleanup(func() { w.Must(s.db.Close()) })
	_, err = s.db.ExecContext(w.T.Context(), "CREATE TABLE orders (id int PRIMARY KEY, status text NOT NULL); INSERT INTO orders VALUES (1, 'bad'), (2, 'bad')")
	w.Must(err)
	w.write("adapters/shop-credential", endpoint.User.String())
	endpoint.User = nil
	s.Adapter = startAdapter(w, postgres.Adapter(), "shop",
		fmt.Sprintf("[{name: shop, endpoint: %q, credentials: {read: {file: shop-credential}, write: {file: shop-credential}}}]", endpoint))
	return s
}

// Text returns the one value of a query.
func (s *Shop) Text(query string) (text string) {
	s.world.T.Helper()
	s.world.Must(s.db.QueryRowContext(s.world.T.Context(), "SELECT coalesce(("+query+")::text, '')").Scan(&text))
	return text
}

// Sleeper returns the pid of a session whose statement lasts as long as the test.
func (s *Shop) Sleeper() (pid string) {
	go func(ctx context.Context) { _, _ = s.db.ExecContext(ctx, "SELECT pg_sleep(600)") }(s.world.T.Context())
	s.world.Eventually("a session sleeps", func() bool {
		pid = s.Text("SELECT min(pid) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")
		return pid != ""
	})
	return pid
}
