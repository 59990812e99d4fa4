package git

import (
	"context"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/internal/glob"
)

// alwaysProtected is what decides who may do what: CI, code owners and policy rules.
var alwaysProtected = glob.Set{
	".github/workflows/*", ".github/actions/*", ".gitea/workflows/*", ".forgejo/workflows/*",
	".gitlab-ci.yml", ".gitlab/ci/*", ".circleci/*", ".buildkite/*", ".woodpecker*", ".drone.yml", ".travis.yml",
	"azure-pipelines.yml", "bitbucket-pipelines.yml", "Jenkinsfile", "*/Jenkinsfile",
	"CODEOWNERS", "*/CODEOWNERS", ".gitmodules", "*.rego",
}

// policyKeys are top-level keys of a policy's data.yaml. None can grant or loosen anything without one.
var policyKeys = []string{"read_posture", "zones", "roles", "bindings", "mutations", "budgets", "settings"}

// shortName is the form of NTFS's second name for a file, which could stand for any.
var shortName = regexp.MustCompile(`(^|/)[^/.]{1,6}~[0-9]+(\.[^/.]{1,3})?(/|$)`)

// protectedIn returns the changed paths that are protected. trees are those in
// which the changes would take effect: their symlinks give a file more names,
// and their version of it may be a policy.
func (o options) protectedIn(ctx context.Context, v view, changed []objects.Change, content func(objects.Entry) (string, error), trees ...objects.ID) (protected []string, err error) {
	if len(changed) == 0 {
		return nil, nil
	}
	links, err := v.symlinks(ctx, trees)
	if err != nil {
		return nil, err
	}
	var patterns glob.Set
	for _, pattern := range slices.Concat(alwaysProtected, o.ProtectedPaths) {
		patterns = append(patterns, spellings(pattern)...)
	}
	for _, change := range changed {
		names, complete := links.namesOf(change.Path)
		hit := !complete || isLink(change.Old) || isLink(change.New) ||
			slices.ContainsFunc(names, patterns.Match) || slices.ContainsFunc(names, shortName.MatchString)
		if !hit && slices.ContainsFunc(names, func(name string) bool { return path.Base(name) == "data.yaml" }) {
			hit, err = v.changesPolicy(change, content, trees)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if hit {
			protected = append(protected, change.Path)
		}
	}
	return protected, nil
}

// isLink holds for a symlink or submodule, which can stand for a folder with any protected file in it.
func isLink(entry objects.Entry) bool { return entry.Exists() && !entry.Mode.IsFile() }

// spellings gives a path without its case, and then as the loosest file system of a checkout would read it.
func spellings(name string) []string {
	fold := func(text string) string { return strings.ToLower(strings.ToUpper(norm.NFC.String(text))) }
	parts := strings.Split(name, "/")
	for i, part := range parts {
		parts[i] = bareName(part)
	}
	return slices.Compact([]string{fold(name), fold(strings.Join(parts, "/"))})
}

func (v view) changesPolicy(change objects.Change, content func(objects.Entry) (string, error), trees []objects.ID) (bool, error) {
	versions := []objects.Entry{change.Old, change.New}
	for _, tree := range trees {
		entry, err := v.Lookup(tree, change.Path)
		if err != nil {
			return false, err
		}
		versions = append(versions, entry.Leaf())
	}
	for _, version := range versions {
		text, err := content(version)
		if errors.Is(err, objects.ErrTooLarge) || (err == nil && mayBePolicy(text)) {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

// mayBePolicy parses, since YAML has many ways to spell a key. What it can't read counts.
func mayBePolicy(text string) bool {
	const maxParsedBytes = 1 << 20
	if len(text) > maxParsedBytes {
		return true
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return !errors.Is(err, io.EOF)
		}
		if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
			continue
		}
		var keys map[string]yaml.Node
		if document.Decode(&keys) != nil || slices.ContainsFunc(policyKeys, func(key string) bool { _, has := keys[key]; return has }) {
			return true
		}
	}
}
