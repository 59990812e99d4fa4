package adaptertest

import (
	"encoding/json"
	"strings"
	"testing"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

func (s Subject[S]) checkRead(t *testing.T, sample Read) {
	claim := func(name string, check func(trial[S], Read)) {
		t.Run(name, func(t *testing.T) {
			r := s.newTrial(t, FloorUp, sample.Tool, sample.Args)
			defer r.staysUntouched()()
			check(r, sample)
		})
	}
	claim("answers with JSON within the cap", trial[S].readAnswers)
	claim("refuses an unknown argument by name", trial[S].readRefusesUnknownArgument)
	claim("shows nothing to an empty scope", trial[S].readShowsNothingToEmptyScope)
}

func (r trial[S]) readAnswers(sample Read) {
	response := r.Read(r.call)
	r.wantSuccess("Read", response.GetFailure())
	result := response.GetResultJson()
	if !json.Valid([]byte(result)) || len(result) > r.Config.Limits.ResultBytes || !strings.Contains(result, sample.Want) {
		r.t.Errorf("want JSON of at most %d bytes that holds %q, got %d bytes: %.500s", r.Config.Limits.ResultBytes, sample.Want, len(result), result)
	}
}

func (r trial[S]) readRefusesUnknownArgument(Read) {
	r.addUnknownArgument()
	r.wantUnknownArgumentNamed("Read", r.Read(r.call).GetFailure())
}

// A listing may come back empty instead of failing.
func (r trial[S]) readShowsNothingToEmptyScope(sample Read) {
	r.call.Scope = nil
	if result := r.Read(r.call).GetResultJson(); strings.Contains(result, sample.Want) {
		r.t.Errorf("an empty scope was shown %.500s", result)
	}
}

const unknownArgument = "no_such_argument"

func (r trial[S]) addUnknownArgument() {
	args := map[string]json.RawMessage{unknownArgument: []byte("true")}
	if r.call.GetArgsJson() != "" {
		must(r.t, json.Unmarshal([]byte(r.call.GetArgsJson()), &args))
	}
	text, err := json.Marshal(args)
	must(r.t, err)
	r.call.ArgsJson = string(text)
}

func (r trial[S]) wantUnknownArgumentNamed(step string, failure *adapterv1.Failure) {
	r.t.Helper()
	r.wantFailure(step, failure, adapterv1.FailureKind_FAILURE_KIND_INVALID_ARGUMENTS)
	if !strings.Contains(failure.GetMessage(), unknownArgument) {
		r.t.Errorf("%s doesn't name the unknown argument: %v", step, failure)
	}
}
