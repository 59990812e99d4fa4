package main

import (
	"strings"

	"google.golang.org/protobuf/compiler/protogen"

	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/internal/tool"
)

const generatedPage = "<!-- Generated from proto/ by `make gen`. Do not edit. -->\n"

func writeToolReference(plugin *protogen.Plugin, tools []definition) {
	g := plugin.NewGeneratedFile("docs/reference/tools.md", "")
	g.P(generatedPage, "\n# Tools")
	for _, d := range tools {
		effect := "Mutate"
		if d.reads() {
			effect = "Read"
		}
		if class := d.GetApprovalClass(); class != toolsv1.ApprovalClass_APPROVAL_CLASS_UNSPECIFIED {
			effect += ", always approved as `" + tool.ClassName(class) + "`"
		}
		g.P("\n## ", d.GetName(), "\n\n", effect, ". ", d.GetDescription())
		writeFieldTable(g, "Argument", d.args)
		if !d.reads() {
			writeFieldTable(g, "State before and after", d.state)
			writeFieldTable(g, "Fact", d.facts)
		}
	}
}

func writeFieldTable(g *protogen.GeneratedFile, heading string, message *protogen.Message) {
	g.P("\n| ", heading, " | Type | Meaning |\n|---|---|---|")
	writeFieldRows(g, "", message)
}

func writeFieldRows(g *protogen.GeneratedFile, prefix string, message *protogen.Message) {
	for _, field := range message.Fields {
		name, kind := prefix+field.Desc.TextName(), field.Desc.Kind().String()
		if isAnyJSON(field) {
			kind = "any"
		} else if field.Message != nil {
			kind = "object"
		}
		if field.Desc.IsList() {
			name += "[]"
		}
		if rules(field).GetRequired() {
			kind += ", required"
		}
		g.P("| `", name, "` | ", kind, " | ", prose(field.Comments), " |")
		if field.Message != nil && !isAnyJSON(field) {
			writeFieldRows(g, name+".", field.Message)
		}
	}
}

func writeCodeReference(plugin *protogen.Plugin) {
	g := plugin.NewGeneratedFile("docs/reference/codes.md", "")
	g.P(generatedPage, "\n# Outcomes and codes\n\nThe API spells them with a prefix: `OUTCOME_OK`, `CODE_WRITE_FLOOR`.")
	for _, enum := range plugin.FilesByPath["interlock/gate/v1/action.proto"].Enums {
		name := string(enum.Desc.Name())
		if name != "Outcome" && name != "Code" {
			continue
		}
		g.P("\n| ", name, " | Meaning |\n|---|---|")
		for _, value := range enum.Values[1:] {
			_, short, _ := strings.Cut(string(value.Desc.Name()), "_")
			g.P("| `", short, "` | ", prose(value.Comments), " |")
		}
	}
}
