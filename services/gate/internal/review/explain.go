package review

import (
	"context"
	"slices"
	"strings"

	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/pipeline"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

// Explain gives each layer's and each rule's verdict on a proposal.
func Explain(ctx context.Context, bundle *policy.Bundle, c pipeline.Case) Report {
	c.Trace = policy.NewTrace()
	return explanation(bundle, c, pipeline.NewBench(bundle).Try(ctx, c))
}

// ExplainPast is [Explain] for a decision from the log.
func ExplainPast(ctx context.Context, bundle *policy.Bundle, past *pipeline.Past) Report {
	past.Trace = policy.NewTrace()
	r := explanation(bundle, past.Case, pipeline.NewBench(bundle).Replay(ctx, past))
	then := describe(past.Then)
	if past.Then.Verdict == "" {
		then = "decided by something other than the policy " + audit.Short(past.Then.Code)
	}
	r.Summary, r.Figures["then"] = r.Summary+" At the time it was "+strings.TrimSpace(then)+".", past.Then.Verdict
	return r
}

func explanation(bundle *policy.Bundle, c pipeline.Case, ruling pipeline.Ruling) Report {
	layers := Section{Title: "Layers", Columns: []string{"Layer", "Verdict", "Places", "Why"}}
	grounds := bundle.Grounds(c.Who, c.Request.GetComponent(), c.Row())
	for _, step := range ruling.Steps {
		verdict, why := "passes", ""
		switch refused, isRefusal := step.Problem.(*refusal.Error); { //nolint:errorlint // a layer returns it bare
		case step.Live:
			verdict = "live state only"
		case isRefusal:
			if verdict, why = "refuses", refused.Message; refused.Cause != nil {
				why += " (" + refused.Cause.Error() + ")"
			}
		case step.Problem != nil:
			verdict, why = "unknown", step.Problem.Error()
		case step.Layer == "decision" && ruling.Verdict == pipeline.NeedsApproval:
			verdict, why = "asks", ruling.Message
		}
		layers.add(step.Layer, verdict, slices.Compact(grounds[step.Layer]), why)
	}
	asked := func(layer string) bool {
		return slices.ContainsFunc(ruling.Steps, func(s pipeline.Step) bool {
			_, refuses := s.Problem.(*refusal.Error) //nolint:errorlint // as above
			return s.Layer == layer && (s.Problem == nil || refuses)
		})
	}
	rules := Section{Title: "Rules", Columns: []string{"Package", "Set", "Place", "Verdict", "Says"}}
	for _, v := range bundle.Verdicts(c.Row().Name, c.Trace) {
		verdict := map[bool]string{true: "fires", false: "silent"}[v.Said != nil] + map[bool]string{true: " (shadow)"}[v.Shadow]
		if v.OfChange && c.Row().Effect == tool.Read {
			continue
		} else if v.OfChange && !asked("decision") || !asked("request_rules") || c.Unresolved {
			verdict = "not asked"
		}
		rules.add(v.Package, v.Set, v.Place, verdict, v.Said)
	}
	summary := c.Request.GetTool() + " on " + c.Request.GetComponent() + " by " + c.Who.Name + " is " + describe(ruling)
	return Report{
		Summary:  strings.TrimSuffix(summary+": "+ruling.Message, ": ") + ".",
		Figures:  map[string]any{"revision": bundle.Revision, "verdict": ruling.Verdict, "code": audit.Short(ruling.Code)},
		Sections: []Section{layers, rules},
	}
}
