package pipeline_test

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

const fixer = `fixer: {zones: [dev], tools: ["git_*"], namespaces: ["*"]}`

func rules(tools, body string) string {
	return "# METADATA\n# custom:\n#   tools: [" + tools + "]\npackage interlock.rules.test\n\n" + body
}

func on(component string, request *gatev1.ProposeRequest) *gatev1.ProposeRequest {
	request.Component = component
	return request
}

func TestEachLayerRefusesBeforeTheSystemIsTouched(t *testing.T) {
	t.Parallel()
	commit := func() *gatev1.ProposeRequest { return Commit("fix", "a.txt", "a\n") }
	fromNewerClient := commit()
	fromNewerClient.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.VarintType), 1))
	for name, c := range map[string]struct {
		Options
		request              *gatev1.ProposeRequest
		verdict, layer, text string
	}{
		"malformed JSON":      {request: Call("git_commit", `{"branch": "a",`), verdict: "INVALID_ARGUMENTS", layer: "arguments", text: "not valid JSON"},
		"unknown argument":    {request: Call("git_read_file", `{"path": "a", "force": true}`), verdict: "INVALID_ARGUMENTS", layer: "arguments", text: "force"},
		"missing argument":    {request: Call("git_read_file", ""), verdict: "INVALID_ARGUMENTS", layer: "arguments", text: "path"},
		"oversized arguments": {request: Commit("fix", "a", strings.Repeat("a", 1<<20)), verdict: "INVALID_ARGUMENTS", layer: "arguments", text: "args_json"},
		"oversized key":       {request: Keyed(strings.Repeat("k", 300), commit()), verdict: "INVALID_ARGUMENTS", layer: "arguments", text: "idempotency_key"},
		"unknown field":       {request: fromNewerClient, verdict: "INVALID_ARGUMENTS", layer: "arguments", text: "upgrade"},
		"secret in a change":  {request: Commit("fix", "a", "ghp_"+strings.Repeat("a1B2", 9)), verdict: "INVALID_ARGUMENTS", layer: "arguments", text: "secret"},
		"unknown component":   {request: on("nowhere", Read()), verdict: "UNKNOWN_COMPONENT", layer: "component"},
		"zone ceiling": {
			Options: Options{Policy: Standing("allow: [read, mutate]", "allow: [read]")},
			request: commit(), verdict: "OUT_OF_SCOPE", layer: "scope", text: "zone dev",
		},
		"namespace": {
			Options: Options{Policy: Standing(fixer, `fixer: {zones: [dev], tools: ["git_*"], namespaces: ["agent/*"]}`)},
			request: commit(), verdict: "OUT_OF_SCOPE", layer: "scope", text: "agent/*",
		},
		"no opt-in": {
			Options: Options{Policy: Edited(Required, "  git_commit: {approval: required}\n", "")},
			request: commit(), verdict: "NOT_OPTED_IN", layer: "opt_in",
		},
		"rule": {
			Options: Options{Rules: rules("git_commit", `deny contains {"id": "frozen", "message": "not today"} if input.args.branch == "fix"`)},
			request: commit(), verdict: "POLICY", layer: "request_rules", text: "not today (frozen)",
		},
		"rule that fails": {
			Options: Options{Rules: rules("git_read_file", `deny contains {"id": "a", "message": "b"} if to_number(input.args.path) > 1`)},
			request: Read(), verdict: "POLICY", layer: "request_rules", text: "could not be evaluated",
		},
		"no grant for a read": {
			Options: Options{Policy: Standing(`tools: ["git_*"]`, `tools: [git_log]`)},
			request: Read(), verdict: "NOT_GRANTED", layer: "accessor",
		},
		"no grant for a change": {
			Options: Options{Policy: Standing(`tools: ["git_*"]`, `tools: [git_log]`)},
			request: commit(), verdict: "NOT_GRANTED", layer: "preview",
		},
		"role without namespaces": {
			Options: Options{Policy: Standing(fixer, `fixer: {zones: [dev], tools: ["git_*"]}`)},
			request: Read(), verdict: "NOT_GRANTED", layer: "accessor",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, c.Options)
			answer := w.As(Agent).Send(c.request).Is(c.verdict, c.text)
			if answer.GetLayer() != c.layer || answer.GetOutcome() != gatev1.Outcome_OUTCOME_REFUSED {
				t.Errorf("want a refusal by %s, got %v", c.layer, answer.ProposeResponse)
			}
			if calls := w.Adapter.Calls("Read") + w.Adapter.Calls("Preview"); calls > 0 {
				t.Errorf("the adapter saw %d calls", calls)
			}
			records := w.Records(&adminv1.AuditFilter{Kind: "refusal"})
			if len(records) != 1 || records[0].GetCode() != c.verdict || records[0].GetTraceId() != answer.GetTraceId() || records[0].GetPolicyRevision() == "" {
				t.Errorf("want one record of the refusal, got %v", records)
			}
		})
	}
}

