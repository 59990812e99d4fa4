package policy

import (
	"errors"
	"fmt"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

func errorAt(location *ast.Location, format string, args ...any) error {
	if location == nil {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("%s:%d: %s", location.File, max(location.Row, 1), fmt.Sprintf(format, args...))
}

// explain puts OPA's errors on one line each, in the names that the author used.
func (p *program) explain(err error) error {
	var list ast.Errors
	if !errors.As(err, &list) {
		var single *ast.Error
		if !errors.As(err, &single) {
			return err
		}
		list = ast.Errors{single}
	}
	var errs []error
	for _, e := range list {
		errs = append(errs, errorAt(e.Location, "%s", p.describe(e)))
	}
	return errors.Join(errs...)
}

func (p *program) describe(e *ast.Error) string {
	message := e.Message
	if detail, ok := e.Details.(*ast.RefErrInvalidDetail); ok && len(detail.OneOf) > 0 {
		message += fmt.Sprintf("; the fields there are %v", detail.OneOf)
	} else if e.Code == ast.TypeErr && e.Details != nil {
		message += " (" + strings.Join(strings.Fields(strings.Join(e.Details.Lines(), " ")), " ") + ")"
	}
	if message == "illegal token" {
		message += "; look for a curly quote, or another character that Rego allows only inside a string"
	}
	if name, undefined := strings.CutPrefix(message, "undefined function "); undefined && ast.BuiltinMap[name] != nil {
		message = name + " is not allowed: rules get only built-ins known to need no network, clock or randomness (the time is in input.now)"
	}
	if p.compiler != nil {
		for generated, written := range p.compiler.RewrittenVars {
			message = strings.ReplaceAll(message, string(generated), string(written))
		}
	}
	return message
}
