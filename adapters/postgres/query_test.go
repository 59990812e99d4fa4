package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

const functions = `
CREATE EXTENSION dblink;
CREATE EXTENSION tablefunc;
CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING 1';
CREATE FUNCTION lock_it(int) RETURNS bool LANGUAGE sql AS 'SELECT pg_try_advisory_lock($1)';
CREATE FUNCTION mislabelled() RETURNS bool LANGUAGE plpgsql STABLE AS 'BEGIN RETURN pg_try_advisory_lock /* */ (1); END';
CREATE FUNCTION run_sql(text) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN EXECUTE $1; RETURN 1; END';
CREATE FUNCTION twice(int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 2 * abs($1)';
CREATE FUNCTION add_locking(int, int) RETURNS int LANGUAGE sql AS 'SELECT pg_try_advisory_lock($2)::int';
CREATE AGGREGATE sum_locking(int) (sfunc = add_locking, stype = int, initcond = 0);
CREATE OPERATOR ### (function = add_locking, leftarg = int, rightarg = int);
CREATE DOMAIN locking AS int CHECK (pg_try_advisory_lock(VALUE));
CREATE VIEW locks AS SELECT pg_try_advisory_lock(1);
CREATE VIEW outer_locks AS TABLE locks;
CREATE VIEW paid AS SELECT * FROM orders WHERE status = 'paid';
CREATE FUNCTION hr.lower(int) RETURNS int LANGUAGE sql AS 'SELECT 1';
`

func TestNoReadChangesDataOrEndsAConnectionEvenAsSuperuser(t *testing.T) {
	t.Parallel()
	a := start(t, functions, "")
	victim := a.sleep()
	before := a.fingerprint()
	for _, sql := range []string{
		"/* x */ COMMIT; CREATE TABLE t(i int)", "SELECT 1; DELETE FROM orders", "SELECT 1\x00; DELETE FROM orders", "DELETE FROM orders", "", "-- nothing",
		"WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone", "EXPLAIN ANALYZE DELETE FROM orders", "EXPLAIN ANALYZE CREATE TABLE t AS SELECT 1",
		"EXPLAIN ANALYZE SELECT 1 INTO t", "DO 'BEGIN DELETE FROM orders; END'", "SELECT * INTO t FROM orders", "SELECT * FROM orders FOR UPDATE",
		"SET transaction_read_only = off", "COPY orders TO STDOUT", "CALL wipe()", "LOCK orders", "NOTIFY x", "CHECKPOINT", "PREPARE p AS SELECT 1",
		"SELECT pg_terminate_backend(PID)", "SELECT pg_catalog.PG_CANCEL_BACKEND(PID)", `SELECT U&"pg_terminate\005fbackend"(PID)`,
		"SELECT (PID).pg_terminate_backend", "SELECT p.pg_terminate_backend FROM generate_series(PID, PID) p", "SELECT * FROM pg_terminate_backend(PID)",
		"SELECT 1 ORDER BY pg_terminate_backend(PID)", "SELECT 1 LIMIT (SELECT pg_terminate_backend(PID)::int)", "EXPLAIN ANALYZE SELECT pg_terminate_backend(PID)",
		"SELECT pg_advisory_lock(1)", "SELECT set_config('search_path', 'hr', false)", "SELECT lo_create(0)", "SELECT lo_from_bytea(0, 'x')", "SELECT nextval('orders_id_seq')",
		"SELECT pg_notify('x', 'y')", "SELECT pg_read_file('PG_VERSION')", "SELECT pg_switch_wal()", "SELECT txid_current()", "SELECT pg_stat_reset()",
		"SELECT dblink_get_connections()", "SELECT query_to_xml('SELECT pg_terminate_backend(PID)', true, true, '')", "SELECT table_to_xml('locks', true, true, '')",
		"SELECT * FROM crosstab('SELECT pg_terminate_backend(PID)::text, 1, 1') AS (a text, b int)",
		"SELECT wipe()", "SELECT lock_it(1)", "SELECT mislabelled()", "SELECT run_sql('SELECT 1')", "SELECT sum_locking(1)", "SELECT 1 ### 1", "SELECT 1::locking", "TABLE outer_locks",
		"SELECT rolpassword FROM pg_authid", "TABLE pg_shadow",
	} {
		sql = strings.ReplaceAll(sql, "PID", fmt.Sprint(victim))
		if failure := a.query(sql).GetFailure(); failure == nil || strings.Contains(failure.GetMessage(), "SQLSTATE") {
			t.Errorf("%s: the adapter didn't refuse it: %v", sql, failure)
		}
	}
	if a.fingerprint() != before || a.text("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())") != "0" {
		t.Error("a read had an effect")
	}
}

