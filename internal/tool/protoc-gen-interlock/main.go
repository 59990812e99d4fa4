// Command protoc-gen-interlock turns tool definitions into the classification
// table, the schemas for models and for Rego, and the reference pages.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/pluginpb"

	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/internal/tool"
)

func main() {
	protogen.Options{}.Run(func(plugin *protogen.Plugin) error {
		plugin.SupportedFeatures = uint64(pluginpb.CodeGeneratorResponse_FEATURE_PROTO3_OPTIONAL)
		tools, err := collect(plugin)
		if err != nil {
			return err
		}
		writeTable(plugin, tools)
		writeToolReference(plugin, tools)
		writeCodeReference(plugin)
		return writeSchemas(plugin, tools)
	})
}

// definition is a tool with the messages that its option names.
type definition struct {
	*toolsv1.Tool
	system             string
	args, state, facts *protogen.Message
}

func (d definition) reads() bool { return d.GetEffect() == toolsv1.Effect_EFFECT_READ }

func (d definition) namespaceField() string {
	for _, field := range d.args.Fields {
		if marked, _ := proto.GetExtension(field.Desc.Options(), toolsv1.E_Namespace).(bool); marked {
			return field.Desc.TextName()
		}
	}
	return ""
}

func collect(plugin *protogen.Plugin) ([]definition, error) {
	var tools []definition
	for _, file := range plugin.Files {
		messages := map[string]*protogen.Message{}
		for _, message := range file.Messages {
			messages[string(message.Desc.Name())] = message
		}
		for _, message := range file.Messages {
			if option := tool.Definition(message.Desc); option != nil {
				system := string(file.Desc.Package().Parent().Name())
				tools = append(tools, definition{option, system, message, messages[option.GetState()], messages[option.GetFacts()]})
			}
		}
	}
	slices.SortFunc(tools, func(a, b definition) int {
		return cmp.Or(cmp.Compare(a.system, b.system), cmp.Compare(a.GetEffect(), b.GetEffect()), cmp.Compare(a.GetName(), b.GetName()))
	})
	for _, d := range tools {
		if err := d.check(tools); err != nil {
			return nil, fmt.Errorf("%s: %w", d.args.Desc.FullName(), err)
		}
	}
	return tools, nil
}

var toolName = regexp.MustCompile(`^[a-z0-9_]{1,40}$`)

func (d definition) check(all []definition) error {
	sameName := func(other definition) bool { return other.args != d.args && other.GetName() == d.GetName() }
	shows := func(other definition) bool {
		return other.GetName() == d.GetShownBy() && other.reads() && other.system == d.system
	}
	switch {
	case !toolName.MatchString(d.GetName()):
		return fmt.Errorf("the name must match %s", toolName)
	case slices.ContainsFunc(all, sameName):
		return errors.New("another tool has the same name")
	case d.GetEffect() == toolsv1.Effect_EFFECT_UNSPECIFIED || d.GetDescription() == "":
		return errors.New("a tool needs an effect and a description")
	case d.reads() && d.GetApprovalClass() != 0:
		// The gate would answer it without asking.
		return errors.New("a Read can't have an approval class")
	case d.reads():
		return nil
	case d.state == nil || d.facts == nil:
		return errors.New("state and facts must name messages in the same file")
	case !slices.ContainsFunc(all, shows):
		return errors.New("shown_by must name a Read tool of the same system")
	}
	return nil
}

// prose joins a comment's lines.
func prose(comments protogen.CommentSet) string {
	return strings.Join(strings.Fields(string(comments.Leading)), " ")
}
