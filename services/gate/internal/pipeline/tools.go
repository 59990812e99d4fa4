package pipeline

import (
	"maps"
	"slices"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

// Tools lists the tools that the policy gives a principal, each with the
// components on which it does. The floor, stops and rules may still refuse a call.
func (k *Kernel) Tools(who identity.Principal) ([]*gatev1.Tool, error) {
	bundle, components := k.parts.Policy.Bundle(), k.parts.Store.Control().Components
	names := slices.Sorted(maps.Keys(components))
	var tools []*gatev1.Tool
	for _, row := range table.Rows() {
		usable := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			_, optedIn := bundle.OptIn(row.Name, name)
			return !components[name].GetPromoted() || components[name].GetSystem() != row.System ||
				len(bundle.Scope(who, name, row)) == 0 || row.Effect == tool.Mutate && !optedIn
		})
		if len(usable) == 0 {
			continue
		}
		schema, err := table.Schema(row.Name)
		if err != nil {
			return nil, err
		}
		tools = append(tools, &gatev1.Tool{
			Name: row.Name, Effect: row.Effect.Proto(), ApprovalClass: row.Class, Description: row.Description(), SchemaJson: string(schema), Components: usable,
		})
	}
	return tools, nil
}
