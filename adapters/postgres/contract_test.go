package postgres

import (
	"context"
	"fmt"
	"testing"

	"github.com/interlock/interlock/adapters/adaptertest"
)

// sleep has a session run a long statement, as it must to be cancelled.
func (d *database) sleep() (pid uint32) {
	conn, ended := d.connect(), make(chan struct{})
	pid = conn.PgConn().PID()
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer close(ended)
		_, _ = conn.Exec(ctx, "SELECT pg_sleep(600)")
	}()
	d.t.Cleanup(func() { cancel(); <-ended })
	d.await(fmt.Sprint("SELECT wait_event FROM pg_stat_activity WHERE pid = ", pid), "PgSleep")
	return pid
}

func TestContract(t *testing.T) {
	t.Parallel()
	run := func(sql string) func(*testing.T, *database) { return func(_ *testing.T, d *database) { d.run(sql) } }
	other := run("UPDATE users SET name = 'other'")
	adaptertest.Run(t, adaptertest.Subject[*database]{
		Adapter: Adapter(),
		Setup: func(t *testing.T) (*database, string) {
			d := newDatabase(t, "")
			return d, d.file("")
		},
		Fingerprint: func(_ *testing.T, d *database) string { return d.fingerprint() },
		Reads: []adaptertest.Read{
			{Tool: "postgres_query", Args: sqlArgs("SELECT name FROM users"), Want: "ann"},
			{Tool: "postgres_schema", Args: `{}`, Want: "salaries"},
			{Tool: "postgres_schema", Args: `{"table": "orders"}`, Want: "orders_pkey"},
			{Tool: "postgres_explain", Args: `{"sql": "SELECT * FROM users", "analyze": true}`, Want: "actual time"},
			{Tool: "postgres_activity", Args: `{"include_idle": true}`, Want: "ClientRead"},
		},
		Changes: []adaptertest.Change[*database]{
			{Tool: "postgres_write", Args: sqlArgs("UPDATE orders SET status = $1 WHERE status = 'bad'", `"ok"`), DisturbTarget: run("UPDATE orders SET total = 0 WHERE id = 1"), DisturbOther: run("UPDATE orders SET total = 0 WHERE id = 6")},
			{Tool: "postgres_write", Args: sqlArgs("DELETE FROM orders WHERE status = 'bad'"), DisturbTarget: run("UPDATE orders SET status = 'bad' WHERE id = 6"), DisturbOther: other},
			{Tool: "postgres_write", Args: sqlArgs("INSERT INTO orders (id) VALUES (9)"), DisturbTarget: run("INSERT INTO orders (id) VALUES (9)"), DisturbOther: other},
			{Tool: "postgres_ddl", Args: sqlArgs("ALTER TABLE orders ADD note text"), DisturbTarget: run("ALTER TABLE orders DROP total"), DisturbOther: run("UPDATE orders SET total = 0")},
			{
				Tool: "postgres_cancel", ArgsFor: func(d *database) string { return fmt.Sprintf(`{"pid": %d}`, d.sleep()) }, DisturbOther: other,
				DisturbTarget: func(_ *testing.T, d *database) {
					const sleeping = " FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
					d.run("SELECT pg_cancel_backend(pid)" + sleeping)
					d.await("SELECT count(*)"+sleeping, "0")
				},
			},
		},
	})
}
