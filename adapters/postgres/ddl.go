package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	postgresv1 "github.com/interlock/interlock/gen/interlock/tools/postgres/v1"
)

// alteration is what a DDL statement would do, worked out from its tree and the catalogue.
type alteration struct {
	*session
	ctx       context.Context // it lives for one call
	statement syntax.Statement
	facts     *postgresv1.DdlFacts
	// stored and planned have the parts of each relation that it touches, as they are and as they will be.
	stored, planned map[syntax.Name]map[string]string
	touched         []syntax.Name
	created         *pg.RangeVar
	concurrent      bool
	// err is the first failure, after which the steps do nothing.
	err error
}

func (s *session) planDDL(ctx context.Context, args *postgresv1.Ddl) (*alteration, error) {
	statement, err := parse(args.GetSql())
	if err != nil {
		return nil, err
	}
	a := &alteration{session: s, ctx: ctx, statement: statement, facts: &postgresv1.DdlFacts{}}
	a.stored, a.planned = map[syntax.Name]map[string]string{}, map[syntax.Name]map[string]string{}
	if a.plan(); a.err != nil {
		return nil, a.err
	}
	mentions := syntax.Survey(statement.Node)
	if mentions.Writes > 0 {
		return nil, kit.Invalidf("sql: can't hold a write")
	}
	// What it names besides its targets, it reads or refers to.
	mentions.Tables = slices.DeleteFunc(mentions.Tables, func(name *pg.RangeVar) bool {
		return slices.ContainsFunc(a.touched, func(t syntax.Name) bool {
			return t.Name == name.GetRelname() && a.stored[t]["relation"] == "" && (name.GetSchemaname() == t.Schema || name.GetSchemaname() == "" && name == a.created)
		}) || a.refersToItself(name)
	})
	for _, name := range a.touched {
		if a.stored[name]["relation"] != "" {
			mentions.Tables = append(mentions.Tables, &pg.RangeVar{Schemaname: name.Schema, Relname: name.Name})
		}
	}
	in, err := s.inspect(ctx, mentions, s.Scope, true)
	if err != nil {
		return nil, err
	}
	for _, written := range slices.Sorted(maps.Keys(in.tables)) {
		if t := in.tables[written]; len(t.masked) > 0 {
			return nil, kit.Rejectedf("%s has masked columns, which a change to the schema could uncover", t.name())
		} else if !s.ReadScope.Match(t.Schema) {
			return nil, outside(t.Schema, s.ReadScope)
		}
	}
	return a, nil
}

// refersToItself finds the foreign key of a new table that points at that same table.
func (a *alteration) refersToItself(name *pg.RangeVar) bool {
	return a.statement.GetCreateStmt() != nil && name.GetSchemaname() == "" && a.created.GetSchemaname() == "" && name.GetRelname() == a.created.GetRelname() &&
		!syntax.Has[*pg.TableLikeClause](a.statement.Node)
}

func (c *component) previewDDL(ctx context.Context, call kit.Call, args *postgresv1.Ddl) (preview *kit.Preview, err error) {
	err = c.reading(ctx, call, func(s *session) error {
		a, err := s.planDDL(ctx, args)
		if err != nil {
			return err
		}
		preview = a.preview()
		var sizes []struct{ Rows int64 }
		collect(s, &sizes, "SELECT coalesce(sum(greatest(reltuples, 0)), 0)::bigint FROM pg_class WHERE relkind <> 'i' AND oid IN (SELECT to_regclass(unnest($1::text[])))", a.touchedSQL())
		if err = s.flush(ctx); err == nil {
			a.facts.EstimatedRows = sizes[0].Rows
		}
		return err
	})
	return preview, err
}

func (a *alteration) touchedSQL() (names []string) {
	for _, name := range a.touched {
		names = append(names, name.SQL())
	}
	return names
}

