package postgres

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

const rich = `
CREATE TABLE items (
	id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name varchar(20), price float8, twice float8 GENERATED ALWAYS AS (price * 2) STORED,
	tags text[] DEFAULT '{}', doc jsonb, raw bytea, token uuid DEFAULT gen_random_uuid(), "Odd ""name" text);
INSERT INTO items (name, price, tags, doc, raw) VALUES ('a', 0.1, '{x,"y z"}', 'null', '\x00'), ('NULL', NULL, NULL, NULL, NULL), ('', 1e300, '{}', '{"n": 1.50}', '');
CREATE TABLE pairs (a int, b text, v int, PRIMARY KEY (a, b)) PARTITION BY RANGE (a);
CREATE TABLE pairs_low PARTITION OF pairs FOR VALUES FROM (0) TO (10);
INSERT INTO pairs VALUES (1, 'x', 1), (1, 'y', 2);
`

func TestEachFormOfWriteVerifiesAndIsUndone(t *testing.T) {
	t.Parallel()
	a := start(t, rich, "")
	for _, args := range []string{
		sqlArgs("UPDATE orders SET total = total * $1, status = DEFAULT WHERE id = ANY($2)", "1.005", "[1, 2]"),
		sqlArgs("UPDATE orders o SET (status, total) = (u.name, 1 / 3.0) FROM users u WHERE u.id = o.id"),
		sqlArgs("WITH due AS (SELECT id, now() AS at FROM orders WHERE id < 3) UPDATE orders SET created = at FROM due WHERE due.id = orders.id"),
		sqlArgs("UPDATE orders SET created = now() - $1::interval, status = 'late' WHERE created < now() - interval '1 day' RETURNING id", `"1 hour"`),
		sqlArgs("UPDATE orders SET created = $1 WHERE id = 1; -- done", `"now"`),
		sqlArgs(`UPDATE items SET price = 2, doc = $1, tags = tags || '{new}', "Odd ""name" = 'x' WHERE id > 0`, `{"a": [1]}`),
		sqlArgs("UPDATE pairs SET v = v + 1 WHERE a = 1"),
		sqlArgs("DELETE FROM items WHERE id > 0"),
		sqlArgs("DELETE FROM orders USING pairs WHERE orders.id = pairs.a"),
		sqlArgs("INSERT INTO orders (total) VALUES ($1), (2), (2), (DEFAULT)", "1.999"),
		sqlArgs("INSERT INTO orders VALUES (nextval('orders_id_seq'), 'own', NULL, current_timestamp)"),
		sqlArgs("INSERT INTO orders DEFAULT VALUES"),
		sqlArgs("INSERT INTO items (name, price) SELECT status, count(*) FROM orders GROUP BY status"),
		sqlArgs("INSERT INTO users SELECT id + 10, name, NULL FROM users WHERE NOT EXISTS (SELECT FROM users WHERE id = 11)"),
		sqlArgs("INSERT INTO hr.salaries SELECT * FROM (VALUES (2, 'x')) v UNION SELECT 3, 'y'"),
		sqlArgs("INSERT INTO pairs VALUES (2, 'z')"),
	} {
		before := a.rows()
		_, _, undo := a.change(a.call("postgres_write", args))
		if a.rows() == before || undo == nil {
			t.Fatalf("%s changed nothing, or has no undo", args)
		}
		if a.undo(undo); a.rows() != before {
			t.Errorf("%s: after its undo the rows are\n%s\nnot\n%s", args, a.rows(), before)
		}
	}
}

