package postgres

import (
	"context"
	"regexp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
)

// The operations of postgres_write.
const (
	inserting = "insert"
	updating  = "update"
	deleting  = "delete"
)

// target is the table that a write changes.
type target struct {
	*table
	// key is empty where no columns tell the rows apart.
	key      []string
	triggers []trigger
	// types has each column's type, for casts.
	types map[string]*pg.TypeName
}

type trigger struct {
	Name string
	// Rewrites means that it runs before each row is written, and so may alter it.
	Rewrites bool
	// Source is its function's, and Arguments are those that it is given.
	Source, Arguments string
}

// keyQuery prefers the primary key. Children by inheritance may repeat any key.
const keyQuery = `SELECT ARRAY(SELECT attname::text FROM unnest(indkey[0:indnkeyatts - 1]) k JOIN pg_attribute ON (attrelid, attnum) = (indrelid, k))
	FROM pg_index WHERE indrelid = $1 AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
	AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = indrelid AND attnum = ANY(indkey[0:indnkeyatts - 1]) AND NOT attnotnull)
	AND NOT EXISTS (SELECT FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid WHERE inhparent = indrelid AND NOT relispartition)
	ORDER BY indisprimary DESC, indexrelid LIMIT 1`

const triggersQuery = `WITH RECURSIVE family AS (SELECT $1::oid AS member UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = member)
	SELECT DISTINCT tgname, tgtype & 3 = 3, prosrc, encode(tgargs, 'escape') FROM family JOIN pg_trigger ON tgrelid = member JOIN pg_proc p ON p.oid = tgfoid
	WHERE NOT tgisinternal AND tgenabled IN ('O', 'A') AND tgtype & $2::int <> 0 ORDER BY 1, 2, 3, 4`

// triggerEvents are the bits of pg_trigger.tgtype.
var triggerEvents = map[string]int{inserting: 4, deleting: 8, updating: 16}

func (s *session) target(ctx context.Context, t *table, operation string) (*target, error) {
	if t.Kind != "r" && t.Kind != "p" || isSystem(t.Schema) {
		return nil, kit.Rejectedf("%s is a view, a foreign table or a system catalogue, so its rows can't be shown first; name an ordinary table", t.name())
	}
	out := &target{table: t, types: map[string]*pg.TypeName{}}
	var keys []struct{ Columns []string }
	var rules []struct{ Name string }
	collect(s, &keys, keyQuery, t.OID)
	collect(s, &out.triggers, triggersQuery, t.OID, triggerEvents[operation])
	collect(s, &rules, "SELECT rulename FROM pg_rewrite WHERE ev_class = $1", t.OID)
	if err := s.flush(ctx); err != nil {
		return nil, err
	} else if rules != nil {
		return nil, kit.Rejectedf("%s has the rule %s, which can turn a statement into any other", t.name(), rules[0].Name)
	}
	if keys != nil && !slices.ContainsFunc(keys[0].Columns, func(name string) bool { return !t.shows(name) }) {
		out.key = keys[0].Columns
	}
	var casts []string
	for _, c := range t.columns {
		casts = append(casts, "NULL::"+c.Type)
	}
	parsed, err := syntax.Parse("SELECT " + strings.Join(casts, ", "))
	for i, item := range parsed.GetSelectStmt().GetTargetList() {
		out.types[t.columns[i].Name] = item.GetResTarget().GetVal().GetTypeCast().GetTypeName()
	}
	return out, err
}

func (t *table) shows(column string) bool {
	return t.column(column).Readable && !slices.Contains(t.masked, column)
}

func (t *target) hasRewriter() bool {
	return slices.ContainsFunc(t.triggers, func(each trigger) bool { return each.Rewrites })
}

var (
	comments = regexp.MustCompile(`(?s)/\*.*?\*/|--[^\n]*`)
	// assignment finds NEW.column where PL/pgSQL sets it, and not where it compares it.
	assignment = regexp.MustCompile(`(?i)(?:;|\bbegin|\bthen|\belse|\bloop)\s*new\s*\.\s*"?([^\s":=]+)"?\s*:?=|\binto\s+(?:strict\s+)?new\s*\.\s*"?([^\s",;]+)`)
)

// rewrites reports whether a trigger seems to set a column. If one does so
// unseen, the write is rolled back for differing from its preview.
func (t *target) rewrites(column string) bool {
	return slices.ContainsFunc(t.triggers, func(each trigger) bool {
		named := strings.Split(each.Arguments, `\000`)
		for _, match := range assignment.FindAllStringSubmatch(comments.ReplaceAllString(each.Source, " "), -1) {
			named = append(named, match[1]+match[2])
		}
		return each.Rewrites && slices.ContainsFunc(named, func(name string) bool { return strings.EqualFold(name, column) })
	})
}
