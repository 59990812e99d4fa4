package policy

import (
	"errors"
	"iter"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
)

// The three sets that a package can contribute to.
const (
	setDeny            = "deny"
	setDenyChange      = "deny_change"
	setRequireApproval = "require_approval"
)

var (
	rulesRoot    = ast.MustParseRef("data.interlock.rules")
	settingsRoot = ast.MustParseRef("data.settings")
	builtinRoot  = ast.MustParseRef("data.interlock.rules.builtin")
)

// rulePackage is a package under interlock.rules.
type rulePackage struct {
	path   ast.Ref
	tools  []tool.Row
	shadow bool
	// sets holds the compiled rules that contribute to each set.
	sets map[string][]*ast.Rule
}

func (pkg *rulePackage) covers(toolName string) bool {
	return slices.ContainsFunc(pkg.tools, func(row tool.Row) bool { return row.Name == toolName })
}

// rules yields every compiled rule, in a fixed order.
func (p *program) rules() iter.Seq[*ast.Rule] {
	return func(yield func(*ast.Rule) bool) {
		for _, name := range sortedKeys(p.compiler.Modules) {
			for _, rule := range p.compiler.Modules[name].Rules {
				if !yield(rule) {
					return
				}
			}
		}
	}
}

func ruleName(rule *ast.Rule) string { return rule.Head.Ref()[0].Value.String() }

func isSet(rule *ast.Rule) bool {
	return slices.Contains([]string{setDeny, setDenyChange, setRequireApproval}, ruleName(rule))
}

func (p *program) findPackages() error {
	byPath := map[string]*rulePackage{}
	var errs []error
	for rule := range p.rules() {
		if !isSet(rule) {
			continue
		}
		path := rule.Module.Package.Path
		if !path.HasPrefix(rulesRoot) {
			errs = append(errs, errorAt(rule.Location, "%s would never be asked: its package must be under interlock.rules", ruleName(rule)))
			continue
		}
		pkg := byPath[path.String()]
		if pkg == nil {
			pkg = &rulePackage{path: path, tools: table.Rows(), sets: map[string][]*ast.Rule{}}
			byPath[path.String()] = pkg
			p.packages = append(p.packages, pkg)
			errs = append(errs, pkg.readMetadata(p.compiler.GetAnnotationSet().GetPackageScope(rule.Module.Package)))
		}
		pkg.sets[ruleName(rule)] = append(pkg.sets[ruleName(rule)], rule)
	}
	for _, name := range sortedKeys(p.parsed) {
		for _, a := range p.parsed[name].Annotations {
			if a.Scope != "package" && (a.Custom["tools"] != nil || a.Custom["mode"] != nil) {
				errs = append(errs, errorAt(a.Location, "custom.tools and custom.mode belong in the METADATA above the package line, with package scope"))
			}
		}
	}
	return errors.Join(errs...)
}

func (pkg *rulePackage) readMetadata(metadata *ast.Annotations) error {
	if metadata == nil {
		return nil
	}
	for _, key := range sortedKeys(metadata.Custom) {
		if key != "tools" && key != "mode" {
			return errorAt(metadata.Location, "unknown key custom.%s; the keys here are mode, tools", key)
		}
	}
	switch mode := metadata.Custom["mode"]; mode {
	case nil, "enforce":
	case "shadow":
		pkg.shadow = true
	default:
		return errorAt(metadata.Location, "custom.mode is %v; it must be enforce or shadow", mode)
	}
	written, named := metadata.Custom["tools"]
	if !named {
		return nil
	}
	list, _ := written.([]any)
	if len(list) == 0 {
		return errorAt(metadata.Location, "custom.tools must list tools, such as [git_commit]; leave it out for all")
	}
	patterns := make([]string, len(list))
	for i, item := range list {
		if patterns[i], _ = item.(string); len(matchingTools(patterns[i])) == 0 {
			return errorAt(metadata.Location, "custom.tools: unknown tool %v", item)
		}
	}
	pkg.tools = matchingTools(patterns...)
	return nil
}
