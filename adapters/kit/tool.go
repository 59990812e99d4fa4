package kit

import (
	"context"
	"encoding/json"

	"google.golang.org/protobuf/proto"

	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/internal/tool"
)

// Tool implements one row of the classification table.
type Tool struct {
	name    string
	read    func(context.Context, Call, proto.Message) (Result, error)
	preview func(context.Context, Call, proto.Message) (*Preview, error)
	apply   func(context.Context, Call, proto.Message, string) (any, error)
	observe func(context.Context, Call, proto.Message, Trail) (*Observation, error)
}

// Result is a Read's answer.
type Result struct {
	// Value becomes the result's JSON, which must fit in [Call.MaxBytes].
	Value any
	// Truncated says that there is more, which a cursor in Value leads to.
	Truncated bool
	// Redacted says that the tool itself took a secret out.
	Redacted bool
}

// Read implements the Read tool whose arguments are A.
func Read[A proto.Message](read func(context.Context, Call, A) (Result, error)) Tool {
	return Tool{
		name: nameOf[A](),
		read: func(ctx context.Context, call Call, args proto.Message) (Result, error) {
			return read(ctx, call, args.(A))
		},
	}
}

// Change is the three steps of a Mutate tool whose arguments are A.
type Change[A proto.Message] struct {
	// Preview works out the change, with no side effect.
	Preview func(ctx context.Context, call Call, args A) (*Preview, error)
	// Apply makes it if the state still has the given digest, and ctx has not
	// ended. A [Failure] promises that nothing was changed; any other error
	// leaves the result unknown.
	Apply func(ctx context.Context, call Call, args A, digest string) (result any, err error)
	// Observe reads the state afresh. It must work in another process than
	// the one that applied.
	Observe func(ctx context.Context, call Call, args A, trail Trail) (*Observation, error)
}

// Mutate implements a Mutate tool.
func Mutate[A proto.Message](change Change[A]) Tool {
	return Tool{
		name: nameOf[A](),
		preview: func(ctx context.Context, call Call, args proto.Message) (*Preview, error) {
			return change.Preview(ctx, call, args.(A))
		},
		apply: func(ctx context.Context, call Call, args proto.Message, digest string) (any, error) {
			return change.Apply(ctx, call, args.(A), digest)
		},
		observe: func(ctx context.Context, call Call, args proto.Message, trail Trail) (*Observation, error) {
			return change.Observe(ctx, call, args.(A), trail)
		},
	}
}

func nameOf[A proto.Message]() string {
	var args A
	return toolName(args)
}

func toolName(args proto.Message) string {
	return tool.Definition(args.ProtoReflect().Descriptor()).GetName()
}

// Preview is what a change would do.
type Preview struct {
	Summary string
	// Targets is everything that the change touches; there is at least one.
	Targets []Target
	// Digest covers the state that the change depends on, and nothing else.
	Digest string
	// Before and After are the tool's state message. They are equal where
	// nothing needs changing. After is nil where the change can't be read back.
	Before, After proto.Message
	// Diff is a unified diff. The kit cuts one that is too long.
	Diff string
	// Facts is the tool's facts message.
	Facts proto.Message
	// Classes are approval classes that this particular change falls in.
	Classes []toolsv1.ApprovalClass
	// Irreversible says that the change destroys what Before can't restore.
	Irreversible bool
	// Undoable says that Observe will offer an undo.
	Undoable bool
	// Cost is reserved from the caller's budget. It stands unless Apply's result is [Metered].
	Cost int64
}

// Metered is a result of Apply that comes with what the system says that it cost.
type Metered struct {
	Result any
	Cost   int64
}

// Target is one thing that a change touches.
type Target struct {
	Namespace, Kind, Name string
	// ReadArgs are the arguments with which the tool's shown_by tool reads it.
	ReadArgs proto.Message
	// Before, if set, is what later rules see of the target in place of the whole state before.
	Before any
}

// Trail is what earlier steps of an action left for Observe.
type Trail struct {
	// Before is the preview's state before.
	Before json.RawMessage
	// Result is Apply's result, or empty if that was lost.
	Result json.RawMessage
}

// DecodeBefore reads the state before into the tool's state message.
func (t Trail) DecodeBefore(into proto.Message) error {
	state, err := tool.Row{Args: into}.Decode(string(t.Before), maxDepth)
	if err == nil {
		proto.Merge(into, state)
	}
	return err
}

// Observation is the state after a change.
type Observation struct {
	// State is the tool's state message, to be compared with [Preview.After].
	State proto.Message
	// Converging says why, while the system is still working toward the change.
	Converging string
	// GivenUp says, with Converging, that the system has stopped trying.
	GivenUp bool
	// Undo holds the arguments of the call that takes the change back, if any.
	Undo proto.Message
	// UndoDigest is the digest that the preview of Undo has for as long as the
	// targets stay as the change left them.
	UndoDigest string
}
