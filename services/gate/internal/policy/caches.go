package policy

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// OPA's own caches build a map for each step of each path. For a few small
// rules that costs more than the rules do.

// noDataCache suits a store whose values need no converting.
type noDataCache struct{}

func (noDataCache) Get(ast.Ref) ast.Value  { return nil }
func (noDataCache) Put(ast.Ref, ast.Value) {}

// ruleCache keeps the first few results of one evaluation in a list, and gives any more to OPA's.
type ruleCache struct {
	few   [6]ruleResult
	count int
	more  topdown.VirtualCache
}

// ruleResult has no value where the rule is undefined.
type ruleResult struct {
	path  ast.Ref
	value *ast.Term
}

func (c *ruleCache) Get(path ast.Ref) (_ *ast.Term, undefined bool) {
	for _, known := range slices.Backward(c.few[:c.count]) {
		if known.path.Equal(path) {
			return known.value, known.value == nil
		}
	}
	if c.more == nil {
		return nil, false
	}
	return c.more.Get(path)
}

func (c *ruleCache) Put(path ast.Ref, value *ast.Term) {
	if c.more == nil && c.count < len(c.few) {
		c.few[c.count] = ruleResult{slices.Clone(path), value}
		c.count++
		return
	}
	c.grown().Put(path, value)
}

// grown hands everything over to OPA's cache.
func (c *ruleCache) grown() topdown.VirtualCache {
	if c.more == nil {
		c.more = topdown.NewVirtualCache()
		for _, known := range c.few[:c.count] {
			c.more.Put(known.path, known.value)
		}
		c.count = 0
	}
	return c.more
}

func (c *ruleCache) Push()           { c.grown().Push() }
func (c *ruleCache) Pop()            { c.grown().Pop() }
func (c *ruleCache) Keys() []ast.Ref { return c.grown().Keys() }