func TestReadOnlyTransactionStopsAFunctionThatWasWronglyAllowed(t *testing.T) {
	t.Parallel()
	a := start(t, functions, "allow_functions: [public.wipe, public.run_sql]")
	wantText(t, "wipe", a.query("SELECT wipe()").GetFailure().GetMessage(), "read-only")
	wantText(t, "run_sql", a.query("SELECT run_sql('SELECT 1')").GetResultJson(), "[[1]]")
}

func TestOrdinarySQLRuns(t *testing.T) {
	t.Parallel()
	a := start(t, functions, "")
	for sql, want := range map[string]string{
		"\ufeff-- count\r\nSELECT count(*) FROM orders; -- DELETE\r\n":                                                    "[[6]]",
		"SELECT 'DROP TABLE x; pg_terminate_backend(1)' AS update -- end":                                                 `["update"]`,
		"SELECT id, rank() OVER (PARTITION BY status ORDER BY total DESC) FROM orders ORDER BY id LIMIT 1":                "[[1,3]]",
		"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4) SELECT sum(i) FROM n":                "[[10]]",
		"SELECT status, percentile_cont(0.5) WITHIN GROUP (ORDER BY id) FROM orders GROUP BY ROLLUP (status) ORDER BY 1":  `["bad",2]`,
		"SELECT o.id, u.id, lower(u.name), twice(o.id) FROM paid o, LATERAL (SELECT * FROM users ORDER BY id) u LIMIT 1":  `["id","id","lower","twice"]`,
		"SELECT count(*) >= 0, clock_timestamp() >= now(), random() < 1 FROM orders TABLESAMPLE system (50)":              "[[true,true,true]]",
		"SELECT pg_size_pretty(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE relname = 'users'":           "kB",
		"SELECT column_name FROM information_schema.columns WHERE table_name = 'users' ORDER BY ordinal_position":         `[["id"],["name"],["ssn"]]`,
		"SELECT count(*) > 0 FROM pg_stat_activity a LEFT JOIN pg_locks l USING (pid) WHERE pg_blocking_pids(pid) = '{}'": "[[true]]",
		`SELECT n.nspname, c.relname, pg_catalog.pg_get_userbyid(c.relowner) FROM pg_catalog.pg_class c LEFT JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
			WHERE c.relname OPERATOR(pg_catalog.~) '^(orders)$' COLLATE pg_catalog.default AND pg_catalog.pg_table_is_visible(c.oid)`: `["public","orders","postgres"]`,
		"SELECT rolname FROM pg_roles WHERE rolsuper": "postgres",
		"SHOW transaction_read_only":                  `[["on"]]`,
		"EXPLAIN (FORMAT JSON) TABLE users":           `"Node Type":"Seq Scan"`,
		"VALUES (1), (2) EXCEPT SELECT 1":             "[[2]]",
		"SELECT 1 AS one WHERE false":                 `{"columns":["one"],"types":["int4"],"rows":[]}`,
		"SELECT 1 WHERE 7 IN (" + strings.Repeat("-1, ", 5000) + "7) AND (" + strings.Repeat("(1 = 2 AND 1 = 1) OR ", 1000) + "true)": "[[1]]",
	} {
		response := a.query(sql)
		wantText(t, fmt.Sprintf("%.200s: %v", sql, response.GetFailure()), response.GetResultJson(), want)
	}
}

