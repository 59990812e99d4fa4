package pipeline

import (
	"context"
	"slices"
	"strings"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/redact"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

func (k *Kernel) judgeRequest(_ context.Context, p *proposal) error {
	_, err := k.askRules(p, p.ruleInput())
	return err
}

// askRules refuses on any denial or error.
func (k *Kernel) askRules(p *proposal, in policy.Input) (policy.Judgement, error) {
	judgement, err := p.bundle.Judge(in, k.parts.Config.Limits.PolicyTime)
	for _, finding := range slices.Concat(judgement.Denials, judgement.Approvals, judgement.Shadow) {
		finding.Message, p.withheld = redact.Redactor{}.Text(finding.GetMessage()), p.withheld || p.quotesUnseen
		p.findings = append(p.findings, finding)
	}
	if err != nil {
		return judgement, refusal.New(gatev1.Code_CODE_POLICY, "the policy's rules could not be evaluated, so the call is refused; an operator can find the cause in the audit log").Because(err)
	}
	if len(judgement.Denials) > 0 {
		return judgement, refusal.New(gatev1.Code_CODE_POLICY, "denied by policy: %s", summarize(shownFindings(judgement.Denials, p.withheld)))
	}
	return judgement, nil
}

func summarize(findings []*gatev1.Finding) string {
	const mostNamed = 10
	var parts []string
	for _, finding := range findings[:min(len(findings), mostNamed)] {
		parts = append(parts, strings.TrimSpace(finding.GetMessage()+" ("+finding.GetId()+")"))
	}
	if len(findings) > mostNamed {
		parts = append(parts, "and more")
	}
	return strings.Join(parts, "; ")
}
