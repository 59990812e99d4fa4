package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"google.golang.org/protobuf/proto"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

// Input is what rules see. inputSchema and inputValue below must agree.
type Input struct {
	Row       tool.Row
	Args      proto.Message
	Principal identity.Principal
	Component string
	Reason    string
	Now       time.Time
	// Preview is set when the change is judged, and nil when the request is.
	Preview *adapterv1.Preview
	// Activity is called only if a rule reads it, and may be nil where there was none.
	Activity func(withTargets bool) (Activity, error)
	// SuspectFrom is the component that lately showed the principal what reads like instructions.
	SuspectFrom string
	// Trace may be nil.
	Trace *Trace
}

type schema = map[string]any

func inputSchema(row tool.Row, withPreview bool) (schema, error) {
	encoded, err := table.RegoSchemas(row.Name)
	if err != nil {
		return nil, err
	}
	var parts struct{ Args, State, Facts schema }
	if err := json.Unmarshal(encoded, &parts); err != nil {
		return nil, err
	}
	object := func(properties schema) schema { return schema{"type": "object", "properties": properties} }
	list := func(items schema) schema { return schema{"type": "array", "items": items} }
	str, integer := schema{"type": "string"}, schema{"type": "integer"}
	properties := schema{
		"tool": str, "effect": str, "args": parts.Args, "principal": str, "groups": list(str), "roles": list(str),
		"component": str, "zone": str, "reason": str, "now": integer,
		"originator": str, "session": str,
	}
	if withPreview {
		properties["preview"] = object(schema{
			"targets": list(object(schema{"namespace": str, "kind": str, "name": str})),
			"before":  parts.State, "after": parts.State, "facts": parts.Facts,
			"classes": list(str), "irreversible": schema{"type": "boolean"},
		})
		properties["activity"] = object(schema{"mutations": integer, "bytes_read": integer, "suspect_text_from": str, "targets": list(object(schema{
			"component": str, "namespace": str, "kind": str, "name": str, "changes": integer, "first_tool": str, "first_before": schema{},
		}))})
	}
	return object(properties), nil
}

// inputValue builds as much of the input as n asks for.
func (b *Bundle) inputValue(in Input, n *needs) (*ast.Term, error) {
	o := object{needs: n}
	o.text("tool", in.Row.Name)
	o.text("effect", in.Row.Effect.String())
	o.add("args", func(n *needs) *ast.Term { return messageTerm(in.Args.ProtoReflect(), n) })
	o.text("principal", in.Principal.Name)
	o.text("originator", in.Principal.Originator())
	o.text("session", in.Principal.Session.GetName())
	o.add("groups", func(*needs) *ast.Term { return listTerm(in.Principal.Groups, ast.StringTerm) })
	o.add("roles", func(*needs) *ast.Term { return listTerm(b.Roles(in.Principal), ast.StringTerm) })
	o.text("component", in.Component)
	o.text("zone", b.Zone(in.Component).Name)
	o.text("reason", in.Reason)
	o.add("now", func(*needs) *ast.Term { return integerTerm(in.Now.UnixNano()) })
	var err, activityErr error
	if in.Preview != nil {
		o.add("preview", func(n *needs) (preview *ast.Term) {
			preview, err = previewTerm(in.Preview, n)
			return preview
		})
		o.add("activity", func(n *needs) (activity *ast.Term) {
			activity, activityErr = activityTerm(in, n)
			return activity
		})
	}
	return o.term(), cmp.Or(err, activityErr)
}

func integerTerm(n int64) *ast.Term { return ast.NumberTerm(json.Number(strconv.FormatInt(n, 10))) }

func previewTerm(p *adapterv1.Preview, n *needs) (_ *ast.Term, err error) {
	o := object{needs: n}
	for _, part := range [...][2]string{{"before", p.GetBeforeJson()}, {"after", cmp.Or(p.GetAfterJson(), "{}")}, {"facts", p.GetFactsJson()}} {
		o.add(part[0], func(n *needs) *ast.Term {
			term, failed := jsonTerm(part[1], n)
			if failed != nil {
				term, err = ast.NullTerm(), fmt.Errorf("the preview: %w", failed)
			}
			return term
		})
	}
	o.add("targets", func(*needs) *ast.Term {
		return listTerm(p.GetTargets(), func(t *adapterv1.Target) *ast.Term {
			return ast.ObjectTerm(field("namespace", ast.StringTerm(t.GetNamespace())), field("kind", ast.StringTerm(t.GetKind())), field("name", ast.StringTerm(t.GetName())))
		})
	})
	o.add("classes", func(*needs) *ast.Term {
		return listTerm(p.GetClasses(), func(class toolsv1.ApprovalClass) *ast.Term { return ast.StringTerm(tool.ClassName(class)) })
	})
	o.add("irreversible", func(*needs) *ast.Term { return ast.InternedTerm(p.GetIrreversible()) })
	return o.term(), err
}
