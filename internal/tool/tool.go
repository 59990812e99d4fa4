// Package tool defines a row of the classification table, and the one way in
// which arguments pass between JSON text and a tool's message.
//
// The rows themselves are generated into package table from the tools'
// protobuf definitions.
package tool

import (
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
)

// Effect says whether a tool can change a managed system.
type Effect bool

// Mutate is the zero value, so a tool that nobody classified counts as one.
const (
	Mutate Effect = false
	Read   Effect = true
)

// String gives the effect as policies spell it.
func (e Effect) String() string {
	if e == Read {
		return "read"
	}
	return "mutate"
}

// Proto gives the effect as the APIs spell it.
func (e Effect) Proto() toolsv1.Effect {
	if e == Read {
		return toolsv1.Effect_EFFECT_READ
	}
	return toolsv1.Effect_EFFECT_MUTATE
}

// Row classifies one tool.
type Row struct {
	Name   string
	Effect Effect
	// Class is set where every call needs a person's approval.
	Class toolsv1.ApprovalClass
	// System is the kind of adapter that runs the tool.
	System string
	// Args is a nil pointer of the arguments' type.
	Args proto.Message
	// NamespaceField is the argument, if any, that names the call's namespace.
	NamespaceField protoreflect.Name
	// ShownBy is the Read tool that lets a caller see this tool's previews.
	ShownBy string
	// Resolved means that the adapter spells out the arguments before rules see them.
	Resolved bool
}

// Description tells a model what the tool does.
func (r Row) Description() string {
	return Definition(r.Args.ProtoReflect().Descriptor()).GetDescription()
}

// Namespace returns the namespace that args name, if the tool has such an argument.
func (r Row) Namespace(args proto.Message) (string, bool) {
	if r.NamespaceField == "" {
		return "", false
	}
	m := args.ProtoReflect()
	return m.Get(m.Descriptor().Fields().ByName(r.NamespaceField)).String(), true
}

// Definition returns a message's tool option, or nil if it is not a tool.
func Definition(message protoreflect.MessageDescriptor) *toolsv1.Tool {
	definition, _ := proto.GetExtension(message.Options(), toolsv1.E_Tool).(*toolsv1.Tool)
	return definition
}

// ClassName gives a class as policies and people spell it, such as "delete_data".
func ClassName(class toolsv1.ApprovalClass) string {
	return strings.ToLower(strings.TrimPrefix(class.String(), "APPROVAL_CLASS_"))
}

// ClassNamed is the reverse of [ClassName]. For an unknown name it returns zero.
func ClassNamed(name string) toolsv1.ApprovalClass {
	return toolsv1.ApprovalClass(toolsv1.ApprovalClass_value["APPROVAL_CLASS_"+strings.ToUpper(name)])
}

// Shapes returns rows that decode a Mutate tool's state and its facts.
func (r Row) Shapes() (state, facts Row) {
	args := r.Args.ProtoReflect().Descriptor()
	shape := func(name string) Row {
		found, _ := protoregistry.GlobalTypes.FindMessageByName(args.FullName().Parent().Append(protoreflect.Name(name))) // the generator has checked it
		return Row{Args: found.Zero().Interface()}
	}
	return shape(Definition(args).GetState()), shape(Definition(args).GetFacts())
}
