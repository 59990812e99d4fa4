// Package adaptertest is the contract that every adapter passes: [Run] checks,
// against a real system, what the gate takes on trust. [Start] serves an
// adapter for any other test.
package adaptertest

import (
	"maps"
	"slices"
	"testing"

	"github.com/interlock/interlock/adapters/kit"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/gen/table"
)

// Subject is an adapter under test. S is the test's own handle on a system,
// such as a repository's path.
type Subject[S any] struct {
	Adapter kit.Adapter
	// Setup makes a fresh system, and an adapter file whose first component is that system.
	Setup func(t *testing.T) (system S, file string)
	// Fingerprint sums up the whole system without the adapter's help.
	Fingerprint func(t *testing.T, system S) string
	// Reads and Changes hold at least one sample of each tool.
	Reads   []Read
	Changes []Change[S]
	// Elsewhere names tools that need no sample, because another Run checks them on another kind of component.
	Elsewhere []string
}

// Read is a sample call of a Read tool.
type Read struct {
	Tool, Args string
	// Want is text from the system that the result's JSON holds.
	Want string
}

// Change is a sample call of a Mutate tool that changes a fresh system.
type Change[S any] struct {
	Tool, Args string
	// ArgsFor replaces Args where they depend on the system.
	ArgsFor func(system S) string
	// DisturbTarget changes what the call depends on, behind the adapter's
	// back. DisturbOther changes something that it doesn't depend on.
	DisturbTarget, DisturbOther func(t *testing.T, system S)
}

// Run checks the contract. Each claim is a subtest with a system of its own.
func Run[S any](t *testing.T, subject Subject[S]) {
	t.Run("Describe agrees with the table", subject.describeAgreesWithTable)
	t.Run("every tool has a sample", subject.everyToolHasSample)
	for _, read := range subject.Reads {
		t.Run(read.Tool, func(t *testing.T) { subject.checkRead(t, read) })
	}
	for _, change := range subject.Changes {
		t.Run(change.Tool, func(t *testing.T) { subject.checkChange(t, change) })
	}
}

func (s Subject[S]) tools() map[string]toolsv1.Effect {
	effects := map[string]toolsv1.Effect{}
	for _, row := range table.Rows() {
		if row.System == s.Adapter.System {
			effects[row.Name] = row.Effect.Proto()
		}
	}
	return effects
}

func (s Subject[S]) describeAgreesWithTable(t *testing.T) {
	_, file := s.Setup(t)
	for _, mode := range []string{FloorUp, FloorDown} {
		served := Start(t, s.Adapter, file, mode)
		described, err := served.Client.Describe(t.Context(), &adapterv1.DescribeRequest{})
		must(t, err)
		if described.GetSystem() != s.Adapter.System || len(s.tools()) == 0 || !maps.Equal(described.GetTools(), s.tools()) {
			t.Errorf("Describe gives %v; the table has %v", described, s.tools())
		}
		if described.GetFloorUp() != (mode == FloorUp) || len(described.GetComponents()) != len(served.Config.Components) {
			t.Errorf("in %s mode Describe gives %v", mode, described)
		}
	}
}

func (s Subject[S]) everyToolHasSample(t *testing.T) {
	for name := range s.tools() {
		read := slices.ContainsFunc(s.Reads, func(r Read) bool { return r.Tool == name && r.Want != "" })
		if !read && !slices.Contains(s.Elsewhere, name) && !slices.ContainsFunc(s.Changes, func(c Change[S]) bool { return c.Tool == name }) {
			t.Errorf("%s has no complete sample", name)
		}
	}
}

// trial is one sample call against a fresh system.
type trial[S any] struct {
	*Served
	subject Subject[S]
	t       *testing.T
	system  S
	file    string
	call    *adapterv1.Call
}

func (s Subject[S]) newTrial(t *testing.T, mode, tool, args string) trial[S] {
	system, file := s.Setup(t)
	served := Start(t, s.Adapter, file, mode)
	return trial[S]{served, s, t, system, file, served.Call(tool, args)}
}

func (r trial[S]) fingerprint() string { return r.subject.Fingerprint(r.t, r.system) }

// staysUntouched returns a check, to be deferred, that the system is as it is now.
func (r trial[S]) staysUntouched() func() {
	before := r.fingerprint()
	return func() {
		r.t.Helper()
		if after := r.fingerprint(); after != before {
			r.t.Errorf("the system changed from\n%s\nto\n%s", before, after)
		}
	}
}

func (r trial[S]) wantSuccess(step string, failure *adapterv1.Failure) {
	r.t.Helper()
	if failure != nil {
		r.t.Fatalf("%s failed: %v", step, failure)
	}
}

func (r trial[S]) wantFailure(step string, failure *adapterv1.Failure, kind adapterv1.FailureKind) {
	r.t.Helper()
	if failure.GetKind() != kind || failure.GetMessage() == "" {
		r.t.Errorf("%s gives the failure %v, want %v with a message", step, failure, kind)
	}
}
