package policy

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"sync/atomic"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// query asks for sets that need the same part of the input; names says which set stands at each position.
type query struct {
	prepared rego.PreparedEvalQuery
	names    []string
	needs    needs
	// answers holds recent ones, each in the place that its input hashes to. Rules
	// have no clock, network or randomness, so the same input gets the same answer.
	answers [1024]struct {
		atomic.Pointer[answer]
		// asked is the last hash that came here. An input that comes only once isn't kept.
		asked atomic.Uint64
	}
}

type answer struct {
	input string
	sets  *ast.Array
}

const longestRemembered = 128

var answerSeed = maphash.MakeSeed()

func (p *program) newQuery(ctx context.Context, sets []ruleSet) (q *query, err error) {
	q = &query{}
	var paths []*ast.Term
	for _, set := range sets {
		q.names, paths = append(q.names, set.name), append(paths, ast.NewTerm(set.path))
		q.needs.addRules(p.compiler.Graph, set.rules)
	}
	q.prepared, err = rego.New(
		rego.ParsedQuery(ast.NewBody(ast.NewExpr(ast.ArrayTerm(paths...)))),
		rego.Compiler(p.compiler),
		rego.Store(p.store),
		rego.StrictBuiltinErrors(true),
		rego.GenerateJSON(func(term *ast.Term, _ *rego.EvalContext) (any, error) { return term.Value, nil }),
	).PrepareForEval(ctx)
	return q, err
}

// ask has no answer once it is cancelled.
func (q *query) ask(input *ast.Term, cancel topdown.Cancel, trace *Trace) (*ast.Array, error) {
	var place *atomic.Pointer[answer]
	var text []byte
	if trace == nil && input.StringLength() <= longestRemembered {
		text, _ = input.AppendText(make([]byte, 0, longestRemembered)) // a term always has a text
		hash := maphash.Bytes(answerSeed, text)
		slot := &q.answers[hash%uint64(len(q.answers))]
		if known := slot.Load(); known != nil && known.input == string(text) {
			return known.sets, nil
		}
		if slot.asked.Swap(hash) == hash {
			place = &slot.Pointer
		}
	}
	options := []rego.EvalOption{
		rego.EvalParsedInput(input.Value), rego.EvalMetrics(metrics.NoOp()), rego.EvalExternalCancel(cancel),
		rego.EvalBaseCache(noDataCache{}), rego.EvalVirtualCache(&ruleCache{}),
	}
	if trace != nil {
		options = append(options, rego.EvalQueryTracer(trace))
	}
	// Given a context that can end, OPA would start a goroutine to watch it.
	results, err := q.prepared.Eval(context.Background(), options...)
	switch {
	case err != nil || cancel.Cancelled():
		return nil, err
	case len(results) != 1:
		return nil, errors.New("the rules gave no result")
	}
	sets := results[0].Expressions[0].Value.(*ast.Array)
	if place != nil && sets.StringLength() <= 4*longestRemembered {
		place.Store(&answer{string(text), sets})
	}
	return sets, nil
}

func (q *query) eachMember(sets *ast.Array, found func(set string, m member)) error {
	for i, name := range q.names {
		for _, term := range sets.Elem(i).Value.(ast.Set).Slice() {
			m, err := readMember(name, term)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			found(name, m)
		}
	}
	return nil
}