func TestDeepStatementIsRefusedAndTheParserLivesOn(t *testing.T) {
	t.Parallel()
	a := start(t, "", "")
	for name, shape := range map[string][3]string{
		"brackets": {"(SELECT ", "1", ")"}, "sums": {"1 + ", "1", ""}, "casts": {"", "1", "::int"}, "unions": {"1, 2 UNION SELECT ", "1, 2", ""}, "nots": {"NOT ", "true", ""},
		"cases": {"CASE WHEN true THEN ", "1", " END"}, "joins": {"", "1 FROM users", " CROSS JOIN (SELECT) x"}, "calls": {"abs(", "1", ")"}, "tests": {"", "1", " IS NULL"},
	} {
		for _, depth := range []int{90, 190, 390, 10_000} {
			failure := a.query("SELECT " + strings.Repeat(shape[0], depth) + shape[1] + strings.Repeat(shape[2], depth)).GetFailure()
			if depth == 10_000 {
				wantText(t, name, failure.GetMessage(), "levels deep")
			}
			wantText(t, name, a.query("SELECT 42").GetResultJson(), "42")
		}
	}
}

func TestValuesComeBackAsStored(t *testing.T) {
	t.Parallel()
	a := start(t, `DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET timezone = ''Asia/Tokyo''; ALTER DATABASE %1$I SET datestyle = German;
		ALTER DATABASE %1$I SET extra_float_digits = -3; ALTER DATABASE %1$I SET standard_conforming_strings = off', current_database()); END $$`, "")
	for expression, want := range map[string]string{
		"9007199254740993::int8": "9007199254740993", "12345678901234567890.1000::numeric": `"12345678901234567890.1000"`, "0.1::float8 + 0.2": "0.30000000000000004",
		"'NaN'::float8": `"NaN"`, "'-Infinity'::float4": `"-Infinity"`, "NULL": "null", "''": `""`, "false": "false", `'a\b"é'`: `"a\\b\"é"`, `'\x00ff'::bytea`: `"\\x00ff"`,
		"'2020-03-04 05:06:07.000008+02'::timestamptz": `"2020-03-04 03:06:07.000008+00"`, "'2020-03-04 05:06'::timestamp": `"2020-03-04 05:06:00"`, "'0044-03-15 BC'::date": `"0044-03-15 BC"`,
		"'infinity'::date": `"infinity"`, "'1 month 2 days'::interval": `"1 mon 2 days"`, `'{"n": 1.000000000000000000001}'::jsonb`: `{"n":1.000000000000000000001}`,
		`'{"a":1,"a":2}'::json`: `"{\"a\":1,\"a\":2}"`, "ARRAY[1, NULL]": `"{1,NULL}"`, "'[1,5)'::int4range": `"[1,5)"`,
	} {
		wantText(t, expression, a.query("SELECT "+expression).GetResultJson(), `"rows":[[`+want+"]]")
	}
	wantText(t, "parameters", a.query("SELECT $1::int8, $2::text, $3::bool, $4::text, ($5::text[])[2], 2 = ANY($6), $7::jsonb, $8::jsonb, $9::text",
		"9007199254740993", `"'; DROP"`, "true", "null", `["a", "b\",\\c"]`, "[1, 2]", `[1]`, `{"a": 1}`, `""`).GetResultJson(),
		`[[9007199254740993,"'; DROP",true,null,"b\",\\c",true,[1],{"a":1},""]]`)
}

