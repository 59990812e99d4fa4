package review

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/pipeline"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

// Records is a log, or part of one.
type Records = iter.Seq2[*audit.Record, error]

func eachDecision(records Records, visit func(*audit.Record, *pipeline.Past)) error {
	for record, err := range records {
		var past *pipeline.Past
		if err == nil {
			past, err = pipeline.ReadPast(record)
		}
		if err != nil {
			return err
		}
		if past != nil {
			visit(record, past)
		}
	}
	return nil
}

// tally counts calls by what they have in common, and keeps the first of each sort as an example.
type tally map[[5]string]*sort

type sort struct {
	calls   int
	record  int64
	example string
}

// mostSorts bounds memory and the report. Past it, callers and components are no longer told apart.
const mostSorts = 500

func (t tally) add(record *audit.Record, a, b, example string) {
	key := [5]string{a, b, record.GetTool(), record.GetPrincipal(), record.GetComponent()}
	if t[key] == nil && len(t) >= mostSorts {
		key[3], key[4] = "others", "others"
	}
	if t[key] == nil {
		t[key] = &sort{record: record.GetSeq(), example: fmt.Sprintf("%.300s", example)}
	}
	t[key].calls++
}

func (t tally) section(title, a, b string) Section {
	s := Section{Title: title, Columns: []string{"Calls", a, b, "Tool", "Principal", "Component", "First record", "Why"}}
	for _, key := range slices.SortedFunc(maps.Keys(t), func(x, y [5]string) int { return cmp.Or(t[y].calls-t[x].calls, slices.Compare(x[:], y[:])) }) {
		s.add(t[key].calls, key[0], key[1], key[2], key[3], key[4], t[key].record, t[key].example)
	}
	return s
}

// strictness orders rulings that are known.
func strictness(r pipeline.Ruling) int {
	if r.Verdict == pipeline.Refused {
		return 100
	}
	return r.Approvers
}

// Replay judges past decisions by a candidate. A refusal that can't be shown to stand counts as widening.
func Replay(ctx context.Context, bundle *policy.Bundle, records Records) (Report, error) {
	bench, counts, widens := pipeline.NewBench(bundle), map[string]int{}, false
	sorts := map[string]tally{"wider": {}, "narrower": {}, "unknown": {}}
	err := eachDecision(records, func(record *audit.Record, past *pipeline.Past) {
		if past.Then.Verdict == "" {
			counts["skipped"]++
			return
		}
		now := bench.Replay(ctx, past)
		change := []string{"wider", "same", "narrower"}[1+cmp.Compare(strictness(now), strictness(past.Then))]
		if now.Verdict == pipeline.Unknown {
			change, widens = "unknown", widens || past.Then.Verdict == pipeline.Refused && now.Steps != nil && record.GetPolicyRevision() != bundle.Revision
		}
		if counts[change]++; change != "same" {
			sorts[change].add(record, describe(past.Then), describe(now), cmp.Or(now.Message, past.Then.Message))
		}
	})
	r := Report{
		Summary: fmt.Sprintf("Decisions that stay the same: %d; wider: %d; narrower: %d; unknown: %d; not the policy's: %d.",
			counts["same"], counts["wider"], counts["narrower"], counts["unknown"], counts["skipped"]),
		Figures: map[string]any{"revision": bundle.Revision}, Widens: widens || counts["wider"] > 0,
		Sections: []Section{sorts["wider"].section("Wider", "Was", "Becomes"), sorts["narrower"].section("Narrower", "Was", "Becomes"), sorts["unknown"].section("Unknown", "Was", "Becomes")},
	}
	for _, name := range []string{"same", "wider", "narrower", "unknown", "skipped"} {
		r.Figures[name+"_count"] = counts[name]
	}
	return r, err
}

// Shadow tells what the rules on trial would have done to calls that weren't refused anyway.
func Shadow(records Records) (Report, error) {
	sorts, decisions, caught := tally{}, 0, 0
	err := eachDecision(records, func(record *audit.Record, past *pipeline.Past) {
		if past.Then.Verdict == "" || past.Then.Verdict == pipeline.Refused {
			return
		}
		decisions++
		seen := map[string]bool{}
		for _, finding := range past.Then.Findings {
			if finding.GetShadow() && !seen[finding.GetId()] {
				seen[finding.GetId()] = true
				sorts.add(record, audit.Name(finding.GetId()), map[bool]string{true: "ask", false: "refuse"}[finding.GetAsks()], finding.GetMessage())
			}
		}
		caught += min(1, len(seen))
	})
	return Report{
		Summary:  fmt.Sprintf("Of %d calls that weren't refused, shadow rules fired on %d.", decisions, caught),
		Figures:  map[string]any{"calls_count": decisions, "fired_count": caught},
		Sections: []Section{sorts.section("Shadow rules", "Rule", "Would")},
	}, err
}
