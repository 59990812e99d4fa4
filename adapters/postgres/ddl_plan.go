package postgres

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
)

// relationKinds are all that postgres_ddl works on, and say whether dropping one loses data.
var relationKinds = map[pg.ObjectType]bool{
	pg.ObjectType_OBJECT_TABLE: true, pg.ObjectType_OBJECT_MATVIEW: true, pg.ObjectType_OBJECT_SEQUENCE: true,
	pg.ObjectType_OBJECT_VIEW: false, pg.ObjectType_OBJECT_INDEX: false,
}

func kindName(kind pg.ObjectType) string {
	return strings.ToLower(strings.TrimPrefix(kind.String(), "OBJECT_"))
}

func (a *alteration) fail(err error) { a.err = cmp.Or(a.err, err) }

func (a *alteration) unsupported() {
	a.fail(kit.Invalidf("sql: must be CREATE TABLE, INDEX, VIEW or SEQUENCE; TRUNCATE; the DROP or RENAME of one; or an ALTER TABLE of columns, defaults or constraints"))
}

func (a *alteration) refuseCascade(behavior pg.DropBehavior) {
	if behavior == pg.DropBehavior_DROP_CASCADE {
		a.fail(kit.Invalidf("sql: CASCADE would reach what nobody was shown; name each object instead"))
	}
}

// plan knows each statement that is allowed.
func (a *alteration) plan() {
	switch n := a.statement.GetNode().(type) {
	case *pg.Node_CreateStmt:
		a.create("table", n.CreateStmt.GetRelation(), n.CreateStmt.GetIfNotExists())
		for _, parent := range n.CreateStmt.GetInhRelations() {
			a.existing(syntax.TableName(parent.GetRangeVar()), false)
		}
	case *pg.Node_CreateSeqStmt:
		a.create("sequence", n.CreateSeqStmt.GetSequence(), n.CreateSeqStmt.GetIfNotExists())
	case *pg.Node_ViewStmt:
		a.set(a.create("view", n.ViewStmt.GetView(), n.ViewStmt.GetReplace()), "query", isNew)
	case *pg.Node_IndexStmt:
		s := n.IndexStmt
		a.facts.Command, a.concurrent = "create index on", s.GetConcurrent()
		if table := a.existing(syntax.TableName(s.GetRelation()), false); s.GetIdxname() == "" {
			a.set(table, "indexes", isNew)
		} else {
			a.add(a.touch(syntax.Name{Schema: table.Schema, Name: s.GetIdxname()}), "index", s.GetIfNotExists())
		}
	case *pg.Node_TruncateStmt:
		a.facts.Command = "truncate"
		a.refuseCascade(n.TruncateStmt.GetBehavior())
		for _, each := range n.TruncateStmt.GetRelations() {
			table := a.existing(syntax.TableName(each.GetRangeVar()), false)
			a.destroy(table, "rows", isNew)
		}
	case *pg.Node_DropStmt:
		a.drop(n.DropStmt)
	case *pg.Node_RenameStmt:
		a.rename(n.RenameStmt)
	case *pg.Node_AlterTableStmt:
		a.facts.Command = "alter table"
		table := a.existing(syntax.TableName(n.AlterTableStmt.GetRelation()), false)
		for _, command := range n.AlterTableStmt.GetCmds() {
			a.alter(table, command.GetAlterTableCmd())
		}
	default:
		a.unsupported()
	}
}

func (a *alteration) create(kind string, written *pg.RangeVar, mayExist bool) syntax.Name {
	if a.facts.Command, a.created = "create "+kind, written; written.GetRelpersistence() == "t" {
		a.unsupported()
	}
	name := a.touch(a.placed(syntax.TableName(written)))
	a.add(name, "relation", mayExist)
	return name
}

func (a *alteration) drop(s *pg.DropStmt) {
	holdsData, known := relationKinds[s.GetRemoveType()]
	if a.refuseCascade(s.GetBehavior()); !known {
		a.unsupported()
		return
	}
	a.facts.Command, a.concurrent = "drop "+kindName(s.GetRemoveType()), s.GetConcurrent()
	for _, object := range s.GetObjects() {
		name := a.existing(syntax.NameOf(object.GetList().GetItems()), s.GetMissingOk())
		if holdsData {
			a.destroy(name, "relation", "")
		}
		for part := range a.planned[name] {
			a.set(name, part, "")
		}
	}
}

