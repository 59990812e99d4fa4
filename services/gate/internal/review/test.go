package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/pipeline"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

// Test runs files of cases, and measures what they and the Rego tests reach. It fails below a percentage of that.
func Test(ctx context.Context, bundle *policy.Bundle, caseFiles []string, leastCoverage float64) (Report, error) {
	bench, trace, passed := pipeline.NewBench(bundle), policy.NewTrace(), 0
	failures := Section{Title: "Failures", Columns: []string{"Place", "Case", "Problem"}}
	var mistakes error
	for _, path := range caseFiles {
		cases, err := readCases(path)
		if mistakes = errors.Join(mistakes, err); err != nil {
			continue
		}
		for _, written := range cases {
			c, err := written.build()
			if mistakes, c.Trace = errors.Join(mistakes, err), trace; err != nil {
				continue
			}
			if problem := written.unmet(bench.Try(ctx, c)); problem != "" {
				failures.add(written.at.Place(), written.Name, problem)
			} else {
				passed++
			}
		}
	}
	files, err := bundle.Cover(ctx, trace)
	coverage := Section{Title: "Coverage", Columns: []string{"File", "Percent", "Lines not reached"}}
	var reached, lines int
	for _, file := range files {
		coverage.add(file.File, percent(file.Reached, file.Lines), file.Missed)
		reached, lines = reached+file.Reached, lines+file.Lines
	}
	total := percent(reached, lines)
	r := Report{
		Summary:  fmt.Sprintf("Rego tests passed: %d; cases passed: %d; cases failed: %d; coverage: %d%%.", bundle.Tests, passed, len(failures.Rows), total),
		Figures:  map[string]any{"revision": bundle.Revision, "tests_passed": bundle.Tests, "cases_passed": passed, "coverage_percent": total},
		Sections: []Section{failures, coverage}, Failed: failures.Rows != nil,
	}
	if float64(total) < leastCoverage {
		r.Failed, r.Summary = true, fmt.Sprintf("%s That is below %v%%.", r.Summary, leastCoverage)
	}
	return r, errors.Join(mistakes, err)
}

func percent(part, whole int) int {
	if whole == 0 {
		return 100
	}
	return 100 * part / whole
}

// unmet says how a ruling falls short of what a case expects, or returns "".
func (w writtenCase) unmet(r pipeline.Ruling) string {
	fired, code := ruleIDs(r.Findings), strings.TrimPrefix(strings.ToUpper(w.Code), "CODE_")
	got := describe(r)
	if r.Message != "" {
		got += ": " + r.Message
	}
	// Or a typing mistake in a case would pass for the refusal that it expects.
	mistyped := code == "" && (r.Code == gatev1.Code_CODE_INVALID_ARGUMENTS || r.Code == gatev1.Code_CODE_UNKNOWN_TOOL)
	switch {
	case mistyped:
		return "the call itself is wrong: " + r.Message
	case r.Verdict != w.Expect || code != "" && code != audit.Short(r.Code):
		return fmt.Sprintf("expected %s, but it is %s", strings.TrimSpace(string(w.Expect)+" "+code), got)
	case w.Approvers != 0 && w.Approvers != r.Approvers:
		return fmt.Sprintf("expected %d approvers, but it needs %d", w.Approvers, r.Approvers)
	case w.Rules != nil && !slices.Equal(slices.Sorted(slices.Values(w.Rules)), fired):
		return fmt.Sprintf("expected the rules %v, but %v fired", w.Rules, fired)
	}
	return ""
}

func ruleIDs(findings []*gatev1.Finding) (ids []string) {
	for _, finding := range findings {
		if !finding.GetShadow() {
			ids = append(ids, finding.GetId())
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func describe(r pipeline.Ruling) string {
	switch {
	case r.Verdict == pipeline.Refused:
		return "refused " + audit.Short(r.Code)
	case r.Verdict == pipeline.NeedsApproval && r.Approvers > 1:
		return fmt.Sprintf("needs_approval of %d", r.Approvers)
	}
	return string(r.Verdict)
}
