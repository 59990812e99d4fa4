package postgres

import "testing"

func TestEachFormOfDDLVerifiesAndIsIrreversibleWhereItDropsData(t *testing.T) {
	t.Parallel()
	a := start(t, "", "")
	for _, c := range []struct {
		sql          string
		irreversible bool
	}{
		{"CREATE TABLE notes (id serial PRIMARY KEY, parent int REFERENCES notes, of int REFERENCES orders, at timestamptz DEFAULT now())", false},
		{"ALTER TABLE notes ADD body text, ALTER body SET DEFAULT 'x', ALTER at SET NOT NULL, ADD CHECK (id > 0)", false},
		{"ALTER TABLE notes ALTER body SET DEFAULT 'y', ALTER at DROP NOT NULL, ALTER at DROP DEFAULT", false},
		{"ALTER TABLE notes ADD CONSTRAINT short CHECK (length(body) < 9) NOT VALID", false},
		{"ALTER TABLE notes VALIDATE CONSTRAINT short", false},
		{"ALTER TABLE notes DROP CONSTRAINT short, ADD CONSTRAINT short CHECK (length(body) < 5)", false},
		{"CREATE INDEX ON notes (of)", false},
		{"CREATE UNIQUE INDEX CONCURRENTLY by_body ON notes (lower(body))", false},
		{"DROP INDEX CONCURRENTLY by_body", false},
		{"ALTER TABLE notes RENAME body TO text", false},
		{"ALTER TABLE notes RENAME TO memos", false},
		{"CREATE VIEW hr.v AS SELECT id FROM memos", false},
		{"CREATE OR REPLACE VIEW hr.v AS SELECT id, text FROM memos", false},
		{"DROP VIEW hr.v", false},
		{"CREATE SEQUENCE s", false},
		{"ALTER TABLE memos ALTER text TYPE varchar(3)", true},
		{"ALTER TABLE memos DROP text", true},
		{"TRUNCATE users", true},
		{"DROP TABLE memos, users", true},
	} {
		preview, _, _ := a.change(a.call("postgres_ddl", sqlArgs(c.sql)))
		if wantText(t, c.sql, preview.GetDiff(), "+"+c.sql); preview.GetIrreversible() != c.irreversible || preview.GetBeforeJson() == preview.GetAfterJson() {
			t.Errorf("%s: %v", c.sql, preview)
		}
	}
	for _, sql := range []string{"DROP TABLE IF EXISTS users", "CREATE TABLE IF NOT EXISTS orders ()", "ALTER TABLE orders ADD IF NOT EXISTS total int, DROP IF EXISTS absent"} {
		if preview, _, _ := a.change(a.call("postgres_ddl", sqlArgs(sql))); preview.GetIrreversible() || preview.GetBeforeJson() != preview.GetAfterJson() {
			t.Errorf("%s changes nothing, but: %v", sql, preview)
		}
	}
}

func TestOtherDDLIsRefused(t *testing.T) {
	t.Parallel()
	a := start(t, "", "")
	for sql, want := range map[string]string{
		"GRANT ALL ON orders TO PUBLIC": "must be", "CREATE ROLE r": "must be", "CREATE FUNCTION f() RETURNS int RETURN 1": "must be", "DROP SCHEMA hr": "must be",
		"ALTER TABLE orders DISABLE ROW LEVEL SECURITY": "must be", "ALTER TABLE orders OWNER TO postgres": "must be", "CREATE TABLE t AS TABLE orders": "must be",
		"DROP TABLE orders CASCADE": "CASCADE", "TRUNCATE orders CASCADE": "CASCADE", "DROP TABLE absent": "no such", "CREATE TABLE orders ()": "exists already",
		"ALTER TABLE orders ADD x bool DEFAULT pg_try_advisory_lock(1)": "effect", "ALTER TABLE pg_class ADD x int": "server's own",
	} {
		wantText(t, sql, a.Preview(a.call("postgres_ddl", sqlArgs(sql))).GetFailure().GetMessage(), want)
	}
}