func (a *alteration) rename(s *pg.RenameStmt) {
	_, whole := relationKinds[s.GetRenameType()]
	prefix := map[pg.ObjectType]string{pg.ObjectType_OBJECT_COLUMN: "column ", pg.ObjectType_OBJECT_TABCONSTRAINT: "constraint "}[s.GetRenameType()]
	if !whole && prefix == "" {
		a.unsupported()
		return
	}
	a.facts.Command = "rename a " + prefix + "of"
	name := a.existing(syntax.TableName(s.GetRelation()), false)
	if whole {
		a.facts.Command = "rename"
		a.remove(name, "relation", false)
		a.add(a.touch(syntax.Name{Schema: name.Schema, Name: s.GetNewname()}), "relation", false)
		return
	}
	a.remove(name, prefix+s.GetSubname(), false)
	a.add(name, prefix+s.GetNewname(), false)
}

func (a *alteration) alter(table syntax.Name, c *pg.AlterTableCmd) {
	a.refuseCascade(c.GetBehavior())
	switch name := c.GetName(); c.GetSubtype() {
	case pg.AlterTableType_AT_AddColumn:
		a.add(table, "column "+c.GetDef().GetColumnDef().GetColname(), c.GetMissingOk())
	case pg.AlterTableType_AT_DropColumn:
		a.need(table, "column "+name, c.GetMissingOk())
		a.destroy(table, "column "+name, "")
	case pg.AlterTableType_AT_AlterColumnType: // which can round or cut every value
		a.need(table, "column "+name, false)
		a.destroy(table, "type of "+name, isNew)
	case pg.AlterTableType_AT_ColumnDefault:
		if a.set(table, "default of "+name, isNew); c.GetDef() == nil || c.GetDef().GetAConst().GetIsnull() {
			a.set(table, "default of "+name, "")
		}
	case pg.AlterTableType_AT_SetNotNull:
		a.add(table, "not null "+name, true)
	case pg.AlterTableType_AT_DropNotNull:
		a.set(table, "not null "+name, "")
	case pg.AlterTableType_AT_AddConstraint:
		if name = c.GetDef().GetConstraint().GetConname(); name == "" {
			a.set(table, "constraints", isNew)
		} else {
			a.add(table, "constraint "+name, false)
		}
	case pg.AlterTableType_AT_DropConstraint:
		a.remove(table, "constraint "+name, c.GetMissingOk())
	case pg.AlterTableType_AT_ValidateConstraint:
		a.set(table, "unvalidated "+name, "")
	default:
		a.unsupported()
	}
}

// placed gives a name the schema in which the server would create it.
func (a *alteration) placed(name syntax.Name) syntax.Name {
	if name.Schema == "" && a.err == nil {
		var first []struct{ Schema string }
		collect(a.session, &first, "SELECT coalesce(current_schema(), 'public')")
		if a.fail(a.flush(a.ctx)); a.err == nil {
			name.Schema = first[0].Schema
		}
	}
	return name
}

// existing resolves a name and makes it a target.
func (a *alteration) existing(name syntax.Name, mayLack bool) syntax.Name {
	if name.Schema == "" && a.err == nil {
		found, err := a.resolve(a.ctx, name)
		if a.fail(err); found != nil {
			name = found.name()
		}
	}
	name = a.touch(a.placed(name))
	a.need(name, "relation", mayLack)
	return name
}

func (a *alteration) touch(name syntax.Name) syntax.Name {
	switch {
	case a.err != nil || slices.Contains(a.touched, name):
	case !a.Scope.Match(name.Schema):
		a.fail(outside(name.Schema, a.Scope))
	case isSystem(name.Schema):
		a.fail(kit.Rejectedf("%s is the server's own", name))
	default:
		a.stored[name], a.err = a.parts(a.ctx, name.SQL())
		a.planned[name], a.touched = maps.Clone(a.stored[name]), append(a.touched, name)
	}
	return name
}

func (a *alteration) set(relation syntax.Name, part, value string) {
	if a.err == nil {
		a.planned[relation][part] = value
	}
}

func (a *alteration) need(relation syntax.Name, part string, mayLack bool) {
	if a.planned[relation][part] == "" && !mayLack {
		a.fail(unfitf("%s: there is no such %s", relation, part))
	}
}

func (a *alteration) add(relation syntax.Name, part string, mayExist bool) {
	if a.planned[relation][part] == "" {
		a.set(relation, part, isNew)
	} else if !mayExist {
		a.fail(unfitf("%s: the %s exists already", relation, part))
	}
}

func (a *alteration) remove(relation syntax.Name, part string, mayLack bool) {
	a.need(relation, part, mayLack)
	a.set(relation, part, "")
}

func (a *alteration) destroy(relation syntax.Name, part, value string) {
	if a.stored[relation][part] != "" {
		a.facts.DropsData = append(a.facts.DropsData, strings.TrimSuffix(relation.String()+" "+part, " relation"))
	}
	a.set(relation, part, value)
}
