package main

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/compiler/protogen"

	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
)

func TestIncompleteOrAmbiguousToolGetsNoRow(t *testing.T) {
	check := func(spoil func(*definition)) error {
		read := definition{Tool: &toolsv1.Tool{Name: "x_get", Effect: toolsv1.Effect_EFFECT_READ}, system: "x", args: new(protogen.Message)}
		change := definition{
			&toolsv1.Tool{Name: "x_set", Effect: toolsv1.Effect_EFFECT_MUTATE, Description: "Set it.", ShownBy: "x_get"},
			"x", new(protogen.Message), new(protogen.Message), new(protogen.Message),
		}
		spoil(&change)
		return change.check([]definition{read, change})
	}
	if err := check(func(*definition) {}); err != nil {
		t.Fatal(err)
	}
	for i, c := range []struct {
		want  string
		spoil func(*definition)
	}{
		{"the name must match", func(d *definition) { d.Name = "x.set" }},
		{"the name must match", func(d *definition) { d.Name = strings.Repeat("x", 41) }},
		{"the same name", func(d *definition) { d.Name = "x_get" }},
		{"needs an effect", func(d *definition) { d.Effect = toolsv1.Effect_EFFECT_UNSPECIFIED }},
		{"and a description", func(d *definition) { d.Description = "" }},
		{"can't have an approval class", func(d *definition) { d.Effect, d.ApprovalClass = toolsv1.Effect_EFFECT_READ, 1 }},
		{"state and facts", func(d *definition) { d.state = nil }},
		{"state and facts", func(d *definition) { d.facts = nil }},
		{"shown_by", func(d *definition) { d.ShownBy = "x_set" }},
		{"shown_by", func(d *definition) { d.system = "y" }},
	} {
		if err := check(c.spoil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("case %d: got %v, want %s", i, err, c.want)
		}
	}
}
