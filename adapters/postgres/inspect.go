package postgres

import (
	"context"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	"github.com/interlock/interlock/internal/glob"
)

// secretCatalogs hold passwords, or the bytes of other tables.
var secretCatalogs = []string{
	"pg_authid", "pg_shadow", "pg_user_mapping", "pg_user_mappings", "user_mapping_options", "_pg_user_mappings", "pg_subscription",
	"pg_largeobject", "pg_hba_file_rules", "pg_file_settings",
}

// quotingCatalogs hold values from any table, so they would get round a scope or a mask.
var quotingCatalogs = glob.Set{"pg_statistic", "pg_statistic_ext_data", "pg_stats*", "pg_stat_activity"}

const catalogSchema = "pg_catalog"

// inspection follows a statement's names, as the server resolves them, through views and functions.
type inspection struct {
	*session
	scope glob.Set
	// forWrite allows nextval.
	forWrite bool
	// tables has every relation that was met, by its name as written.
	tables map[string]*table
	// cleared has the lookups of functions that were made.
	cleared map[lookup]bool
	// lookedFurther means that the judgement rests on the text of a function, or on masks or relatives.
	lookedFurther bool
}

// seesAll reports whether neither a scope nor a mask hides anything in the database.
func (s *session) seesAll(scope glob.Set) bool {
	return scope.All() && len(s.options.MaskedColumns) == 0
}

func (in *inspection) narrowed() bool { return !in.seesAll(in.scope) }

// inspect refuses a statement that reaches outside a scope, or that calls a function with an effect.
func (s *session) inspect(ctx context.Context, statement *syntax.Mentions, scope glob.Set, forWrite bool) (*inspection, error) {
	if len(scope) == 0 {
		return nil, kit.OutOfScopef("you have no schema in scope")
	}
	in := &inspection{s, scope, forWrite, map[string]*table{}, map[lookup]bool{}, false}
	tables, lookups := statement.Tables, lookupsOf(statement)
	views := map[*table]syntax.Statement{}
	for len(tables)+len(lookups) > 0 {
		var routines []routine
		lookups = in.queueRoutines(lookups, &routines)
		met, err := in.meet(ctx, tables)
		if err == nil {
			lookups, err = in.judgeRoutines(lookups, routines)
		}
		if err != nil {
			return nil, err
		}
		tables = nil
		for _, t := range met {
			if t.View == "" {
				continue
			}
			if views[t], err = syntax.Parse(t.View); err != nil {
				return nil, kit.Rejectedf("the view %s can't be checked: %v", t.name(), err)
			}
			inner := syntax.Survey(views[t].Node)
			tables, lookups = append(tables, inner.Tables...), append(lookups, lookupsOf(inner)...)
		}
	}
	for view, query := range views {
		if err := in.checkViewShowsNoMasked(view, query); err != nil {
			return nil, err
		}
	}
	return in, nil
}

func (in *inspection) table(name *pg.RangeVar) *table { return in.tables[syntax.TableName(name).SQL()] }

// meet resolves and checks the tables that are new.
func (in *inspection) meet(ctx context.Context, names []*pg.RangeVar) (met []*table, _ error) {
	var written []string
	for _, name := range names {
		// Before the lookup, so that the answer doesn't tell what exists.
		if schema := name.GetSchemaname(); schema != "" && !in.scope.Match(schema) {
			return nil, in.outside(schema)
		}
		if in.table(name) == nil {
			written = append(written, syntax.TableName(name).SQL())
		}
	}
	slices.Sort(written)
	var found []relation
	if written = slices.Compact(written); len(written) > 0 {
		collect(in.session, &found, relationsQuery, written)
	}
	if err := in.flush(ctx); err != nil {
		return nil, err
	}
	for i := range found {
		t := &table{relation: &found[i]}
		if err := in.checkRelation(t.relation); err != nil {
			return nil, err
		}
		in.tables[t.Written], met = t, append(met, t)
	}
	if i := slices.IndexFunc(written, func(name string) bool { return in.tables[name] == nil }); i >= 0 {
		return nil, unfitf("there is no table or view %s; postgres_schema lists them", written[i])
	}
	hasFamily := slices.ContainsFunc(met, func(t *table) bool { return t.HasChildren })
	if len(met) == 0 || !in.forWrite && len(in.options.MaskedColumns) == 0 && (in.scope.All() || !hasFamily) {
		return met, nil
	}
	in.lookedFurther = true
	relatives, err := in.detail(ctx, met...)
	for _, r := range relatives {
		if r.Below && !in.scope.Match(r.Schema) {
			return nil, in.outside(r.Schema)
		}
	}
	return met, err
}

func (in *inspection) checkRelation(r *relation) error {
	switch system := isSystem(r.Schema); {
	case !in.scope.Match(r.Schema):
		return in.outside(r.Schema)
	case r.Kind == "t", system && slices.Contains(secretCatalogs, r.Name):
		return kit.Rejectedf("%s holds secrets, and is never read", r.name())
	case system && in.narrowed() && quotingCatalogs.Match(r.Name):
		return kit.Rejectedf("%s quotes values from every table, and some are masked or outside your scope", r.name())
	}
	return nil
}

func isSystem(schema string) bool {
	return strings.HasPrefix(schema, "pg_") || schema == "information_schema"
}

func (in *inspection) outside(schema string) error { return outside(schema, in.scope) }

func outside(schema string, scope glob.Set) error {
	return kit.OutOfScopef("the statement reaches the schema %q, which is outside your scope: %s", schema, strings.Join(scope, ", "))
}
