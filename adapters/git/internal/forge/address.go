package forge

import (
	"errors"
	"net/url"
	"strings"
)

// The kinds of forge.
const (
	GitHub = "github"
	Gitea  = "gitea"
)

// Address is where a repository is in its forge's API.
type Address struct {
	kind, owner string
	// pulls is the URL of the repository's pull requests.
	pulls string
}

// Locate finds the API for the repository that is cloned from endpoint. An api
// that isn't empty replaces the usual one, but can't lead to another server,
// since it is sent the repository's token.
func Locate(kind, endpoint, api string) (Address, error) {
	if kind != GitHub && kind != Gitea {
		return Address{}, errors.New("must be github or gitea")
	}
	clone, err := url.Parse(endpoint)
	if err != nil || (clone.Scheme != "https" && clone.Scheme != "http") {
		return Address{}, errors.New("needs an https:// endpoint")
	}
	names := strings.Split(strings.TrimSuffix(strings.Trim(clone.Path, "/"), ".git"), "/")
	if len(names) < 2 {
		return Address{}, errors.New("needs an endpoint that ends in OWNER/REPOSITORY")
	}
	prefix, owner, name := names[:len(names)-2], names[len(names)-2], names[len(names)-1]
	host := strings.ToLower(clone.Host)
	root := &url.URL{Scheme: clone.Scheme, Host: host, Path: "/"}
	switch {
	case api != "":
		if root, err = url.Parse(api); err != nil || root.User != nil || strings.ContainsAny(api, "?#") || !sameForge(kind, clone, root) {
			return Address{}, errors.New("forge_api must be a URL with the endpoint's scheme, host and port; for GitHub the host may have api. in front")
		}
	case kind == Gitea:
		root = root.JoinPath(prefix...).JoinPath("api/v1")
	case host == "github.com" || strings.HasSuffix(host, ".ghe.com"):
		root.Host = "api." + host
	default:
		root = root.JoinPath("api/v3")
	}
	return Address{kind, owner, root.JoinPath("repos", url.PathEscape(owner), url.PathEscape(name), "pulls").String()}, nil
}

func sameForge(kind string, clone, api *url.URL) bool {
	beside := kind == GitHub && clone.Scheme == "https" && strings.EqualFold(api.Host, "api."+clone.Host)
	return api.Scheme == clone.Scheme && (beside || strings.EqualFold(api.Host, clone.Host))
}
