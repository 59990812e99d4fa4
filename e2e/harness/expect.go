package harness

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// patience only turns a hang into a failure. No test asserts on speed.
const patience = time.Minute

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Await returns once the condition holds.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Result is what a program that has ended left behind.
type Result struct {
	t              testing.TB
	command        string
	Code           int
	Stdout, Stderr string
}

// Want ends the test unless the program ended with this code and said each phrase.
func (r Result) Want(code int, phrases ...string) Result {
	r.t.Helper()
	said := r.Stdout + r.Stderr
	if r.Code != code {
		r.t.Fatalf("%s: exit code %d, want %d\n%s", r.command, r.Code, code, said)
	}
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			r.t.Fatalf("%s: did not say %q\n%s", r.command, phrase, said)
		}
	}
	return r
}

// Text is the standard output of a program that must have succeeded, trimmed.
func (r Result) Text() string {
	r.t.Helper()
	return strings.TrimSpace(r.Want(0).Stdout)
}

// Decode reads standard output as the API's JSON.
func (r Result) Decode(into proto.Message) {
	r.t.Helper()
	if err := protojson.Unmarshal([]byte(r.Stdout), into); err != nil {
		r.t.Fatalf("%s: %v\n%s%s", r.command, err, r.Stdout, r.Stderr)
	}
}
