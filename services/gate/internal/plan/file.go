package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/settings"
)

// file is a plan as people write it. It is its own contract.
type file struct {
	Goal       string `yaml:"goal"`
	UndoOnHalt bool   `yaml:"undo_on_halt"`
	Steps      []struct {
		Component    string    `yaml:"component"`
		Tool         string    `yaml:"tool"`
		Args         yaml.Node `yaml:"args"`
		Irreversible bool      `yaml:"irreversible"`
	} `yaml:"steps"`
}

// ReadFile reads a plan in YAML or JSON.
func ReadFile(path string) (*gatev1.SubmitPlanRequest, error) {
	var written file
	source, err := settings.Load(path, &written)
	switch {
	case err != nil:
		return nil, err
	case strings.TrimSpace(written.Goal) == "":
		return nil, source.At("goal").Errorf("say what the plan is for")
	case len(written.Steps) == 0 || len(written.Steps) > MostSteps:
		return nil, source.At("steps").Errorf("a plan has from 1 to %d", MostSteps)
	}
	request := &gatev1.SubmitPlanRequest{Intent: &gatev1.Intent{Goal: written.Goal, UndoOnHalt: written.UndoOnHalt}}
	for i, step := range written.Steps {
		at := source.At("steps", i)
		if step.Component == "" || step.Tool == "" {
			return nil, at.Errorf("a step needs a component and a tool")
		}
		args, err := argsJSON(&step.Args)
		if err != nil {
			return nil, at.At("args").Errorf("%w", err)
		}
		request.Steps = append(request.Steps, &gatev1.Step{Component: step.Component, Tool: step.Tool, ArgsJson: args})
		request.Intent.Steps = append(request.Intent.Steps, &gatev1.IntentStep{Component: step.Component, Tool: step.Tool, Irreversible: step.Irreversible})
	}
	return request, nil
}

func argsJSON(node *yaml.Node) (string, error) {
	var checked map[string]any // the library refuses repeated keys, and aliases that loop or explode
	if err := node.Decode(&checked); err != nil || checked == nil {
		return "", err
	}
	value, err := asWritten(node)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(value, json.Deterministic(true))
	return string(text), err
}

// asWritten keeps a date a text and a number's digits as they are: a change must write what its author typed.
func asWritten(node *yaml.Node) (_ any, err error) {
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.AliasNode:
		return asWritten(node.Alias)
	case node.Kind == yaml.SequenceNode || node.Kind == yaml.MappingNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			if items[i], err = asWritten(item); err != nil {
				return nil, err
			}
		}
		if node.Kind == yaml.SequenceNode {
			return items, nil
		}
		fields := map[string]any{}
		for pair := range slices.Chunk(items, 2) {
			fields[fmt.Sprint(pair[0])] = pair[1]
		}
		return fields, nil
	case tag == "!!str" || tag == "!!timestamp":
		return node.Value, nil
	case tag == "!!null":
		return nil, nil
	case tag == "!!bool":
		return strings.EqualFold(node.Value, "true"), nil
	case (tag == "!!int" || tag == "!!float") && jsontext.Value(node.Value).IsValid():
		return jsontext.Value(node.Value), nil
	default:
		return nil, fmt.Errorf("line %d: %.40q could be read in several ways; quote it, or write it as JSON would", node.Line, node.Value)
	}
}
