package postgres

import (
	"regexp"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	"github.com/interlock/interlock/internal/glob"
)

// A function that the server marks as volatile may have an effect, and is
// refused unless it is built in and listed here.
var harmless = glob.Set{
	"random", "random_normal", "gen_random_uuid", "uuid_generate_v*", "uuidv4", "uuidv7", "array_shuffle", "array_sample",
	"clock_timestamp", "timeofday", "pg_sleep*", "current_query", "pg_*_size", "pg_partition_*", "pg_sequence_last_value",
	"pg_is_in_recovery", "pg_current_wal_*lsn", "pg_last_wal_*_lsn", "pg_last_xact_replay_timestamp", "pg_is_wal_replay_paused",
	"pg_get_wal_replay_pause_state", "pg_blocking_pids", "pg_safe_snapshot_blocking_pids", "pg_lock_status", "pg_xact_status",
	"pg_stat_get_xact_*", "pg_stat_statements", "pg_stat_statements_info", "pg_collation_actual_version", "pg_jit_available",
}

// These aren't marked as volatile, but run SQL that nobody has judged, or use up a transaction id.
var disguised = glob.Set{"table_to_xml*", "schema_to_xml*", "database_to_xml*", "crosstab*", "connectby", "xpath_table", "txid_current", "pg_current_xact_id"}

// quoting functions give the text of other sessions' statements.
var quoting = glob.Set{"pg_stat_get_activity", "pg_stat_get_backend_activity", "pg_stat_statements"}

// lookup is a name that may lead to code.
type lookup struct {
	kind string
	// Schema is "" for the search path, and anywhere for a name from a function's text.
	syntax.Name
}

const anywhere = "*"

// routine is a function, or a pointer to some in its text.
type routine struct {
	Kind, Schema, Name string
	Visible, Volatile  bool
	// Text is empty for what is compiled into the server or an extension.
	Text string
}

const functionsQuery = `SELECT $2::text, (SELECT nspname FROM pg_namespace WHERE oid = pronamespace), proname, pg_function_is_visible(oid), provolatile = 'v',
	CASE WHEN oid < ` + firstUserOID + ` THEN ''
		WHEN prokind = 'a' THEN (SELECT concat_ws('(', aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn, '') FROM pg_aggregate WHERE aggfnoid = p.oid)
		WHEN prolang IN (12, 13) THEN '' -- internal, and C
		ELSE pg_get_functiondef(oid) END
	FROM pg_proc p WHERE proname = ANY((SELECT $1::name[])::name[])`

// routineQueries find, for each kind of lookup, what could run.
var routineQueries = []struct{ kind, sql string }{
	{"function", functionsQuery + ` AND (oid >= ` + firstUserOID + ` OR provolatile <> 'i')`},
	{"field", functionsQuery + ` AND (oid >= ` + firstUserOID + ` OR provolatile <> 'i') AND pronargs - pronargdefaults <= 1 AND proargtypes[0] <> 'internal'::regtype`},
	{"operator", `SELECT $2::text, '', oprname, true, false, oprcode::text || '(' FROM pg_operator WHERE oprname::text || '' = ANY((SELECT $1::name[])::name[]) AND oid >= ` + firstUserOID},
	{"type", `SELECT $2::text, '', typname, true, false, code FROM pg_type t, LATERAL (
		SELECT castfunc::regproc::text || '(' FROM pg_cast WHERE casttarget = t.oid AND oid >= ` + firstUserOID + `
		UNION ALL SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contypid = t.oid) AS found (code) WHERE typname = ANY((SELECT $1::name[])::name[])`},
}

func lookupsOf(m *syntax.Mentions) (lookups []lookup) {
	for _, name := range m.Functions {
		lookups = append(lookups, lookup{"function", name})
	}
	for kind, names := range map[string][]string{"field": m.Fields, "operator": m.Operators, "type": m.Types} {
		for _, name := range names {
			lookups = append(lookups, lookup{kind, syntax.Name{Name: name}})
		}
	}
	return lookups
}

// queueRoutines returns the lookups that are new.
func (in *inspection) queueRoutines(lookups []lookup, into *[]routine) (fresh []lookup) {
	names := map[string][]string{}
	for _, l := range lookups {
		if l.Name.Name != "" && !in.cleared[l] {
			in.cleared[l], fresh, names[l.kind] = true, append(fresh, l), append(names[l.kind], l.Name.Name)
		}
	}
	for _, query := range routineQueries {
		if len(names[query.kind]) > 0 {
			collect(in.session, into, query.sql, names[query.kind], query.kind)
		}
	}
	return fresh
}

var (
	callInText    = regexp.MustCompile(`(?s)(?:"((?:[^"]|"")+)"|([\pL_][\pL\d_$]*))(?:\s|/\*.*?\*/|--[^\n]*\n)*\(`)
	runsAnySQL    = regexp.MustCompile(`(?i)\bexecute\b|\n LANGUAGE (?:[^sp]|pl[^p]|plp[^g])`)
	mayReadTables = regexp.MustCompile(`(?i)\b(?:from|table)\b`)
)

// judgeRoutines refuses a name if any function that it could stand for is refused.
// It returns the names that those functions call, since a marking can be wrong.
func (in *inspection) judgeRoutines(lookups []lookup, routines []routine) (next []lookup, _ error) {
	for _, r := range routines {
		meant := slices.ContainsFunc(lookups, func(l lookup) bool {
			return l.kind == r.Kind && l.Name.Name == r.Name && (l.Schema == anywhere || l.Schema == r.Schema || l.Schema == "" && r.Visible)
		})
		name, compiled := r.Schema+"."+r.Name, r.Text == ""
		if !meant || r.Schema != "" && in.options.AllowFunctions.Match(name) {
			continue
		}
		const orAllow = "; an operator who knows it to be safe can add it to allow_functions"
		switch {
		case r.Volatile && compiled && (harmless.Match(r.Name) || in.forWrite && r.Name == "nextval") && !quoting.Match(r.Name):
		case compiled && quoting.Match(r.Name):
			if in.narrowed() {
				return nil, kit.Rejectedf("%s quotes other sessions' statements, and some values are masked or outside your scope", name)
			}
		case r.Volatile, compiled && disguised.Match(r.Name), runsAnySQL.MatchString(r.Text):
			return nil, kit.Rejectedf("the function %s may have an effect, so it is refused%s", name, orAllow)
		case in.narrowed() && mayReadTables.MatchString(r.Text):
			return nil, kit.Rejectedf("the function %s may read tables, and some are masked or outside your scope%s", name, orAllow)
		}
		in.lookedFurther = in.lookedFurther || !compiled
		for _, call := range callInText.FindAllStringSubmatch(r.Text, -1) {
			if called := strings.ReplaceAll(call[1], `""`, `"`) + strings.ToLower(call[2]); called != r.Name {
				next = append(next, lookup{"function", syntax.Name{Schema: anywhere, Name: called}})
			}
		}
	}
	return next, nil
}
