package forge

import "testing"

// Locate contacts nothing, so these names are never looked up.
func TestTheAPIIsOnlyEverTheEndpointsOwnForge(t *testing.T) {
	const site = "https://git.invalid/o/r.git"
	for _, c := range []struct{ kind, endpoint, api, want string }{
		{GitHub, "https://github.com/o/r.git", "", "https://api.github.com"},
		{GitHub, "https://acme.ghe.com/o/r", "", "https://api.acme.ghe.com"},
		{GitHub, site, "", "https://git.invalid/api/v3"},
		{GitHub, site, "https://api.git.invalid/", "https://api.git.invalid"},
		{Gitea, "https://git.invalid:3000/sub/o/r.git/", "", "https://git.invalid:3000/sub/api/v1"},
		{Gitea, site, "https://git.invalid/forge/v1", "https://git.invalid/forge/v1"},
		{Gitea, site, "https://api.git.invalid", ""},
		{GitHub, site, "https://other.invalid", ""},
		{GitHub, site, "https://git.invalid.other.invalid", ""},
		{GitHub, site, "https://git.invalid:8443", ""},
		{GitHub, site, "http://git.invalid", ""},
		{GitHub, site, "https://user@git.invalid", ""},
		{GitHub, site, "https://git.invalid/?a=b", ""},
		{Gitea, "https://git.invalid/r.git", "", ""},
		{Gitea, "/srv/o/r.git", "", ""},
		{"gitlab", site, "", ""},
	} {
		got, err := Locate(c.kind, c.endpoint, c.api)
		if (err != nil) != (c.want == "") || (err == nil && got.pulls != c.want+"/repos/o/r/pulls") {
			t.Errorf("%v gives %q, %v", c, got.pulls, err)
		}
	}
}
