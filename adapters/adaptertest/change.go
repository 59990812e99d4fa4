package adaptertest

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

const (
	convergenceBound = time.Minute
	convergencePause = 50 * time.Millisecond
)

func (s Subject[S]) checkChange(t *testing.T, sample Change[S]) {
	claim := func(name string, check func(trial[S], Change[S])) {
		t.Run(name, func(t *testing.T) {
			r := s.newTrial(t, FloorDown, sample.Tool, sample.Args)
			if sample.ArgsFor != nil {
				r.call.ArgsJson = sample.ArgsFor(r.system)
			}
			check(r, sample)
		})
	}
	claim("previews without effect, the same each time", trial[S].previewIsStable)
	claim("is refused as a Read", trial[S].refusedAsRead)
	claim("refuses an unknown argument by name", trial[S].changeRefusesUnknownArgument)
	claim("is refused to an empty scope", trial[S].refusedToEmptyScope)
	claim("is refused by the adapter's own floor", trial[S].refusedByFloor)
	claim("does nothing past its deadline", trial[S].refusedPastDeadline)
	claim("does nothing once its target has moved", trial[S].refusedOnceTargetMoved)
	claim("survives an unrelated change", trial[S].survivesUnrelatedChange)
	claim("is observed only once applied, by any instance", trial[S].observedOnceApplied)
	claim("can be undone if its preview says so", trial[S].undoneAsPromised)
}

func (r trial[S]) previewIsStable(Change[S]) {
	defer r.staysUntouched()()
	first := r.preview()
	// The gate previews again after an approval, perhaps through another instance.
	if second := r.restarted(FloorDown).preview(); !proto.Equal(first, second) {
		r.t.Errorf("two previews differ:\n%v\n%v", first, second)
	}
	if first.GetAfterJson() == first.GetBeforeJson() {
		r.t.Errorf("the sample changes nothing: %v", first)
	}
}

func (r trial[S]) refusedAsRead(Change[S]) {
	defer r.staysUntouched()()
	r.wantFailure("Read", r.Read(r.call).GetFailure(), adapterv1.FailureKind_FAILURE_KIND_INVALID_ARGUMENTS)
}

func (r trial[S]) changeRefusesUnknownArgument(Change[S]) {
	defer r.staysUntouched()()
	digest := r.preview().GetStateDigest()
	r.addUnknownArgument()
	r.wantUnknownArgumentNamed("Preview", r.Preview(r.call).GetFailure())
	r.wantUnknownArgumentNamed("Apply", r.Apply(r.call, digest).GetFailure())
}

func (r trial[S]) refusedToEmptyScope(Change[S]) {
	digest := r.preview().GetStateDigest()
	r.call.Scope, r.call.ReadScope = nil, nil
	r.wantRefused(digest, adapterv1.FailureKind_FAILURE_KIND_OUT_OF_SCOPE)
}

func (r trial[S]) refusedByFloor(Change[S]) {
	r.restarted(FloorUp).wantRefused(r.preview().GetStateDigest(), adapterv1.FailureKind_FAILURE_KIND_WRITE_FLOOR)
}

func (r trial[S]) refusedPastDeadline(Change[S]) {
	defer r.staysUntouched()()
	late := r.ApplyBy(r.call, r.preview().GetStateDigest(), time.Now().Add(-time.Second))
	r.wantNotApplied(late, adapterv1.FailureKind_FAILURE_KIND_UNAVAILABLE)
}

func (r trial[S]) refusedOnceTargetMoved(sample Change[S]) {
	stale := r.preview().GetStateDigest()
	r.disturb(sample.DisturbTarget)
	defer r.staysUntouched()()
	// The preview may now fail instead, as when the text to edit is gone.
	if r.Preview(r.call).GetPreview().GetStateDigest() == stale {
		r.t.Error("the digest didn't move with the target")
	}
	for _, digest := range []string{stale, ""} {
		r.wantNotApplied(r.Apply(r.call, digest), adapterv1.FailureKind_FAILURE_KIND_STATE_CHANGED)
	}
}

func (r trial[S]) survivesUnrelatedChange(sample Change[S]) {
	approved := r.preview()
	r.disturb(sample.DisturbOther)
	if again := r.preview(); again.GetStateDigest() != approved.GetStateDigest() || again.GetAfterJson() != approved.GetAfterJson() {
		r.t.Errorf("an unrelated change would void an approval:\n%v\n%v", approved, again)
	}
	r.verify(approved, r.apply(approved))
}