func TestComponentWithoutAGrantAnswersAsAnUnknownOne(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Standing("zones:\n", "zones:\n  prod: {components: [hidden], allow: [read]}\n")})
	hidden := w.As(Agent).Send(on("hidden", Read())).Is("UNKNOWN_COMPONENT")
	absent := w.As(Agent).Send(on("absent", Read())).Is("UNKNOWN_COMPONENT")
	if strings.Replace(hidden.GetMessage(), "hidden", "absent", 1) != absent.GetMessage() || hidden.GetLayer() != absent.GetLayer() {
		t.Errorf("the answers differ: %v and %v", hidden.ProposeResponse, absent.ProposeResponse)
	}
	if evidence := w.Records(&adminv1.AuditFilter{Kind: "refusal", Component: "hidden"})[0].GetEvidenceJson(); !strings.Contains(evidence, "no grant") {
		t.Errorf("the log lacks the true reason: %s", evidence)
	}
	for _, command := range []string{"status", "tools"} {
		if _, output := w.As(Agent).CLI("", command, "-o", "json"); strings.Contains(output, "hidden") || !strings.Contains(output, "demo") {
			t.Errorf("%s shows %s", command, output)
		}
	}
}

func TestChangeRulesSeeThePreview(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Rules: rules("git_commit", `
deny_change contains {"id": "big", "message": "too many lines"} if input.preview.facts.lines_added > 2
deny_change contains {"id": "bigger", "message": "far too many"} if input.preview.facts.lines_added > 3
require_approval contains {"id": "docs", "message": "docs are reviewed"} if {
	some target in input.preview.targets
	endswith(target.name, ".md")
}`)})
	if findings := w.As(Agent).Send(Commit("fix", "a", "1\n2\n3\n4\n")).Is("POLICY").GetFindings(); len(findings) != 2 {
		t.Errorf("want every rule that fired, got %v", findings)
	}
	w.As(Agent).Send(Commit("fix", "a.md", "1\n")).Is("NEEDS_APPROVAL", "docs are reviewed")
	if w.Adapter.Calls("Apply") > 0 {
		t.Fatal("the adapter saw an apply")
	}
	w.As(Agent).Send(Commit("fix", "a", "1\n")).Is("VERIFIED")
}

func TestShadowRuleIsRecordedButNeitherEnforcedNorShown(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Rules: "# METADATA\n# custom: {mode: shadow}\npackage interlock.rules.trial\n" + `deny contains {"id": "trial", "message": "no"} if input.tool != ""`})
	if answer := w.As(Agent).Send(Commit("fix", "a", "a")).Is("VERIFIED"); len(answer.GetFindings()) > 0 {
		t.Errorf("the caller sees %v", answer.GetFindings())
	}
	if detail := w.Records(&adminv1.AuditFilter{Kind: "dispatch"})[0].GetDetailJson(); !strings.Contains(detail, `"shadow_rules":["trial"]`) {
		t.Errorf("the record has %s", detail)
	}
}

func TestClassOverridesAStandingOptIn(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.As(Agent).Send(Commit("main", "a", "a")).Is("NEEDS_APPROVAL", "publish")
	if w.Adapter.Calls("Apply") > 0 {
		t.Fatal("the adapter saw an apply")
	}
}

func editPreviews(w *World, edit func(*adapterv1.Preview)) {
	w.Adapter.Hook(Hooks{Preview: func(ctx context.Context, in *adapterv1.PreviewRequest) (*adapterv1.PreviewResponse, error) {
		out, err := w.Adapter.Real.Preview(ctx, in)
		edit(out.GetPreview())
		return out, err
	}})
}

