package adapterconfig_test

import (
	"slices"
	"strings"
	"testing"
)

const withVault = `adapter: git
vault:
  address: https://vault.example.com
  namespace: team
  approle: {role_id: r, secret_id: {env: SECRET_ID}}
components:
  - name: demo
    endpoint: x
    credentials:
      read: {vault: db/creds/read}
      write:
        entra: {tenant: acme, client_id: app, scope: s, client_secret: {env: CLIENT_SECRET}}
`

func TestEverySpellingOfASourceIsOneReference(t *testing.T) {
	want := []string{"vault:https://vault.example.com/team/db/creds/read", "entra:https://login.microsoftonline.com/acme/app", "env:CLIENT_SECRET"}
	for _, edits := range [][]string{
		{},
		{"https://vault.example.com", "HTTPS://Vault.Example.com.:0443/"},
		{"db/creds/read", "/db//creds/./read/"},
		{"db/creds/read", "db/creds/read, field: password"},
		{"namespace: team", "namespace: root/team/"},
		{"namespace: team", "namespace: root", "db/", "team/db/"},
		{"namespace: team", "", "db/", "team/db/"},
		{"acme", "ACME", "scope: s", "scope: other, authority: 'https://login.microsoftonline.com:443/'"},
	} {
		file, _, err := load(t, strings.NewReplacer(edits...).Replace(withVault))
		if err != nil {
			t.Fatal(err)
		}
		if got := file.Components[0].Credentials.References(); !slices.Equal(got, want) {
			t.Errorf("%q: got %v", edits, got)
		}
	}
}

func TestVariablesAreAllThatTheFileNames(t *testing.T) {
	file, _, err := load(t, withVault)
	if err != nil || !slices.Equal(file.Variables(), []string{"SECRET_ID", "CLIENT_SECRET"}) {
		t.Errorf("got %v", err)
	}
}

func TestMistakesAboutVaultAndEntraNameFileLineAndKey(t *testing.T) {
	const approle = "approle: {role_id: r, secret_id: {env: SECRET_ID}}"
	top, _, _ := strings.Cut(withVault, "components")
	for _, c := range []struct{ old, new, want string }{
		{"https://vault", "vault", ":3: vault.address: must be https://HOST"},
		{"https://vault", "ftp://vault", ":3: vault.address: must be https://HOST"},
		{"https://vault", "https://ann:hunter2@vault", ":3: vault.address: must be https://HOST"},
		{".com", ".com/v1", ":3: vault.address: must be https://HOST"},
		{"https://vault", "http://vault", ":3: vault.address: must use https"},
		{"team", "a b", ":4: vault.namespace: must be a path"},
		{approle, "", ":2: vault: takes exactly one of"},
		{"namespace: team", "token_file: t", ":2: vault: takes exactly one of"},
		{"role_id: r, ", "", ":5: vault.approle.role_id: is needed"},
		{"{env: SECRET_ID}", "hunter2", ":5: vault.approle.secret_id: must be a mapping"},
		{"{env: SECRET_ID}", "{}", ":5: vault.approle.secret_id: takes exactly one"},
		{"SECRET_ID", "'*'", ":5: vault.approle.secret_id.env: takes the name"},
		{approle, "kubernetes: {role: r}", ":5: vault.kubernetes.token_file: is needed"},
		{approle, "kubernetes: {token_file: t}", ":5: vault.kubernetes.role: is needed"},
		{"namespace: team", "certificate: {path: p}", ":4: vault.certificate.name: must be"},
		{"namespace: team", "certificate: {name: n}", ":4: vault.certificate.path: must be a path"},
		{"namespace: team", "certificate: {name: n, path: p, ttl: -1s}", ":4: vault.certificate.ttl: must be at least"},
		{"vault:\n", "tls: {key_file: k}\nvault:\n  certificate: {}\n", ":4: vault.certificate: takes the place"},
		{top, "adapter: git\n", ":6: components[0].credentials.read.vault: needs a vault section"},
		{"db/creds/read", "db/../read", ":10: components[0].credentials.read.vault: must be a path"},
		{"db/creds/read", "db/%72ead", ":10: components[0].credentials.read.vault: must be a path"},
		{"db/creds/read", "'db/read?version=1'", ":10: components[0].credentials.read.vault: must be a path"},
		{"vault: db/creds/read", "env: A, field: f", ":10: components[0].credentials.read.field: goes only with vault"},
		{"acme", "a/b", ":12: components[0].credentials.write.entra.tenant: must be"},
		{"client_id: app, ", "", "entra.client_id: must be"},
		{"scope: s, ", "", "entra.scope: is needed"},
		{"scope: s", "scope: s, authority: 'http://example.com'", "entra.authority: must use https"},
		{"{env: CLIENT_SECRET}", "{}", "entra.client_secret: takes exactly one"},
	} {
		if _, _, err := load(t, strings.Replace(withVault, c.old, c.new, 1)); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", c.new, err, c.want)
		}
	}
}
