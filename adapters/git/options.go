package git

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/git/internal/repository"
	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/settings"
)

// options are a component's settings; docs/git.md describes them.
type options struct {
	DefaultBranch     string   `yaml:"default_branch"`
	ProtectedBranches glob.Set `yaml:"protected_branches"`
	ProtectedPaths    glob.Set `yaml:"protected_paths"`
	Author            string   `yaml:"author"`
	Username          string   `yaml:"username"`
	CacheMiB          int      `yaml:"cache_mib"`
}

const defaultAuthor = "Interlock <interlock@localhost>"

var authorPattern = regexp.MustCompile(`^[^<>\pC ][^<>\pC]* <[^<>\pC ]+>$`)

func loadOptions(source settings.Value) (options, error) {
	o := options{Author: defaultAuthor, Username: "x-access-token", CacheMiB: 128}
	if err := source.Decode(&o); err != nil {
		return o, err
	}
	if o.ProtectedPaths == nil {
		o.ProtectedPaths = glob.Set{
			".github/workflows/*", ".github/actions/*", ".gitea/workflows/*", ".forgejo/workflows/*",
			".gitlab-ci.yml", ".gitlab/ci/*", ".circleci/*", ".buildkite/*", ".woodpecker*", ".drone.yml", ".travis.yml",
			"azure-pipelines.yml", "bitbucket-pipelines.yml", "Jenkinsfile", "*/Jenkinsfile",
			"CODEOWNERS", "*/CODEOWNERS", ".gitmodules",
		}
	}
	switch {
	case o.DefaultBranch != "" && !repository.ValidName(o.DefaultBranch):
		return o, source.At("default_branch").Errorf("must be a branch's short name, such as main")
	case slices.ContainsFunc(o.ProtectedBranches, func(pattern string) bool { return !repository.ValidName(withoutStars(pattern)) }):
		return o, source.At("protected_branches").Errorf("must be patterns for short branch names, such as release/*")
	case slices.ContainsFunc(o.ProtectedPaths, func(pattern string) bool { return checkPath("", withoutStars(pattern)) != nil }):
		return o, source.At("protected_paths").Errorf("must be patterns for files' paths from the repository's root, such as policy/*")
	case !authorPattern.MatchString(o.Author):
		return o, source.At("author").Errorf("must have the form Name <email>")
	case o.Username == "" || strings.Contains(o.Username, ":"):
		return o, source.At("username").Errorf("must be a name without a colon")
	case o.CacheMiB < 1 || o.CacheMiB > 1<<16:
		return o, source.At("cache_mib").Errorf("must be from 1 to %d", 1<<16)
	}
	return o, nil
}

// withoutStars gives a name that pattern matches. If that is no valid name,
// the pattern would silently protect nothing.
func withoutStars(pattern string) string { return strings.ReplaceAll(pattern, "*", "x") }

// protectsPath ignores case, as the file system of a checkout may.
func (o options) protectsPath(path string) bool {
	return slices.ContainsFunc(o.ProtectedPaths, func(pattern string) bool {
		return glob.Match(strings.ToLower(pattern), strings.ToLower(path))
	})
}

func (o options) signature() objects.Signature { return objects.Sign(o.Author, time.Now()) }

// hasScheme also matches Git's forms for SSH (host:path) and for helpers (ext::command).
var hasScheme = regexp.MustCompile(`^[^/\\]{2,}:`)

func openEndpoint(config kit.Component, o options) (repository.Repository, error) {
	cache := objects.NewCache(o.CacheMiB << 20)
	local := func(path string) (repository.Repository, error) {
		config.Source.Resolve(&path)
		return repository.NewLocal(path, cache), nil
	}
	if !hasScheme.MatchString(config.Endpoint) {
		return local(config.Endpoint)
	}
	at := config.Source.At("endpoint")
	endpoint, err := url.Parse(config.Endpoint)
	switch {
	case err != nil || strings.ContainsAny(config.Endpoint, "?#"):
	case endpoint.Scheme == "file" && endpoint.Host == "" && endpoint.Path != "":
		return local(endpoint.Path)
	case endpoint.Scheme == "http" && !isLoopback(endpoint.Hostname()):
		return nil, at.Errorf("plain http:// is for loopback only; use https://")
	case (endpoint.Scheme == "https" || endpoint.Scheme == "http") && endpoint.Hostname() != "":
		roots, err := config.Roots()
		if err != nil {
			return nil, err
		}
		return repository.NewRemote(endpoint.String(), o.Username, roots, cache), nil
	}
	return nil, at.Errorf("must be a path, file:///PATH or https://HOST/PATH; SSH and other transports aren't supported")
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && address.IsLoopback())
}