func (r trial[S]) observedOnceApplied(Change[S]) {
	preview := r.preview()
	if preview.GetAfterJson() == "" {
		r.t.Skip("the preview says that the change can't be read back")
	}
	untouched := r.staysUntouched()
	early := r.Observe(r.call, preview.GetBeforeJson(), "")
	r.wantSuccess("Observe", early.GetFailure())
	if state := early.GetStateJson(); state == preview.GetAfterJson() {
		r.t.Errorf("the expected state was observed before Apply: %s", state)
	}
	untouched()
	result := r.apply(preview)
	defer r.staysUntouched()()
	r.verify(preview, result)
	// After a crash, Apply's result is lost and the floor may be up.
	r.restarted(FloorUp).verify(preview, "")
}

func (r trial[S]) undoneAsPromised(Change[S]) {
	preview := r.preview()
	undo := r.verify(preview, r.apply(preview)).GetUndo()
	if (undo != nil) != preview.GetUndoable() {
		r.t.Fatalf("the preview says undoable=%t, and Observe offers %v", preview.GetUndoable(), undo)
	}
	if undo == nil {
		return
	}
	r.call = r.Call(undo.GetTool(), undo.GetArgsJson())
	r.call.Undo = true
	preview = r.preview()
	if preview.GetStateDigest() != undo.GetStateDigest() {
		r.t.Fatalf("the undo's preview has the digest %q, not the promised %q", preview.GetStateDigest(), undo.GetStateDigest())
	}
	r.verify(preview, r.apply(preview))
}

// restarted returns the same trial through another instance of the adapter.
func (r trial[S]) restarted(mode string) trial[S] {
	r.Served = Start(r.t, r.subject.Adapter, r.file, mode)
	return r
}

func (r trial[S]) disturb(change func(*testing.T, S)) {
	r.t.Helper()
	before := r.fingerprint()
	if change(r.t, r.system); r.fingerprint() == before {
		r.t.Fatal("the disturbance doesn't show in the fingerprint")
	}
}

func (r trial[S]) preview() *adapterv1.Preview {
	r.t.Helper()
	response := r.Preview(r.call)
	r.wantSuccess("Preview", response.GetFailure())
	checkPreview(r.t, r.call.GetTool(), response.GetPreview())
	return response.GetPreview()
}

func (r trial[S]) apply(preview *adapterv1.Preview) (result string) {
	r.t.Helper()
	before := r.fingerprint()
	response := r.Apply(r.call, preview.GetStateDigest())
	if response.GetStatus() != adapterv1.ApplyStatus_APPLY_STATUS_APPLIED {
		r.t.Fatalf("Apply gives %v", response)
	}
	for bound := time.Now().Add(convergenceBound); r.fingerprint() == before; time.Sleep(convergencePause) {
		if time.Now().After(bound) {
			r.t.Fatal("Apply reports a change that doesn't show in the fingerprint")
		}
	}
	return response.GetResultJson()
}

// observe waits, as the gate does, for a system that converges.
func (r trial[S]) observe(preview *adapterv1.Preview, result string) *adapterv1.ObserveResponse {
	r.t.Helper()
	for bound := time.Now().Add(convergenceBound); ; time.Sleep(convergencePause) {
		response := r.Observe(r.call, preview.GetBeforeJson(), result)
		r.wantSuccess("Observe", response.GetFailure())
		if response.GetConverging() == "" || time.Now().After(bound) {
			return response
		}
	}
}

// verify also pins the state's shape, since the preview's was checked.
func (r trial[S]) verify(preview *adapterv1.Preview, result string) *adapterv1.ObserveResponse {
	r.t.Helper()
	if preview.GetAfterJson() == "" {
		return nil
	}
	observed := r.observe(preview, result)
	if observed.GetStateJson() != preview.GetAfterJson() || observed.GetConverging() != "" {
		r.t.Fatalf("observed %v, expected %s", observed, preview.GetAfterJson())
	}
	return observed
}

func (r trial[S]) wantRefused(digest string, kind adapterv1.FailureKind) {
	r.t.Helper()
	defer r.staysUntouched()()
	r.wantFailure("Preview", r.Preview(r.call).GetFailure(), kind)
	r.wantNotApplied(r.Apply(r.call, digest), kind)
}

func (r trial[S]) wantNotApplied(response *adapterv1.ApplyResponse, kind adapterv1.FailureKind) {
	r.t.Helper()
	r.wantFailure("Apply", response.GetFailure(), kind)
	if response.GetStatus() != adapterv1.ApplyStatus_APPLY_STATUS_NOT_APPLIED {
		r.t.Errorf("Apply gives %v, want not applied", response.GetStatus())
	}
}
