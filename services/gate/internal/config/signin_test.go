package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSignInSettingsThatWouldTrustTooMuchAreRefused(t *testing.T) {
	const good = `tls: {cert_file: a, key_file: b}
sign_in:
  life: 8h
  provider: {issuer: "https://id.test", client_id: console}
  issuers: [{name: ci, issuer: "https://id.test", audiences: [gate], agents: [{subject: "job:*", principal: "agent:ci/*", groups: [bots]}]}]
  client_cas: [{name: mesh, ca_file: c, agents: [{subject: probe, principal: "agent:probe"}]}]
`
	for _, c := range [][3]string{
		{"", "", ""},
		{"agent:ci/*", "user:*", "must be agent:NAME"},
		{"agent:ci/*", "*", "must be agent:NAME"},
		{"agent:probe", "system:gate", "must be agent:NAME"},
		{"agent:probe", "agent:*", "only if the subject does"},
		{"job:*", "*:*", "one final *"},
		{"[gate]", "[]", "must name an audience"},
		{"[gate]", "[console]", "client_id"},
		{"https://id.test", "http://id.test", "https URL"},
		{"name: ci,", `name: ci, jwks_url: "http://id.test",`, "https URL"},
		{"tls: {cert_file: a, key_file: b}", "", "ends TLS itself"},
		{"8h", "200h", "at most"},
	} {
		path := filepath.Join(t.TempDir(), FileName)
		if err := os.WriteFile(path, []byte(strings.Replace(good, c[0], c[1], 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); (err == nil) != (c[2] == "") || err != nil && !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: want %q, got %v", c[1], c[2], err)
		}
	}
}
