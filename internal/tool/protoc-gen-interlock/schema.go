package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// schema is the plain subset of JSON Schema that every model API accepts.
type schema struct {
	Type                 string             `json:"type,omitempty"`
	Description          string             `json:"description,omitempty"`
	Properties           map[string]*schema `json:"properties,omitzero"`
	Required             []string           `json:"required,omitempty"`
	AdditionalProperties *bool              `json:"additionalProperties,omitempty"`
	Items                *schema            `json:"items,omitempty"`
	MaxItems             uint64             `json:"maxItems,omitempty"`
	MaxLength            uint64             `json:"maxLength,omitempty"`
	Minimum              *int               `json:"minimum,omitempty"`
	Maximum              uint32             `json:"maximum,omitempty"`
}

func writeSchemas(plugin *protogen.Plugin, tools []definition) error {
	for _, d := range tools {
		parts := map[string]*schema{}
		for name, message := range map[string]*protogen.Message{"args": d.args, "state": d.state, "facts": d.facts} {
			if message == nil {
				continue
			}
			var err error
			if parts[name], err = messageSchema(message); err != nil {
				return err
			}
		}
		stem := "gen/table/schemas/" + d.GetName()
		if err := errors.Join(writeJSON(plugin, stem+".json", parts["args"]), writeJSON(plugin, stem+".rego.json", parts)); err != nil {
			return err
		}
	}
	return nil
}

func writeJSON(plugin *protogen.Plugin, path string, value any) error {
	encoder := json.NewEncoder(plugin.NewGeneratedFile(path, ""))
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func messageSchema(message *protogen.Message) (*schema, error) {
	object := &schema{Type: "object", Properties: map[string]*schema{}, AdditionalProperties: new(false)}
	for _, field := range message.Fields {
		property, err := valueSchema(field)
		if err != nil {
			return nil, err
		}
		if field.Desc.IsList() {
			property = &schema{Type: "array", Items: property, MaxItems: rules(field).GetRepeated().GetMaxItems()}
		}
		property.Description = prose(field.Comments)
		object.Properties[field.Desc.TextName()] = property
		if rules(field).GetRequired() {
			object.Required = append(object.Required, field.Desc.TextName())
		}
	}
	return object, nil
}

func valueSchema(field *protogen.Field) (*schema, error) {
	switch kind := field.Desc.Kind(); {
	case kind == protoreflect.StringKind:
		return &schema{Type: "string", MaxLength: rules(field).GetString().GetMaxBytes()}, nil
	case kind == protoreflect.BoolKind:
		return &schema{Type: "boolean"}, nil
	case kind == protoreflect.Uint32Kind:
		return &schema{Type: "integer", Minimum: new(0), Maximum: rules(field).GetUint32().GetLte()}, nil
	case kind == protoreflect.Int64Kind:
		return &schema{Type: "integer"}, nil
	case isAnyJSON(field):
		return &schema{}, nil
	case kind == protoreflect.MessageKind && !field.Desc.IsMap():
		return messageSchema(field.Message)
	default:
		return nil, fmt.Errorf("%s: a tool's fields are string, bool, uint32, int64, messages, or lists of those", field.Desc.FullName())
	}
}

func isAnyJSON(field *protogen.Field) bool {
	return field.Message != nil && field.Message.Desc.FullName() == "interlock.tools.v1.JSON"
}

func rules(field *protogen.Field) *validate.FieldRules {
	fieldRules, _ := proto.GetExtension(field.Desc.Options(), validate.E_Field).(*validate.FieldRules)
	return fieldRules
}
