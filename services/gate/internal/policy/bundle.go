// Package policy loads a bundle and answers questions about it.
//
// A bundle is data.yaml and Rego. What data.yaml says about zones, grants and
// opt-ins is decided here in Go, so no rule can widen it; Rego only narrows.
// Loading is strict, because the worst mistake is a rule that silently never fires.
package policy

import (
	"context"
	"errors"
	"path/filepath"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/settings"
)

const dataFile = "data.yaml"

// Bundle is a compiled policy. It never changes, and is safe for concurrent use.
type Bundle struct {
	Revision string
	*Grants
	*Rules
	// Source is data.yaml.
	Source settings.Value
}

// Compile checks a bundle and runs its tests. Errors name files below root.
func Compile(ctx context.Context, files *adminv1.PolicyFiles, root string) (*Bundle, error) {
	text, ok := files.GetFiles()[dataFile]
	if !ok {
		return nil, errors.New(filepath.Join(root, dataFile) + " is missing")
	}
	source, err := settings.Parse(filepath.Join(root, dataFile), text)
	if err != nil {
		return nil, err
	}
	var d data
	if err := source.Decode(&d); err != nil {
		return nil, err
	}
	grants, err := d.grants(source)
	if err != nil {
		return nil, err
	}
	rules, err := compileRules(ctx, files.GetFiles(), root, source.At("settings"), d.choices())
	if err != nil {
		return nil, err
	}
	return &Bundle{files.GetRevision(), grants, rules, source}, nil
}