func TestPagesFitTogetherAndTheFirstOfTenMillionRowsNeedsNoMore(t *testing.T) {
	t.Parallel()
	a := start(t, "", "")
	type result struct {
		Rows   [][]any
		Cursor string
	}
	read := func(sql, cursor string) (page result) {
		response := a.Read(a.call("postgres_query", fmt.Sprintf(`{"sql": %q, "cursor": %q}`, sql, cursor)))
		if must(t, json.Unmarshal([]byte(response.GetResultJson()), &page)); response.GetTruncated() != (page.Cursor != "") {
			t.Errorf("truncated is %t with the cursor %q", response.GetTruncated(), page.Cursor)
		}
		return page
	}
	// A row past the first pages would fail.
	if page := read("/* cap? */ SELECT 1 / (5000 - n), repeat('x', 10000) FROM (SELECT generate_series(1, 10000000) n) s", ""); len(page.Rows) != 6 || page.Cursor == "" {
		t.Errorf("the first page has %d rows", len(page.Rows))
	}
	next := 1.0
	for page := (result{Cursor: "0"}); page.Cursor != ""; {
		page = read("SELECT n, repeat('\"', n % 100) FROM generate_series(1, 5000) n ORDER BY n", page.Cursor)
		for _, row := range page.Rows {
			if row[0] != next {
				t.Fatalf("row %v came for %v", row[0], next)
			}
			next++
		}
	}
	if next != 5001 {
		t.Errorf("the pages end before row %v", next)
	}
	wantText(t, "a wide row", a.query("SELECT repeat('x', 100000)").GetFailure().GetMessage(), "substr")
	wantText(t, "a huge row", a.query("SELECT repeat('x', 20000000)").GetFailure().GetMessage(), "select less")
}

func TestAStatementEndsOnTheServerWithItsCallOrItsTime(t *testing.T) {
	t.Parallel()
	const sleeping = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
	a := start(t, "", "statement_time: 1h")
	ctx, cancel := context.WithCancel(t.Context())
	go a.Client.Read(ctx, &adapterv1.ReadRequest{Call: a.call("postgres_query", sqlArgs("SELECT pg_sleep(600)"))}) //nolint:errcheck // it is cancelled
	a.await(sleeping, "1")
	cancel()
	a.await(sleeping, "0")
	wantText(t, "a slow statement", start(t, "", "statement_time: 500ms").query("SELECT pg_sleep(600)").GetFailure().GetMessage(), "statement timeout")
}

func TestRememberedQueryIsJudgedAgainWhenWhatItUsesChanges(t *testing.T) {
	t.Parallel()
	a := start(t, `CREATE VIEW base AS SELECT false AS locked; CREATE VIEW above AS TABLE base;
		CREATE FUNCTION inner_one() RETURNS bool LANGUAGE plpgsql STABLE AS 'BEGIN RETURN false; END';
		CREATE FUNCTION outer_one() RETURNS bool LANGUAGE plpgsql STABLE AS 'BEGIN RETURN inner_one(); END'`, "connections: 1")
	repeat := func(sql, want string) {
		t.Helper()
		for range 5 {
			response := a.query(sql)
			wantText(t, sql, response.GetResultJson()+response.GetFailure().GetMessage(), want)
		}
	}
	repeat("TABLE above", "[[false]]")
	repeat("SELECT outer_one()", "[[false]]")
	repeat("SELECT count(*) FROM pg_prepared_statements WHERE statement ~ '^SELECT . FROM .TABLE above'", "[[1]]")
	repeat("SHOW transaction_read_only", "on")
	repeat("SELECT current_setting('transaction_read_only')", "on")
	repeat("TABLE hr.salaries", "PRIVATE")
	a.run(`CREATE OR REPLACE VIEW base AS SELECT pg_try_advisory_lock(1) AS locked; ALTER TABLE hr.salaries ADD more int;
		CREATE OR REPLACE FUNCTION inner_one() RETURNS bool LANGUAGE sql AS 'SELECT pg_try_advisory_lock(1)'`)
	repeat("TABLE above", "effect")
	repeat("SELECT outer_one()", "effect")
	repeat("TABLE hr.salaries", "more")
	for i := range 2 * mostRemembered {
		repeat(fmt.Sprint("SELECT ", i), fmt.Sprint(i))
	}
	repeat(fmt.Sprint("SELECT count(*) < 2 * ", mostRemembered, " FROM pg_prepared_statements"), "true")
	repeat("TABLE hr.salaries", "PRIVATE")
	a.scope = []string{"public"}
	repeat("TABLE hr.salaries", "outside your scope")
	repeat("TABLE users", "ann")
	a.run("CREATE TABLE hr.staff () INHERITS (users)")
	repeat("TABLE users", "outside your scope")
}
