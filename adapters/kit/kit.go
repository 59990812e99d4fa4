// Package kit is everything in an adapter that isn't about its own system:
// serving over mutual TLS, its own write floor, credentials, caps, redaction
// and tracing.
//
// An adapter is an [Adapter] value passed to [Main]. Its Open function returns
// the tools for one component, each made with [Read] or [Mutate].
package kit

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/redact"
	"github.com/interlock/interlock/internal/settings"
)

// Adapter connects Interlock to one kind of system.
type Adapter struct {
	// System is the name that the classification table gives it, such as "git".
	System string
	// Open checks a component's settings and returns its tools. It must
	// succeed while the system itself is down, so that the adapter starts.
	Open func(Component) (*Connection, error)
	// Commands are added to the adapter's program.
	Commands []*cobra.Command
	// Flags, if set, adds flags to the program. They are parsed before Open is called.
	Flags func(*pflag.FlagSet)
	// CheckAliases are further names for the program's check command.
	CheckAliases []string
}

// Component is one managed system, as the adapter's file describes it.
type Component struct {
	Name     string
	Endpoint string
	CAFile   string
	// Source is the component's entry in the file. Use it to decode "options",
	// to resolve paths and to name a line in an error.
	Source settings.Value
}

// Connection is an opened component. Its functions are called concurrently.
type Connection struct {
	// Tools holds one entry for each of the system's rows in the table.
	Tools []Tool
	// Check proves that the system can be read, and says in a line what it found.
	Check func(context.Context, Call) (string, error)
	// Resolve is needed where the table marks a tool resolved. It spells out the
	// arguments in place, and returns the namespaces that they name.
	Resolve func(context.Context, Call, proto.Message) (namespaces []string, err error)
	// Retire, if set, closes whatever was opened with a credential. It is called
	// once no call has that credential any more, and before it is revoked.
	Retire func(credential string)
	// Close is optional.
	Close func() error
}

// Call is what a tool knows besides its arguments.
type Call struct {
	// Scope holds the namespaces in which the caller may run this tool. The
	// gate can't resolve indirect names, such as a commit id; the tool must.
	Scope glob.Set
	// ReadScope holds the namespaces that the caller of a Mutate tool may read.
	ReadScope glob.Set
	// ActionID is to be carried into the system with a change.
	ActionID string
	// Credential is the write credential in Apply and the read credential
	// elsewhere. It is empty where the component has none.
	Credential string
	// DryRunCredential is the write credential in Preview, for a system that
	// asks for the right to write before it will rehearse a change.
	DryRunCredential string
	// Undo means that the arguments are those of an [Observation], and not a caller's.
	Undo bool
	// MaxBytes caps a result's JSON. Stop reading once it is reached.
	MaxBytes int
	// Redactor finds secrets. The kit redacts all that a tool returns, but a
	// tool must itself redact text before it searches or cuts it.
	Redactor redact.Redactor
}
