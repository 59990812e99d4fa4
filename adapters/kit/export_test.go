package kit

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/adapters/kit/internal/keyring"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
)

const RememberedValues = keyring.RememberedValues

// Placeholders fills a system's rows with tools that the test won't call, so
// that a new row doesn't break the kit's tests.
func Placeholders(system string) []Tool {
	var tools []Tool
	for _, row := range table.Rows() {
		placeholder := Tool{name: row.Name}
		if row.Effect == tool.Read {
			placeholder.read = func(context.Context, Call, proto.Message) (Result, error) { return Result{}, nil }
		}
		if row.System == system {
			tools = append(tools, placeholder)
		}
	}
	return tools
}
