package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/modelcall"
)

// Tools lists the tools that the policy gives a principal, each with the
// components on which it does. The floor, stops and rules may still refuse a call.
func (k *Kernel) Tools(who identity.Principal) ([]*gatev1.Tool, error) {
	var tools []*gatev1.Tool
	for _, row := range table.Rows() {
		usable := k.componentsFor(who, row)
		if len(usable) == 0 {
			continue
		}
		schema, err := table.Schema(row.Name)
		callSchema, callErr := modelcall.Schema(row, usable)
		if err := cmp.Or(err, callErr); err != nil {
			return nil, err
		}
		tools = append(tools, &gatev1.Tool{
			Name: row.Name, Effect: row.Effect.Proto(), ApprovalClass: row.Class, Description: row.Description(),
			SchemaJson: string(schema), CallSchemaJson: callSchema, Components: usable,
		})
	}
	return tools, nil
}

func (k *Kernel) componentsFor(who identity.Principal, row tool.Row) []string {
	bundle, components := k.parts.Policy.Bundle(), k.parts.Store.Control().Components
	return slices.DeleteFunc(slices.Sorted(maps.Keys(components)), func(name string) bool {
		_, optedIn := bundle.OptIn(row.Name, name)
		return !components[name].GetPromoted() || components[name].GetSystem() != row.System ||
			len(bundle.Scope(who, name, row)) == 0 || row.Effect == tool.Mutate && !optedIn
	})
}

// CallTool proposes a call as a model made it. Where only one component can be meant, it needn't be named.
func (k *Kernel) CallTool(ctx context.Context, who identity.Principal, call *gatev1.CallToolRequest) *gatev1.ProposeResponse {
	return k.observed(ctx, gatev1.GateService_CallTool_FullMethodName, who, func(ctx context.Context) (*gatev1.ProposeResponse, subject) {
		request, err := modelcall.Proposal(call)
		if err != nil {
			err = invalid("%v", err)
		} else if row, _ := table.Lookup(call.GetTool()); request.GetComponent() == "" {
			if usable := k.componentsFor(who, row); len(usable) == 1 {
				request.Component = usable[0]
			} else if len(usable) > 1 {
				err = invalid("component: is needed; it is one of %.500s", usable[:min(len(usable), 50)])
			}
			for _, step := range request.GetIntent().GetSteps() {
				step.Component = request.GetComponent()
			}
		}
		o := origin{who: who, request: request, keyByContent: request.GetIdempotencyKey() == "", malformed: cmp.Or(knowsAllOf(call), err)}
		return k.propose(ctx, o), subject{component: request.GetComponent(), tool: request.GetTool()}
	})
}
