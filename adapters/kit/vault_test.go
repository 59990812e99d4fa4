package kit_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/internal/testbed"
)

const storedToken = "{read: {vault: secret/data/token}}"

func withToken(t *testing.T) *vaulted {
	return newVaulted(t, "1h", "1h").withKV(map[string]testbed.Object{"token": {"token": "first", "ttl": "1s"}})
}

// trust writes a test server's certificate to ca.crt.
func (d folder) trust(t *testing.T, server *httptest.Server) {
	d.write(t, "ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
}

func TestAStoredSecretGivesItsCredentialOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "1h", "1h").withKV(map[string]testbed.Object{
		"login": {"username": "ann", "password": "p:w"}, "token": {"token": "abc\n"}, "other": {"key": "xyz"},
		"lines": {"token": "a\nb"}, "colon": {"username": "a:b", "password": "c"},
	})
	open := func(source string) opened {
		return v.open(fake(spelling).adapter(), "{read: {vault: secret/data/"+source+"}}", adaptertest.FloorUp)
	}
	for source, want := range map[string]string{"login": "ann:p:w", "token": "abc", "other, field: key": "xyz"} {
		if o := open(source); o.credential() != want {
			t.Errorf("%s: got %v", source, o.read())
		}
	}
	for source, want := range map[string]string{"other": "name its field", "absent": "404", "lines": "one line", "colon": "colon"} {
		open(source).wantUnavailable(want)
	}
}

func TestAStoredSecretIsFollowedUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	v, retired := withToken(t), make(chan string, 8)
	o := v.open(fake(spelling).retiring(func(credential string) { retired <- credential }, nil), storedToken, adaptertest.FloorUp)
	o.read()
	await(t, "it to be read again", func() bool { return v.Audit().Requests["secret/data/token"] > 3 })
	if len(retired) > 0 {
		t.Error("an unchanged secret was retired")
	}
	v.Write("secret/data/token", testbed.Object{"data": testbed.Object{"token": "second", "ttl": 1}})
	if old := <-retired; old != "first" || o.credential() != "second" {
		t.Errorf("retired %s, and has %s", old, o.credential())
	}
	v.Do(http.MethodDelete, "secret/data/token", nil)
	<-retired
	o.wantUnavailable("deleted")
}

func TestATokenFromAFileIsRenewedAndNeverRevoked(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "1h", "1h").withDatabase("1h", "1h")
	v.signInBy("token_file: token")
	v.write(t, "token", v.Write("auth/token/create", testbed.Object{"policies": []string{testbed.VaultPolicy}, "period": "5s"})["client_token"].(string))
	o := v.open(fake(spelling).adapter(), dynamicPair, adaptertest.FloorUp)
	first := o.credential()
	if time.Sleep(6 * time.Second); first == "" || o.credential() != first {
		t.Errorf("got %v", o.read().GetFailure())
	}
	if must(t, o.Close()); v.tokens() != 1 || v.leases() != 0 {
		t.Errorf("%d tokens and %d leases are left", v.tokens(), v.leases())
	}
}

// Vault is real, and the cluster that it asks about the token is a stand-in.
func TestSignInByKubernetes(t *testing.T) {
	t.Parallel()
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"status": {"authenticated": true, "audiences": ["vault"], "user": {"username": "system:serviceaccount:ops:adapter", "uid": "1"}}}`)
	}))
	defer cluster.Close()
	v := withToken(t)
	v.Write("sys/auth/cluster", testbed.Object{"type": "kubernetes"})
	v.Write("auth/cluster/config", testbed.Object{"kubernetes_host": cluster.URL, "disable_local_ca_jwt": true})
	v.Write("auth/cluster/role/adapter", testbed.Object{
		"bound_service_account_names": "adapter", "bound_service_account_namespaces": "ops", "audience": "vault", "token_policies": testbed.VaultPolicy,
	})
	var jwt []string
	for _, part := range []string{
		`{"alg": "RS256"}`,
		fmt.Sprintf(`{"aud": ["vault"], "iat": %d, "kubernetes.io": {"namespace": "ops", "serviceaccount": {"name": "adapter", "uid": "1"}}}`, time.Now().Unix()),
		"the cluster checks the signature",
	} {
		jwt = append(jwt, base64.RawURLEncoding.EncodeToString([]byte(part)))
	}
	v.write(t, "jwt", strings.Join(jwt, "."))
	v.signInBy("kubernetes: {mount: cluster, role: adapter, token_file: jwt}")
	if o := v.open(fake(spelling).adapter(), storedToken, adaptertest.FloorUp); o.credential() != "first" {
		t.Errorf("got %v", o.read())
	}
}

func TestTheSecretIDIsRedactedBeforeAnyLogin(t *testing.T) {
	const section = "vault: {address: 'http://localhost:1', approle: {role_id: r, secret_id: {file: write}}}\n"
	o := newFolder(t).open(t, returning(writeSecret, nil).adapter(), section, "{}", adaptertest.FloorUp)
	if got := o.read().GetResultJson(); got != `"[REDACTED]"` {
		t.Errorf("got %s", got)
	}
}

// A stand-in, because only Vault Enterprise has namespaces.
func TestVaultIsSentWhatTheFileSaysAndNothingFromTheEnvironment(t *testing.T) {
	headers := make(chan http.Header, 100)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		headers <- request.Header
		http.Error(w, `{"errors": ["a-secret-in-an-error"]}`, http.StatusInternalServerError)
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"VAULT_TOKEN": "ambient", "VAULT_NAMESPACE": "ambient", "VAULT_HEADERS": `{"Extra": "ambient"}`, "VAULT_SKIP_VERIFY": "true",
		"VAULT_ADDR": server.URL + "/ambient", "VAULT_WRAP_TTL": "1m",
	} {
		t.Setenv(name, value)
	}
	dir := newFolder(t)
	dir.trust(t, server)
	open := func(more string) opened {
		section := fmt.Sprintf("vault: {address: %q, approle: {role_id: r, secret_id: {file: read}}, %s}\n", server.URL, more)
		return dir.open(t, unreachable(t).adapter(), section, storedToken, adaptertest.FloorUp)
	}
	open("").wantUnavailable("certificate")
	for namespace, more := range map[string]string{"": "", "team/a": "namespace: /team/a/"} {
		o := open("ca_file: ca.crt, " + more)
		o.wantUnavailable("500: its log has the cause")
		for must(t, o.Close()); len(headers) > 0; {
			if got := <-headers; strings.Contains(fmt.Sprint(got), "ambient") || got.Get("X-Vault-Namespace") != namespace || got.Get("X-Vault-Wrap-TTL") != "" {
				t.Errorf("Vault was sent %v", got)
			}
		}
	}
}
