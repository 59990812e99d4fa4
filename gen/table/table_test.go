package table_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
)

func TestUnknownToolIsAMutate(t *testing.T) {
	for _, name := range []string{"", "git_status", "GIT_LOG", "git_log ", "git_*"} {
		if row, known := table.Lookup(name); known || row.Effect != tool.Mutate {
			t.Errorf("%q: got %+v", name, row)
		}
	}
}

func TestRowsCannotBeAlteredByACaller(t *testing.T) {
	want := slices.Clone(table.Rows())
	handed := table.Rows()
	for i := range handed {
		handed[i].Effect = !handed[i].Effect
	}
	for i, row := range table.Rows() {
		if found, _ := table.Lookup(row.Name); row != want[i] || found != want[i] {
			t.Errorf("%+v became %+v", want[i], found)
		}
		if row.Args.ProtoReflect().IsValid() {
			t.Errorf("%s shares a message that a caller could write to", row.Name)
		}
	}
}

func TestEachRowAgreesWithItsDefinition(t *testing.T) {
	for _, row := range table.Rows() {
		d := tool.Definition(row.Args.ProtoReflect().Descriptor())
		if d.GetName() != row.Name || d.GetEffect() != row.Effect.Proto() || d.GetApprovalClass() != row.Class || d.GetShownBy() != row.ShownBy {
			t.Errorf("%+v is defined as %v", row, d)
		}
	}
}

func TestEachSchemaIsAPlainObjectWithEveryField(t *testing.T) {
	for _, row := range table.Rows() {
		var schema struct {
			Type       string
			Properties map[string]any
			AnyOf      any
		}
		text, err := table.Schema(row.Name)
		if err == nil {
			err = json.Unmarshal(text, &schema)
		}
		fields := row.Args.ProtoReflect().Descriptor().Fields().Len()
		if err != nil || schema.Type != "object" || schema.Properties == nil || len(schema.Properties) != fields || schema.AnyOf != nil {
			t.Errorf("%s: got %s, %v", row.Name, text, err)
		}
		if text, err := table.RegoSchemas(row.Name); err != nil || !json.Valid(text) {
			t.Errorf("%s: got %s, %v", row.Name, text, err)
		}
	}
}
