package postgres

import (
	"context"
	"strings"
)

// isNew stands for a part that is there, and isn't the one that was before.
const isNew = "(new)"

// partsQuery takes a relation apart. Each value ends with a number that differs when the part is made anew.
const partsQuery = `WITH r AS (SELECT * FROM pg_class WHERE oid = to_regclass($1)), a AS (SELECT a.* FROM pg_attribute a, r WHERE attrelid = r.oid AND attnum > 0 AND NOT attisdropped)
	SELECT 'relation', ` + kindInWords + ` || ' #' || oid FROM r
	UNION ALL SELECT 'column ' || attname, format_type(atttypid, atttypmod) || ' #' || attnum FROM a
	UNION ALL SELECT 'type of ' || attname, format_type(atttypid, atttypmod) || ' #' || xmin FROM pg_attribute WHERE (attrelid, attnum) IN (SELECT attrelid, attnum FROM a)
	UNION ALL SELECT 'not null ' || attname, 'true' FROM a WHERE attnotnull
	UNION ALL SELECT 'default of ' || attname, pg_get_expr(adbin, adrelid) || ' #' || d.oid FROM a JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
	UNION ALL SELECT 'constraint ' || conname, pg_get_constraintdef(c.oid) || ' #' || c.oid FROM pg_constraint c, r WHERE conrelid = r.oid
	UNION ALL SELECT 'unvalidated ' || conname, 'true' FROM pg_constraint, r WHERE conrelid = r.oid AND NOT convalidated
	UNION ALL SELECT 'constraints', string_agg(conname, ', ' ORDER BY conname) FROM pg_constraint, r WHERE conrelid = r.oid HAVING count(*) > 0
	UNION ALL SELECT 'indexes', string_agg(relname, ', ' ORDER BY relname) FROM pg_class WHERE oid IN (SELECT indexrelid FROM pg_index, r WHERE indrelid = r.oid AND indisvalid) HAVING count(*) > 0
	UNION ALL SELECT 'index', pg_get_indexdef(indexrelid) FROM pg_index, r WHERE indexrelid = r.oid AND indisvalid
	UNION ALL SELECT 'query', pg_get_viewdef(r.oid) || ' #' || w.xmin FROM pg_rewrite w, r WHERE ev_class = r.oid AND rulename = '_RETURN'
	UNION ALL SELECT 'rows', 'stored #' || sum(pg_relation_filenode(relid)::bigint) FROM r, LATERAL (SELECT r.oid UNION SELECT relid FROM pg_partition_tree(r.oid)) AS tree (relid)
		WHERE relkind IN ('r', 'p') HAVING count(pg_relation_filenode(relid)) > 0`

// parts has nothing for a relation that doesn't exist.
func (s *session) parts(ctx context.Context, relation string) (map[string]string, error) {
	var found []struct{ Name, Value string }
	collect(s, &found, partsQuery, relation)
	err := s.flush(ctx)
	parts := map[string]string{}
	for _, part := range found {
		parts[part.Name] = part.Value
	}
	return parts, err
}

func withoutNumber(value string) string {
	if at := strings.LastIndex(value, " #"); at >= 0 {
		return value[:at]
	}
	return value
}
