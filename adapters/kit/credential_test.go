package kit_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/adapters/kit"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

// recording is an adapter that reports the credential of each step.
func recording(credentials chan<- string) fake {
	return func(_ context.Context, call kit.Call) (any, error) {
		credentials <- call.Credential
		return nil, nil
	}
}

func TestOnlyApplyGetsTheWriteCredential(t *testing.T) {
	credentials := make(chan string, 4)
	r := recording(credentials).start(t, adaptertest.FloorDown)
	r.Read(r.readCall())
	r.Preview(r.changeCall())
	r.Apply(r.changeCall(), "")
	r.Observe(r.changeCall(), "", "")
	for step, want := range []string{readSecret, readSecret, writeSecret, readSecret} {
		if got := <-credentials; got != want {
			t.Errorf("step %d got %q, want %q", step, got, want)
		}
	}
}

// Whatever is fetched is redacted from then on, so a value that comes back in
// the clear was never fetched.
func TestWriteCredentialIsNeverReadWithTheFloorUp(t *testing.T) {
	for mode, want := range map[string]string{adaptertest.FloorUp: `"` + writeSecret + `"`, adaptertest.FloorDown: `"[REDACTED]"`} {
		r := returning(writeSecret, nil).start(t, mode)
		atStart := r.Read(r.readCall()).GetResultJson()
		r.Preview(r.changeCall())
		r.Apply(r.changeCall(), "")
		r.Observe(r.changeCall(), "", "")
		if later := r.Read(r.readCall()).GetResultJson(); atStart != want || later != want {
			t.Errorf("%s: got %s and then %s, want %s", mode, atStart, later, want)
		}
	}
}

func TestRotatedCredentialTakesEffectAndOldValuesStayRedacted(t *testing.T) {
	credentials := make(chan string, 1)
	r := fake(func(_ context.Context, call kit.Call) (any, error) {
		credentials <- call.Credential
		return []string{readSecret, "second-secret", "ann"}, nil
	}).start(t, adaptertest.FloorUp)
	r.write(t, "read", "\ufeffann:second-secret\r\n")
	result := r.Read(r.readCall()).GetResultJson()
	if got := <-credentials; got != "ann:second-secret" || result != `["[REDACTED]","[REDACTED]","ann"]` {
		t.Errorf("the tool got %q, and the gate %s", got, result)
	}
}

func TestHistoryOfEachCredentialIsBounded(t *testing.T) {
	r := returning([]string{readSecret, writeSecret}, nil).start(t, adaptertest.FloorDown)
	for rotations := 1; rotations <= kit.RememberedValues; rotations++ {
		r.write(t, "read", fmt.Sprintf("rotated-%d", rotations))
		result := r.Read(r.readCall()).GetResultJson()
		if strings.Contains(result, readSecret) != (rotations == kit.RememberedValues) || strings.Contains(result, writeSecret) {
			t.Fatalf("after %d rotations: %s", rotations, result)
		}
	}
}

func TestUnusableWriteCredentialFailsThePreviewUntilItIsMended(t *testing.T) {
	r := returning(nil, nil).start(t, adaptertest.FloorDown)
	wantFailure := func(want string) {
		t.Helper()
		failure := r.Preview(r.changeCall()).GetFailure()
		if failure.GetKind() != adapterv1.FailureKind_FAILURE_KIND_CREDENTIAL_UNAVAILABLE || !strings.Contains(failure.GetMessage(), want) {
			t.Errorf("got %v, want %s", failure, want)
		}
	}
	for text, want := range map[string]string{"\n": "is empty", "a\nb": "one line", "caf\xe9": "UTF-8"} {
		r.write(t, "write", text)
		wantFailure(want)
	}
	must(t, os.Remove(r.path("write")))
	wantFailure("can't be read")
	r.write(t, "write", writeSecret)
	if failure := r.Preview(r.changeCall()).GetFailure(); failure != nil {
		t.Error(failure)
	}
}

func TestCredentialCanComeFromTheEnvironmentOrBeLeftOut(t *testing.T) {
	t.Setenv("KIT_TEST_TOKEN", "from-the-environment")
	dir, credentials := newFolder(t), make(chan string, 2)
	dir.write(t, "adapter.yaml", strings.Replace(adapterFile, "{read: {file: read}, write: {file: write}}", "{read: {env: KIT_TEST_TOKEN}}", 1))
	r := running{adaptertest.Start(t, recording(credentials).adapter(), dir.path("adapter.yaml"), adaptertest.FloorDown), dir}
	r.Read(r.readCall())
	r.Apply(r.changeCall(), "")
	if read, write := <-credentials, <-credentials; read != "from-the-environment" || write != "" {
		t.Errorf("got %q and %q", read, write)
	}
}

func TestAFilesOldValueIsRetiredOnceNeitherCredentialHasIt(t *testing.T) {
	dir, retired := newFolder(t), make(chan string, 8)
	dir.write(t, "write", readSecret)
	o := dir.open(t, fake(spelling).retiring(func(value string) { retired <- value }, nil), "", "{read: {file: read}, write: {file: write}}", adaptertest.FloorDown)
	for _, value := range []string{readSecret, "second", "third"} {
		dir.write(t, "read", value)
		o.preview()
	}
	if got := <-retired; got != "second" {
		t.Errorf("retired %s, which is still the write credential", got)
	}
	must(t, os.Remove(dir.path("write")))
	if o.preview(); <-retired != readSecret {
		t.Error("a removed file's value was not retired")
	}
}
