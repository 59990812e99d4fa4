package policy

import (
	"cmp"

	"github.com/open-policy-agent/opa/v1/ast"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// Activity is what a principal did in its budget's window.
type Activity struct {
	Mutations, BytesRead int64
	Targets              []ChangedTarget
	// Actions holds the id of each change.
	Actions map[string]bool
}

// ChangedTarget is one target of a principal's recent changes.
type ChangedTarget struct {
	*adapterv1.Target
	Changes int64
	// First is the earliest of those changes.
	First *gatev1.Action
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
			before := cmp.Or(t.GetBeforeJson(), t.First.GetPreview().GetBeforeJson(), "{}")
			if states[before] == nil {
				state, failed := jsonTerm(before, everything)
				states[before], err = cmp.Or(state, ast.NullTerm()), cmp.Or(err, failed)
			}
			target := object{needs: everything}
			target.text("component", t.First.GetComponent())
			target.text("namespace", t.GetNamespace())
			target.text("kind", t.GetKind())
			target.text("name", t.GetName())
			target.text("first_tool", t.First.GetTool())
			target.items = append(target.items, field("changes", integerTerm(t.Changes)), field("first_before", states[before]))
			return target.term()
		})
	})
	return o.term(), err
}
