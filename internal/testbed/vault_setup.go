package testbed

import (
	"bytes"
	"encoding/json"
	"net/url"
	"os"
	"strings"
)

// VaultPolicy is the name of the policy that [Vault.AppRole] writes.
const VaultPolicy = "adapter"

// AppRole sets up a sign-in for an adapter, whose tokens have the given TTL and max TTL.
func (v *Vault) AppRole(ttl, maxTTL string) (roleID, secretID string) {
	v.t.Helper()
	v.Write("sys/policies/acl/"+VaultPolicy, Object{"policy": `
		path "database/creds/*" { capabilities = ["read"] }
		path "sys/leases/revoke/database/creds/*" { capabilities = ["update"] }
		path "kubernetes/creds/*" { capabilities = ["update"] }
		path "sys/leases/revoke/kubernetes/creds/*" { capabilities = ["update"] }
		path "secret/data/*" { capabilities = ["read"] }
		path "pki/issue/*" { capabilities = ["update"] }`})
	v.Write("sys/auth/approle", Object{"type": "approle"})
	const role = "auth/approle/role/adapter"
	v.Write(role, Object{"token_policies": VaultPolicy, "token_ttl": ttl, "token_max_ttl": maxTTL})
	return v.Do("GET", role+"/role-id", nil)["role_id"].(string), v.Write(role+"/secret-id", nil)["secret_id"].(string)
}

// Database has database/creds/read and database/creds/write make PostgreSQL
// users, whose names start with "v-".
func (v *Vault) Database(superuserURL, ttl, maxTTL string) {
	v.t.Helper()
	address, err := url.Parse(superuserURL)
	must(v.t, err)
	user := address.User
	password, _ := user.Password()
	address.User = nil
	v.Write("sys/mounts/database", Object{"type": "database"})
	v.Write("database/config/main", Object{
		"plugin_name": "postgresql-database-plugin", "allowed_roles": "*", "username": user.Username(), "password": password,
		"connection_url": "postgres://{{username}}:{{password}}@" + address.Host + address.RequestURI(),
	})
	for role, groups := range map[string]string{"read": "pg_read_all_data", "write": "pg_read_all_data, pg_write_all_data"} {
		v.Write("database/roles/"+role, Object{
			"db_name": "main", "default_ttl": ttl, "max_ttl": maxTTL,
			"creation_statements":   `CREATE ROLE "{{name}}" LOGIN PASSWORD '{{password}}' VALID UNTIL '{{expiration}}' IN ROLE ` + groups,
			"revocation_statements": `DROP ROLE IF EXISTS "{{name}}"`,
		})
	}
}

// Kubernetes has kubernetes/creds/read and kubernetes/creds/write issue tokens for
// the service accounts interlock-read and interlock-write, in the namespace interlock.
func (v *Vault) Kubernetes(c *Cluster) {
	v.t.Helper()
	authority, err := os.ReadFile(c.CAFile)
	must(v.t, err)
	v.Write("sys/mounts/kubernetes", Object{"type": "kubernetes"})
	v.Write("kubernetes/config", Object{"kubernetes_host": c.URL, "kubernetes_ca_cert": string(authority), "service_account_jwt": c.Tokens["admin"], "disable_local_ca_jwt": true})
	for _, role := range []string{"read", "write"} {
		v.Write("kubernetes/roles/"+role, Object{"allowed_kubernetes_namespaces": "interlock", "service_account_name": "interlock-" + role, "token_default_ttl": "10m"})
	}
}

// VaultAudit is what Vault's own audit device has recorded.
type VaultAudit struct {
	// Requests counts requests by path.
	Requests map[string]int
	// Secrets holds each password and token that was handed out.
	Secrets []string
}

// Audit reads the device's file.
func (v *Vault) Audit() VaultAudit {
	v.t.Helper()
	text, err := os.ReadFile(v.path("audit"))
	must(v.t, err)
	audit := VaultAudit{Requests: map[string]int{}}
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var entry struct {
			Type     string
			Request  struct{ Path string }
			Response struct{ Data, Auth Object }
		}
		must(v.t, json.Unmarshal(line, &entry))
		if entry.Type == "request" {
			audit.Requests[entry.Request.Path]++
		}
		for _, value := range []any{entry.Response.Data["password"], entry.Response.Data["service_account_token"], entry.Response.Auth["client_token"]} {
			if secret, _ := value.(string); secret != "" {
				audit.Secrets = append(audit.Secrets, secret)
			}
		}
	}
	return audit
}

// Revocations counts the requests to revoke a lease.
func (a VaultAudit) Revocations() (count int) {
	for path, requests := range a.Requests {
		if strings.HasPrefix(path, "sys/leases/revoke/") {
			count += requests
		}
	}
	return count
}