func TestEveryTargetOfAPreviewIsCheckedAgainstScope(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Standing(fixer, `fixer: {zones: [dev], tools: ["git_*"], namespaces: ["agent/*"]}`)})
	w.As(Agent).Send(Commit("agent/a", "a", "a")).Is("VERIFIED")
	editPreviews(w, func(p *adapterv1.Preview) { p.Targets = append(p.Targets, &adapterv1.Target{Namespace: "release"}) })
	if answer := w.As(Agent).Send(Commit("agent/b", "a", "a")).Is("OUT_OF_SCOPE", "release"); answer.GetPreview() != nil {
		t.Errorf("the refusal shows %v", answer.GetPreview())
	}
	editPreviews(w, func(p *adapterv1.Preview) { p.Targets = nil })
	w.As(Agent).Send(Commit("agent/b", "a", "a")).Is("ADAPTER_UNAVAILABLE")
}

func TestPreviewCannotRemoveTheToolsClass(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Git("branch", "old", "main")
	editPreviews(w, func(p *adapterv1.Preview) { p.Classes = nil })
	w.As(Agent).Send(Call("git_delete_branch", `{"branch": "old"}`)).Is("NEEDS_APPROVAL", "delete_data")
}

func TestPreviewShowsNothingThatTheCallerMayNotRead(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]Options{
		"no grant": {Policy: Standing(`tools: ["git_*"]`, `tools: [git_commit]`)},
		"a rule":   {Rules: rules("git_read_file", `deny contains {"id": "private", "message": "no"} if input.args.path == "plans.txt"`)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, options)
			w.Push("fix", "plans.txt", "takeover\n")
			blob := w.Git("rev-parse", "fix:plans.txt")
			dry := w.As(Agent).Send(Dry(Commit("fix", "plans.txt", "x\n"))).Is("OK")
			done := w.As(Agent).Send(Commit("fix", "plans.txt", "x\n")).Is("VERIFIED")
			for _, shown := range []string{dry.String(), done.String(), w.As(Agent).Action(done.GetActionId()).String()} {
				if strings.Contains(shown, "takeover") || strings.Contains(shown, blob) || strings.Contains(shown, "lines_removed") {
					t.Errorf("the agent sees %s", shown)
				}
			}
			if diff := w.As(Approver).Action(done.GetActionId()).GetPreview().GetDiff(); !strings.Contains(diff, "-takeover") {
				t.Errorf("the approver sees %q", diff)
			}
		})
	}
}

func TestToolIsDisabledWhereTheAdapterClassifiesItDifferently(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Adapter.Hook(Hooks{Describe: func(ctx context.Context, in *adapterv1.DescribeRequest) (*adapterv1.DescribeResponse, error) {
		out, err := w.Adapter.Real.Describe(ctx, in)
		out.Tools["git_commit"], out.Tools["git_log"], out.Tools["git_gc"] = toolsv1.Effect_EFFECT_READ, toolsv1.Effect_EFFECT_MUTATE, toolsv1.Effect_EFFECT_READ
		return out, err
	}})
	w.As(Agent).Send(Commit("fix", "a", "a")).Is("TOOL_DISABLED")
	w.As(Agent).Send(Call("git_log", "")).Is("TOOL_DISABLED")
	w.As(Agent).Send(Call("git_gc", "")).Is("UNKNOWN_TOOL")
	w.As(Agent).Send(Read()).Is("OK")
	if disabled := w.Status().GetComponents()[0].GetDisabledTools(); len(disabled) != 2 {
		t.Errorf("status shows %v as disabled", disabled)
	}
}

func TestDryRunChangesNothingAndBindsNoKey(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	if answer := w.As(Agent).Send(Dry(Keyed("k", Commit("fix", "a", "new\n")))).Is("OK"); !strings.Contains(answer.GetPreview().GetDiff(), "+new") || answer.GetActionId() != "" {
		t.Errorf("got %v", answer.ProposeResponse)
	}
	w.As(Agent).Send(Dry(Commit("main", "a", "a"))).Is("NEEDS_APPROVAL", "would wait")
	if w.Branches() != "main" || len(w.Records(&adminv1.AuditFilter{Kind: "dry_run"})) != 2 {
		t.Fatal("want two records and no new branch")
	}
	w.As(Agent).Send(Keyed("k", Commit("fix", "b", "other\n"))).Is("VERIFIED")
}