func (a *alteration) preview() *kit.Preview {
	before, after := &postgresv1.SchemaState{}, &postgresv1.SchemaState{}
	p := &kit.Preview{Digest: a.digest(), Before: before, After: after, Facts: a.facts, Irreversible: a.facts.GetDropsData() != nil}
	for _, name := range a.touched {
		p.Targets = append(p.Targets, kit.Target{Namespace: name.Schema, Kind: "relation", Name: name.Name, ReadArgs: &postgresv1.Schema{Schema: name.Schema, Table: name.Name}})
		for _, part := range slices.Sorted(maps.Keys(a.planned[name])) {
			old, next := a.stored[name][part], a.planned[name][part]
			if old == next {
				continue
			}
			before.Parts = append(before.Parts, &postgresv1.Part{Relation: name.SQL(), Name: part, Value: old})
			after.Parts = append(after.Parts, &postgresv1.Part{Relation: name.SQL(), Name: part, Value: next})
			if old != "" {
				p.Diff += prefixLines("-", fmt.Sprintf("%s %s: %s", name, part, withoutNumber(old)))
			}
		}
	}
	p.Diff += prefixLines("+", strings.TrimSpace(a.statement.Text))
	p.Summary = strings.ToUpper(a.facts.GetCommand()[:1]) + a.facts.GetCommand()[1:] + " " + joined(a.touched, ", ", syntax.Name.String)
	return p
}

// digest covers the targets' definitions, and not what a vacuum or a grant moves.
func (a *alteration) digest() string {
	var parts []string
	for _, name := range a.touched {
		parts = append(parts, name.SQL())
		for _, part := range slices.Sorted(maps.Keys(a.stored[name])) {
			if part != "rows" && !strings.HasPrefix(part, "type of ") {
				parts = append(parts, part, a.stored[name][part])
			}
		}
	}
	return hash(parts...)
}

func (c *component) applyDDL(ctx context.Context, call kit.Call, args *postgresv1.Ddl, digest string) (any, error) {
	return struct{}{}, c.writing(ctx, call, func(s *session) error {
		a, err := s.planDDL(ctx, args)
		switch {
		case err != nil:
			return changedIfUnfit(err)
		case a.digest() != digest:
			return kit.StateChangedf("the definition is no longer as it was previewed, or the write role has another search path")
		case a.concurrent:
			return s.runAlone(ctx, a.statement.Text)
		}
		if _, err := s.run(ctx, command{sql: a.statement.Text}, nil, nil); err != nil {
			return err
		}
		return s.commit(ctx)
	})
}

// runAlone is for CONCURRENTLY, which takes several transactions, so any failure may leave some of it done.
func (s *session) runAlone(ctx context.Context, sql string) error {
	server := s.conn.PgConn()
	defer server.Close(ctx) //nolint:errcheck // its settings must not outlive this
	settings := fmt.Sprintf("ROLLBACK; SET standard_conforming_strings = on; SET lock_timeout = %s; SET statement_timeout = %s", milliseconds(s.options.LockTime), milliseconds(s.options.StatementTime))
	if err := server.Exec(ctx, settings).Close(); err != nil {
		return err
	}
	if _, err := s.run(ctx, command{sql: sql}, nil, nil); err != nil {
		return uncertain{err}
	}
	return nil
}

func (c *component) observeDDL(ctx context.Context, call kit.Call, _ *postgresv1.Ddl, trail kit.Trail) (*kit.Observation, error) {
	state := &postgresv1.SchemaState{}
	if err := trail.DecodeBefore(state); err != nil {
		return nil, err
	}
	return &kit.Observation{State: state}, c.reading(ctx, call, func(s *session) error {
		for _, part := range state.GetParts() {
			parts, err := s.parts(ctx, part.GetRelation())
			if err != nil {
				return err
			}
			if now := parts[part.GetName()]; now == "" {
				part.Value = ""
			} else if s.Redactor.Text(now) != part.GetValue() {
				part.Value = isNew
			}
		}
		return nil
	})
}
