package policy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"

	"github.com/interlock/interlock/internal/settings"
	"github.com/interlock/interlock/policies"
)

// program is a bundle's Rego together with the shipped rules.
type program struct {
	parsed   map[string]*ast.Module
	compiler *ast.Compiler
	data     ast.Object
	store    storage.Store
	packages []*rulePackage
	queries  map[string]*query

	settings *shape
	choices  map[string][]string
	mistakes mistakes
}

func compileRules(ctx context.Context, files map[string][]byte, root string, written settings.Value, choices map[string][]string) (*Rules, error) {
	values, err := ruleSettings(written)
	if err != nil {
		return nil, err
	}
	p := &program{parsed: map[string]*ast.Module{}, data: ast.NewObject(field("settings", ast.NewTerm(values)))}
	p.settings, p.choices = dataShape(settingsRoot.String(), values), choices
	p.mistakes = mistakes{certain: map[string]error{}, lookups: map[string]error{}}
	p.store = inmem.NewFromASTObject(p.data)
	if err := p.parse(files, root); err != nil {
		return nil, err
	}
	p.compiler = newCompiler()
	if p.compiler.Compile(p.parsed); p.compiler.Failed() {
		return nil, p.explain(p.compiler.Errors)
	}
	if err := p.findPackages(); err != nil {
		return nil, err
	}
	if err := errors.Join(p.checkNames(), p.checkData(written), p.checkTypes()); err != nil {
		return nil, err
	}
	rules, err := p.prepare(ctx)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(p.mistakes.all()...); err != nil {
		return nil, err
	}
	rules.Tests, err = p.runTests(ctx, nil)
	return rules, err
}

func newCompiler() *ast.Compiler { return ast.NewCompiler().WithCapabilities(capabilities()) }

func (p *program) parse(files map[string][]byte, root string) error {
	options := ast.ParserOptions{ProcessAnnotation: true, Capabilities: capabilities()}
	var errs []error
	add := func(name string, source []byte, shipped bool) {
		source = plainLines(source)
		if bad := slices.IndexFunc(bytes.Split(source, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) }); bad >= 0 {
			errs = append(errs, fmt.Errorf("%s:%d: is not UTF-8 text; save it as UTF-8", name, bad+1))
			return
		}
		module, err := ast.ParseModuleWithOpts(name, string(source), options)
		switch {
		case err != nil:
			errs = append(errs, p.explain(err))
		case shipped:
			p.parsed["shipped "+name] = module // so that no file's name can take its place
		default:
			p.parsed["written "+name] = module
			errs = append(errs, checkReserved(module))
		}
	}
	shipped, _ := fs.Glob(policies.Builtin, "builtin/*/*.rego") // the pattern is well formed
	for _, name := range shipped {
		source, err := policies.Builtin.ReadFile(name)
		errs = append(errs, err)
		add("interlock:"+name, source, true)
	}
	for _, name := range sortedKeys(files) {
		if name != dataFile {
			add(filepath.Join(root, name), files[name], false)
		}
	}
	return errors.Join(errs...)
}

// checkReserved keeps a bundle out of the shipped rules and the settings, where a
// second definition would loosen a rule. A rule's head can reach there from above.
func checkReserved(module *ast.Module) error {
	for _, rule := range module.Rules {
		path := rule.Ref().GroundPrefix()
		for _, reserved := range []ast.Ref{builtinRoot, settingsRoot} {
			if path.HasPrefix(reserved) || reserved.HasPrefix(path) {
				return errorAt(rule.Location, "%s is Interlock's own; choose another name", reserved)
			}
		}
	}
	return nil
}
