package postgres

import (
	"strings"
	"testing"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

func TestScopeHoldsHoweverATableIsNamed(t *testing.T) {
	t.Parallel()
	a := start(t, `
		DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = hr, public', current_database()); END $$;
		CREATE VIEW pay AS TABLE hr.salaries;
		CREATE MATERIALIZED VIEW stored AS TABLE pay;
		CREATE TABLE notes (note text); CREATE TABLE hr.notes_of_hr () INHERITS (notes);
		CREATE TABLE hr.badges (owner int REFERENCES users ON DELETE CASCADE); INSERT INTO hr.badges VALUES (1);
		CREATE FUNCTION peek() RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT note FROM hr.salaries';
		ANALYZE`, "", "public")
	for _, sql := range []string{
		"TABLE hr.salaries", "TABLE salaries", "TABLE hr.absent", "TABLE pay", "TABLE stored", "TABLE notes", "SELECT (SELECT note FROM salaries) FROM users", "TABLE pg_stats",
		"WITH salaries AS (TABLE salaries) TABLE salaries", "WITH a AS (TABLE salaries), salaries AS (SELECT 1) TABLE a", "SELECT * FROM (WITH salaries AS (SELECT) SELECT) x, salaries",
		"(WITH salaries AS (SELECT 1, 'x') TABLE salaries) UNION TABLE salaries", "EXPLAIN TABLE salaries", "SHOW ALL",
	} {
		if failure := a.query(sql).GetFailure(); failure.GetKind() != adapterv1.FailureKind_FAILURE_KIND_OUT_OF_SCOPE {
			t.Errorf("%s: %v", sql, failure)
		}
	}
	for _, sql := range []string{"SELECT peek()", "SELECT schema_to_xml('hr', true, true, '')", "SELECT query FROM pg_stat_get_activity(NULL)"} {
		wantText(t, sql, a.query(sql).GetFailure().GetKind().String(), "REJECTED")
	}
	for tool, statements := range map[string][]string{
		"postgres_write": {
			"UPDATE salaries SET note = '' WHERE id = 1", "UPDATE users SET name = (SELECT note FROM salaries) WHERE id = 1", "DELETE FROM users WHERE id = 1",
			"WITH salaries AS (SELECT) DELETE FROM salaries WHERE id = 1",
		},
		"postgres_ddl": {"CREATE TABLE fresh ()", "DROP TABLE salaries", "CREATE VIEW public.v AS TABLE salaries", "CREATE VIEW public.salaries AS TABLE salaries", "ALTER TABLE users ADD FOREIGN KEY (id) REFERENCES salaries"},
	} {
		for _, sql := range statements {
			wantText(t, sql, a.Preview(a.call(tool, sqlArgs(sql))).GetFailure().GetKind().String(), "OUT_OF_SCOPE")
		}
	}
	wantText(t, "a table in scope", a.query("WITH salaries AS (TABLE users) SELECT name FROM salaries").GetResultJson(), "ann")
	if listed := a.Read(a.call("postgres_schema", "{}")).GetResultJson(); !strings.Contains(listed, "users") || strings.Contains(listed, "salaries") {
		t.Errorf("the listing is %s", listed)
	}
	a.change(a.call("postgres_write", sqlArgs("DELETE FROM users WHERE id = 2")))
}

const maskedShop = `
	CREATE VIEW names AS SELECT id, name FROM users;
	CREATE VIEW everything AS TABLE users; CREATE VIEW above AS SELECT * FROM everything;
	CREATE VIEW whole AS SELECT u::text FROM users u; CREATE VIEW renamed AS SELECT c FROM users u (a, b, c);
	CREATE TABLE staff () INHERITS (users); INSERT INTO staff VALUES (3, 'cy', 'SSN-333');
	CREATE TABLE people (id int PRIMARY KEY, name text NOT NULL, ssn text); INSERT INTO people TABLE ONLY users;
	CREATE FUNCTION peek() RETURNS text LANGUAGE sql STABLE AS 'SELECT min(ssn) FROM users';
	ANALYZE`

func TestNothingUnmasksAColumn(t *testing.T) {
	t.Parallel()
	a := start(t, maskedShop, "masked_columns: [public.users.SSN, '*.people.ssn']")
	for sql, want := range map[string]string{
		"SELECT * FROM users WHERE id = 1":                                `[[1,"ann","[REDACTED]"]]`,
		"SELECT ssn AS x, upper(ssn), public.users.ssn FROM users":        "REDACTED",
		"SELECT u::text, to_jsonb(u), u.row_to_json FROM users u":         "REDACTED",
		"SELECT c FROM users u (a, b, c)":                                 "REDACTED",
		"TABLE ONLY users":                                                "REDACTED",
		"TABLE staff":                                                     "REDACTED",
		"WITH users AS (TABLE users) SELECT * FROM users":                 "REDACTED",
		"SELECT count(*) FROM users WHERE ssn LIKE 'SSN-1%'":              "[[0]]",
		"SELECT count(*) FROM users JOIN people USING (id)":               "[[2]]",
		"SELECT name FROM names ORDER BY id":                              `[["ann"],["bob"],["cy"]]`,
		"SELECT ssn::int FROM users":                                      "REDACTED",
		"EXPLAIN ANALYZE SELECT * FROM users WHERE ssn = 'SSN' || '-111'": "rows=0",
		"SELECT * FROM users TABLESAMPLE bernoulli (100)":                 "masked",
		"TABLE above":            "masked",
		"TABLE whole":            "masked",
		"TABLE renamed":          "masked",
		"SELECT peek()":          "masked",
		"SELECT * FROM pg_stats": "masked",
		"SELECT table_to_xml('users', true, true, '')": "refused",
	} {
		response := a.query(sql)
		said := response.GetResultJson() + response.GetFailure().GetMessage()
		if wantText(t, sql, said, want); strings.Contains(said, "SSN-") {
			t.Errorf("%s gave %s", sql, said)
		}
	}
	for tool, statements := range map[string][]string{
		"postgres_write": {
			"UPDATE people SET name = ssn WHERE id = 1", "UPDATE people p SET name = p::text WHERE id = 1", "UPDATE people p SET name = p.to_jsonb WHERE id = 1",
			"UPDATE people SET name = (people.*)::text WHERE id = 1", "DELETE FROM people WHERE ssn LIKE 'S%'", "UPDATE people SET ssn = 'x' WHERE id = 1",
			"UPDATE people SET name = 'x' WHERE id = 1 RETURNING *", "INSERT INTO people VALUES (9, 'x', 'y')",
		},
		"postgres_ddl": {"ALTER TABLE people RENAME ssn TO x", "ALTER TABLE people RENAME TO x", "ALTER TABLE people ADD x text GENERATED ALWAYS AS (ssn) STORED", "CREATE VIEW v AS TABLE people"},
	} {
		for _, sql := range statements {
			wantText(t, sql, a.Preview(a.call(tool, sqlArgs(sql))).GetFailure().GetMessage(), "masked")
		}
	}
	wantText(t, "a copy", a.Preview(a.call("postgres_write", sqlArgs("UPDATE orders SET status = (SELECT min(ssn) FROM users) WHERE id = 1"))).GetFailure().GetMessage(), "the mark")

	broken := a.call("postgres_write", sqlArgs("UPDATE people SET name = NULL WHERE id = 1"))
	failed := a.Apply(broken, a.preview(broken).GetStateDigest()) // the server's detail quotes the row
	renamed, _, undo := a.change(a.call("postgres_write", sqlArgs("UPDATE people SET name = 'anne' WHERE id = 1")))
	a.undo(undo)
	deleted, _, _ := a.change(a.call("postgres_write", sqlArgs("DELETE FROM people WHERE id = 2")))
	if said := failed.String() + renamed.String() + undo.String() + deleted.String(); strings.Contains(said, "SSN-") || failed.GetFailure() == nil || !deleted.GetIrreversible() {
		t.Errorf("the writes gave %s", said)
	}
}
