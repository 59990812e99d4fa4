package git

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/interlock/interlock/adapters/git/internal/forge"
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
	Forge             string   `yaml:"forge"`
	ForgeAPI          string   `yaml:"forge_api"`
}

const defaultAuthor = "Interlock <interlock@localhost>"

var authorPattern = regexp.MustCompile(`^[^<>\pC ][^<>\pC]* <[^<>\pC ]+>$`)

func loadOptions(source settings.Value) (options, error) {
	o := options{Author: defaultAuthor, Username: "x-access-token", CacheMiB: 128}
	if err := source.Decode(&o); err != nil {
		return o, err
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
	case o.Forge == "" && o.ForgeAPI != "":
		return o, source.At("forge_api").Errorf("needs the option forge")
	case o.CacheMiB < 1 || o.CacheMiB > 1<<16:
		return o, source.At("cache_mib").Errorf("must be from 1 to %d", 1<<16)
	}
	return o, nil
}

// withoutStars gives a name that pattern matches. If that is no valid name,
// the pattern would silently protect nothing.
func withoutStars(pattern string) string { return strings.ReplaceAll(pattern, "*", "x") }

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

// openForge returns nil for a component that names none.
func openForge(config kit.Component, o options) (*forge.Forge, error) {
	if o.Forge == "" {
		return nil, nil
	}
	address, err := forge.Locate(o.Forge, config.Endpoint, o.ForgeAPI)
	if err != nil {
		return nil, config.Source.At("options").At("forge").Errorf("%w", err)
	}
	roots, err := config.Roots()
	return forge.New(address, roots), err
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && address.IsLoopback())
}
