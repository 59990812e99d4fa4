package pipeline

import (
	"context"
	"regexp"

	"github.com/interlock/interlock/internal/tool"
)

// resolveArguments has the adapter spell out short names and defaults, so that
// no spelling gets a call past a rule.
func (k *Kernel) resolveArguments(ctx context.Context, p *proposal) error {
	if !p.row.Resolved {
		return nil
	}
	resolved, err := k.parts.Accessor.Resolve(ctx, p.access(), p.row.Effect)
	if err != nil {
		return p.explainFailedPreview(err)
	}
	given := p.argsJSON
	if text := resolved.GetArgsJson(); text != given {
		if limit := k.parts.Config.Limits.ArgumentBytes; len(text) > limit {
			return invalid("args_json: spelt out, it is %d bytes, over the limit of %d", len(text), limit)
		}
		if err := k.takeArguments(p, text); err != nil {
			return err
		}
	}
	p.givenJSON = given
	for _, namespace := range resolved.GetNamespaces() {
		if err := p.enter(namespace); err != nil {
			return err
		}
	}
	return nil
}

const withheldArguments = "left out, since they may hold the values of a Secret"

var namesSecretKind = regexp.MustCompile(`(?i)kind\W+secrets?\b`)

// mayHoldSecretObject is for a change that was refused before its adapter could say that it has no Secret's values.
func (p *proposal) mayHoldSecretObject() bool {
	return p.row.Resolved && p.row.Effect == tool.Mutate && p.givenJSON == "" && namesSecretKind.MatchString(p.request.GetArgsJson())
}
