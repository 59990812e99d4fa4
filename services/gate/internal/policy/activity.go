package policy

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// Activity is what a principal did in its budget's window. Its JSON is as rules see it.
type Activity struct {
	Mutations int64 `json:"mutations"`
	BytesRead int64 `json:"bytes_read"`
	// Targets is nil where they weren't asked for.
	Targets []ChangedTarget `json:"targets,omitzero"`
	// Actions holds the id of each change.
	Actions map[string]bool `json:"-"`
}

// ChangedTarget is one target of a principal's recent changes.
type ChangedTarget struct {
	Component   string         `json:"component"`
	Namespace   string         `json:"namespace"`
	Kind        string         `json:"kind"`
	Name        string         `json:"name"`
	Changes     int64          `json:"changes"`
	FirstTool   string         `json:"first_tool"`
	FirstBefore jsontext.Value `json:"first_before,omitzero"`
	// First is the earliest of those changes. Whole means that FirstBefore is all of its state.
	First *gatev1.Action `json:"-"`
	Whole bool           `json:"-"`
}

// looksBack reports whether rules need the part of input.activity that has to be kept and loaded.
func looksBack(activity *needs) bool {
	return activity != nil && cmp.Or(activity.at("mutations"), activity.at("bytes_read"), activity.at("targets")) != nil
}

func activityTerm(in Input, n *needs) (_ *ast.Term, err error) {
	var activity Activity
	if in.Activity != nil && looksBack(n) {
		activity, err = in.Activity(n.at("targets") != nil)
	}
	o := object{needs: n}
	o.text("suspect_text_from", in.SuspectFrom)
	o.add("mutations", func(*needs) *ast.Term { return integerTerm(activity.Mutations) })
	o.add("bytes_read", func(*needs) *ast.Term { return integerTerm(activity.BytesRead) })
	o.add("targets", func(*needs) *ast.Term {
		states := map[string]*ast.Term{} // the targets of one change may share its state
		return listTerm(activity.Targets, func(t ChangedTarget) *ast.Term {
			before := cmp.Or(string(t.FirstBefore), "{}")
			if states[before] == nil {
				state, failed := jsonTerm(before, everything)
				states[before], err = cmp.Or(state, ast.NullTerm()), cmp.Or(err, failed)
			}
			target := object{needs: everything}
			target.text("component", t.Component)
			target.text("namespace", t.Namespace)
			target.text("kind", t.Kind)
			target.text("name", t.Name)
			target.text("first_tool", t.FirstTool)
			target.items = append(target.items, field("changes", integerTerm(t.Changes)), field("first_before", states[before]))
			return target.term()
		})
	})
	return o.term(), err
}