func TestAnyTextSurvivesADeleteAndItsUndo(t *testing.T) {
	t.Parallel()
	a, random := start(t, `CREATE TABLE texts (k text PRIMARY KEY, v text)`, ""), rand.New(rand.NewPCG(1, 2))
	pieces := []string{"'", `"`, `\`, "\n", "\r", "\x1b[2J", "é", "😀", "NULL", "null", " ", "{", "}", "$1", ",", "+id=1"}
	var params []string
	for i := range 60 {
		text := fmt.Sprint(i)
		for range random.IntN(6) {
			text = pieces[random.IntN(len(pieces))] + text
		}
		params = append(params, strings.TrimSuffix(strings.TrimPrefix(record{"": &text}.json().GetText(), `{"":`), "}"))
	}
	a.change(a.call("postgres_write", sqlArgs("INSERT INTO texts SELECT k, nullif(left(k, -2), '') FROM unnest($1::text[]) k", "["+strings.Join(params, ",")+"]")))
	before := a.rows()
	preview, _, undo := a.change(a.call("postgres_write", sqlArgs("DELETE FROM texts WHERE k <> ''")))
	if a.undo(undo); a.rows() != before || strings.Count(preview.GetDiff(), "\n") != 62 || strings.ContainsAny(preview.GetDiff(), "\r\x1b") {
		t.Errorf("the rows differ, or a value broke out of its line:\n%s", preview.GetDiff())
	}
}

const triggers = `
ALTER TABLE orders ADD updated_at timestamptz;
CREATE SEQUENCE fired;
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
	PERFORM nextval('fired');
	IF NEW.status = 'sly' THEN NEW := jsonb_populate_record(NEW, '{"status": "other"}'); END IF;
	NEW.updated_at = clock_timestamp(); -- always
	RETURN NEW;
END $$;
CREATE TRIGGER touch BEFORE INSERT OR UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION touch();
`

func TestPreviewShowsTheRowsAndMovesFiresAndHoldsNothing(t *testing.T) {
	t.Parallel()
	a := start(t, triggers, "")
	// change checks the sequences, one of which the trigger moves.
	a.change(a.call("postgres_write", sqlArgs("INSERT INTO orders (status) VALUES ('new')")))
	call := a.call("postgres_write", sqlArgs("UPDATE orders SET status = 'very good', created = now() WHERE id = 1"))
	a.preview(call)
	if held := a.text("SELECT count(*) FROM pg_locks WHERE relation = 'orders'::regclass AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"); held != "0" {
		t.Errorf("%s locks are held", held)
	}
	preview, _, undo := a.change(call)
	wantText(t, "the diff", preview.GetDiff(), "\n id=1 total=1.50", "\n-status=bad created=\"2020-01-01 00:00:00+00\"", "\n+status=\"very good\" created=<now()>")
	wantText(t, "the facts", preview.GetFactsJson(), `"rows":1`, `"unfiltered":false`, `"unpredicted":["created","updated_at"]`, `"triggers":["touch"]`)
	a.undo(undo)
	wantText(t, "the row", a.text("SELECT (status, created = '2020-01-01Z') FROM orders WHERE id = 1"), "(bad,t)")
}

func TestWriteThatDiffersFromItsPreviewIsRolledBack(t *testing.T) {
	t.Parallel()
	a := start(t, triggers, "")
	before, call := a.rows(), a.call("postgres_write", sqlArgs("UPDATE orders SET status = 'sly' WHERE id = 1"))
	applied := a.Apply(call, a.preview(call).GetStateDigest())
	if wantText(t, "Apply", applied.String(), "NOT_APPLIED", "rolled back"); a.rows() != before {
		t.Error("the rows changed")
	}
}

func TestWriteWaitsBrieflyForALockAndNeverOverwritesARivalChange(t *testing.T) {
	t.Parallel()
	for options, want := range map[string]string{"lock_time: 50ms": "holds a lock", "lock_time: 1m": "STATE_CHANGED"} {
		a := start(t, "", options)
		rival, err := a.connect().Begin(t.Context())
		must(t, err)
		_, err = rival.Exec(t.Context(), "UPDATE orders SET total = 99 WHERE id = 1")
		must(t, err)
		call, applied := a.call("postgres_write", sqlArgs("UPDATE orders SET total = 0 WHERE status = 'bad'")), make(chan *adapterv1.ApplyResponse)
		digest := a.preview(call).GetStateDigest() // no row lock is in its way
		go func() { applied <- a.Apply(call, digest) }()
		if want == "STATE_CHANGED" {
			a.await("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND application_name = 'interlock "+call.GetActionId()+"'", "1")
			must(t, rival.Commit(t.Context()))
		}
		wantText(t, options, (<-applied).String()+a.text("SELECT min(total) > 0 FROM orders"), "NOT_APPLIED", want, "true")
	}
}

func TestWhatCannotBeCapturedIsIrreversibleAndStillVerifies(t *testing.T) {
	t.Parallel()
	a := start(t, `
		CREATE TABLE log (line text); INSERT INTO log VALUES ('a'), ('a');
		CREATE TABLE big (id int PRIMARY KEY, v text); INSERT INTO big SELECT n, 'v' FROM generate_series(1, 3000) n;
		CREATE TABLE lines (id int PRIMARY KEY, of int REFERENCES orders ON DELETE CASCADE); INSERT INTO lines VALUES (1, 1), (2, 1);
		CREATE TABLE notes (on_line int REFERENCES lines ON DELETE SET NULL);
		UPDATE users SET name = 'ghp_' || repeat('a', 36) WHERE id = 2; UPDATE big SET v = repeat('x', 600000) WHERE id = 1`, "")
	for _, c := range [][2]string{
		{"UPDATE log SET line = 'b' WHERE line = 'a'", "no key"},
		{"INSERT INTO log VALUES ('c')", "no key"},
		{"UPDATE big SET v = 'w' WHERE id = 1", "too large"},
		{"UPDATE big SET v = 'y' WHERE id > 0", "NOT SHOWN: 2980 rows"},
		{"DELETE FROM big WHERE id > 100", "DELETE_DATA"},
		{"UPDATE big SET id = -id WHERE id = 5", "keys change"},
		{"DELETE FROM users WHERE id = 2", "secret"},
		{"DELETE FROM orders WHERE id = 1", `[{"schema":"public","table":"lines","action":"delete","rows":2},{"schema":"public","table":"notes","action":"set null","rows":-1}]`},
	} {
		preview, _, _ := a.change(a.call("postgres_write", sqlArgs(c[0])))
		wantText(t, c[0], fmt.Sprint(preview.GetSummary(), preview.GetDiff(), preview.GetFactsJson(), preview.GetClasses(), " irreversible=", preview.GetIrreversible()), c[1], "irreversible=true")
	}
	if preview, _, _ := a.change(a.call("postgres_write", sqlArgs("DELETE FROM orders WHERE id = 2"))); preview.GetIrreversible() {
		t.Error("a delete that cascades to no row is irreversible")
	}
}

func TestWriteThatCannotBeShownIsRefusedWithItsReason(t *testing.T) {
	t.Parallel()
	a := start(t, "CREATE VIEW v AS TABLE orders; CREATE RULE r AS ON DELETE TO users DO INSTEAD NOTHING; CREATE TABLE two AS VALUES (1), (1)", "")
	for args, want := range map[string]string{
		sqlArgs("SELECT 1"): "must be an INSERT", sqlArgs("TRUNCATE orders"): "postgres_ddl", sqlArgs("DELETE FROM orders WHERE id = 1; DROP TABLE users"): "one statement",
		sqlArgs("INSERT INTO orders (id) VALUES (1) ON CONFLICT DO NOTHING"):            "ON CONFLICT",
		sqlArgs("WITH d AS (DELETE FROM users) DELETE FROM orders WHERE id = 1"):        "inside WITH",
		sqlArgs("DELETE FROM v WHERE id = 1"):                                           "a view",
		sqlArgs("DELETE FROM users WHERE id = 1"):                                       "the rule r",
		sqlArgs("UPDATE pg_class SET relname = 'x' WHERE oid = 0"):                      "system catalogue",
		sqlArgs("UPDATE orders SET status = pg_advisory_lock(1)::text WHERE id = 1"):    "effect",
		sqlArgs("UPDATE orders SET statsu = 'x' WHERE id = 1"):                          "statsu",
		sqlArgs("UPDATE orders SET status = $2 WHERE id = $1", "1"):                     "takes 2, and 1",
		sqlArgs("UPDATE orders SET status = 'x' FROM two WHERE id = column1"):           "more than once",
		sqlArgs("UPDATE orders SET status = '[REDACTED]' WHERE id = 1"):                 "the mark",
		sqlArgs("INSERT INTO orders (id) VALUES (1)"):                                   "already",
		`{"sql": "UPDATE orders SET total = 0 WHERE status = 'bad'", "expect_rows": 0}`: "3 rows, not the 0",
	} {
		wantText(t, args, a.Preview(a.call("postgres_write", args)).GetFailure().GetMessage(), want)
	}
	for _, sql := range []string{"DELETE FROM orders", "UPDATE orders SET total = id WHERE 1 = 1"} {
		wantText(t, sql, a.preview(a.call("postgres_write", sqlArgs(sql))).GetFactsJson(), `"unfiltered":true`)
	}
}

func TestInsertTellsItsKeysAndWhatItReturns(t *testing.T) {
	t.Parallel()
	a := start(t, "", "")
	_, applied, _ := a.change(a.call("postgres_write", sqlArgs("INSERT INTO orders (total) VALUES (5) RETURNING id, status")))
	wantText(t, "the result", applied.GetResultJson(), `"rows_affected":1`, `"keys":[{"id":"7"}]`, `"rows":[[7,"new"]]`)
	if nothing, _, _ := a.change(a.call("postgres_write", sqlArgs("DELETE FROM orders WHERE id = 99"))); nothing.GetBeforeJson() != nothing.GetAfterJson() {
		t.Errorf("no row matches, and the preview is %v", nothing)
	}
}
