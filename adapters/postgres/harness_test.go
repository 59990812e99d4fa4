package postgres

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/interlock/interlock/adapters/adaptertest"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/testbed"
)

const shop = `
CREATE TABLE orders (id serial PRIMARY KEY, status text NOT NULL DEFAULT 'new', total numeric(8, 2), created timestamptz DEFAULT now());
INSERT INTO orders (status, total, created) SELECT CASE WHEN n <= 3 THEN 'bad' ELSE 'paid' END, n * 1.5, '2020-01-01Z' FROM generate_series(1, 6) n;
CREATE TABLE users (id int PRIMARY KEY, name text, ssn text);
INSERT INTO users VALUES (1, 'ann', 'SSN-111'), (2, 'bob', 'SSN-222');
CREATE SCHEMA hr;
CREATE TABLE hr.salaries (id int PRIMARY KEY, note text);
INSERT INTO hr.salaries VALUES (1, 'PRIVATE-1');
`

// database is a new one. The adapter has the superuser for both credentials, so only its own guards stand in the way.
type database struct {
	t    testing.TB
	url  string
	conn *pgx.Conn
}

func newDatabase(t testing.TB, setup string) *database {
	d := &database{t: t, url: testbed.PostgresURL(t)}
	d.conn = d.connect()
	d.run(shop + setup)
	return d
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (d *database) connect() *pgx.Conn {
	conn, err := pgx.Connect(d.t.Context(), d.url)
	must(d.t, err)
	d.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func (d *database) run(sql string) {
	d.t.Helper()
	_, err := d.conn.Exec(d.t.Context(), sql)
	must(d.t, err)
}

func (d *database) text(query string) (text string) {
	d.t.Helper()
	must(d.t, d.conn.QueryRow(d.t.Context(), "SELECT coalesce(("+query+")::text, '')").Scan(&text))
	return text
}

func (d *database) await(query, want string) {
	d.t.Helper()
	for end := time.Now().Add(20 * time.Second); d.text(query) != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			d.t.Fatalf("%s never gave %s", query, want)
		}
	}
}

// rows has every row of every table.
func (d *database) rows() string {
	return d.text(`SELECT string_agg(query_to_xml(format('SELECT t::text FROM %s t ORDER BY 1', oid::regclass), false, true, '')::text, '' ORDER BY oid::regclass::text)
		FROM pg_class WHERE relkind = 'r' AND oid >= 16384`)
}

// fingerprint also has definitions, sequences, large objects and the sessions that sleep.
func (d *database) fingerprint() string {
	return d.rows() + d.text(`SELECT concat(
		(SELECT string_agg(concat(attrelid::regclass, attname, atttypid, attnotnull), ' ' ORDER BY attrelid, attnum) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
			WHERE attrelid >= 16384 AND attnum > 0 AND relkind <> 't'),
		(SELECT string_agg(concat(sequencename, last_value), ' ' ORDER BY sequencename) FROM pg_sequences), (SELECT count(*) FROM pg_largeobject_metadata),
		(SELECT string_agg(query_start::text, ' ') FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'))`)
}

func (d *database) file(options string) string {
	endpoint, err := url.Parse(d.url)
	must(d.t, err)
	dir := d.t.TempDir()
	must(d.t, os.WriteFile(filepath.Join(dir, "credential"), []byte(endpoint.User.String()), 0o600))
	endpoint.User = nil
	file := filepath.Join(dir, "shop.yaml")
	must(d.t, os.WriteFile(file, fmt.Appendf(nil, `adapter: postgres
components:
  - name: shop
    endpoint: %s
    credentials: {read: {file: credential}, write: {file: credential}}
    options: {%s}
`, endpoint, options), 0o600))
	return file
}

// agent calls the adapter as the gate would.
type agent struct {
	*database
	*adaptertest.Served
	scope []string
}

func start(t testing.TB, setup, options string, scope ...string) agent {
	d := newDatabase(t, setup)
	if scope == nil {
		scope = []string{"*"}
	}
	return agent{d, adaptertest.Start(t, Adapter(), d.file(options), adaptertest.FloorDown), scope}
}

func (a agent) call(tool, args string) *adapterv1.Call {
	call := a.Call(tool, args)
	call.Scope, call.ReadScope = a.scope, a.scope
	return call
}

// sqlArgs takes the parameters as JSON.
func sqlArgs(sql string, params ...string) string {
	quoted := record{"sql": &sql}.json()
	if params == nil {
		return quoted.GetText()
	}
	return strings.TrimSuffix(quoted.GetText(), "}") + `,"params":[` + strings.Join(params, ",") + "]}"
}

func (a agent) query(sql string, params ...string) *adapterv1.ReadResponse {
	return a.Read(a.call("postgres_query", sqlArgs(sql, params...)))
}

func wantText(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s: want %s in %s", what, part, text)
		}
	}
}

func (a agent) preview(call *adapterv1.Call) *adapterv1.Preview {
	a.t.Helper()
	response := a.Preview(call)
	if response.GetFailure() != nil {
		a.t.Fatalf("%s: %v", call.GetArgsJson(), response.GetFailure())
	}
	return response.GetPreview()
}

// change previews, applies and verifies.
func (a agent) change(call *adapterv1.Call) (*adapterv1.Preview, *adapterv1.ApplyResponse, *adapterv1.Undo) {
	a.t.Helper()
	untouched := a.fingerprint()
	preview := a.preview(call)
	if a.fingerprint() != untouched {
		a.t.Fatalf("%s: the preview changed the database", call.GetArgsJson())
	}
	applied := a.Apply(call, preview.GetStateDigest())
	observed := a.Observe(call, preview.GetBeforeJson(), applied.GetResultJson())
	if applied.GetStatus() != adapterv1.ApplyStatus_APPLY_STATUS_APPLIED || observed.GetStateJson() != preview.GetAfterJson() {
		a.t.Fatalf("%.300s: applied %.500v\nobserved %.900v\nexpected %.900s", call.GetArgsJson(), applied, observed, preview.GetAfterJson())
	}
	if (observed.GetUndo() != nil) != preview.GetUndoable() {
		a.t.Fatalf("%s: undoable is %t, and the undo %v", call.GetArgsJson(), preview.GetUndoable(), observed.GetUndo())
	}
	return preview, applied, observed.GetUndo()
}

func (a agent) undo(undo *adapterv1.Undo) {
	a.t.Helper()
	if preview, _, _ := a.change(a.call(undo.GetTool(), undo.GetArgsJson())); preview.GetStateDigest() != undo.GetStateDigest() {
		a.t.Error("the undo's digest is not the promised one")
	}
}
