package kit_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/testbed"
)

// standInEntra runs a token endpoint that takes readSecret, and returns a source that uses it.
func standInEntra(t *testing.T, dir folder, clientSecret string) (source string, issued *atomic.Int64) {
	issued = new(atomic.Int64)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		got := fmt.Sprintln(r.URL.Path, r.PostFormValue("grant_type"), r.PostFormValue("client_id"), r.PostFormValue("scope"), r.PostFormValue("client_secret"))
		if got != fmt.Sprintln("/acme/oauth2/v2.0/token client_credentials app api://orders/.default", readSecret) {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": "invalid_client", "error_description": %q}`, "AADSTS7000215: "+got)
			return
		}
		fmt.Fprintf(w, `{"token_type": "Bearer", "expires_in": 2, "access_token": "access-%d"}`, issued.Add(1))
	}))
	t.Cleanup(server.Close)
	dir.trust(t, server)
	return fmt.Sprintf("{entra: {tenant: acme, client_id: app, scope: api://orders/.default, authority: %q, ca_file: ca.crt, client_secret: %s}}", server.URL, clientSecret), issued
}

func TestEntraTokensAreReplacedEarlyAndRedacted(t *testing.T) {
	t.Parallel()
	dir, retired := newFolder(t), make(chan string, 8)
	source, issued := standInEntra(t, dir, "{file: read}")
	o := dir.open(t, fake(func(_ context.Context, call kit.Call) (any, error) {
		return call.Credential + " " + readSecret, nil
	}).retiring(func(token string) { retired <- token }, nil), "", "{read: "+source+"}", adaptertest.FloorUp)
	await(t, "three tokens", func() bool {
		if got := o.read(); got.GetResultJson() != `"[REDACTED] [REDACTED]"` {
			t.Fatalf("got %v", got)
		}
		return issued.Load() >= 3
	})
	if first := <-retired; first != "access-1" {
		t.Errorf("retired %s", first)
	}
}

func TestEntrasRefusalGivesItsCodesAndEndsWhenTheSecretIsMended(t *testing.T) {
	t.Parallel()
	dir := newFolder(t)
	source, _ := standInEntra(t, dir, "{file: write}")
	o := dir.open(t, fake(spelling).adapter(), "", "{read: "+source+"}", adaptertest.FloorUp)
	if got := o.read().GetFailure().GetMessage(); !strings.HasSuffix(got, "401 invalid_client AADSTS7000215") {
		t.Errorf("got %s", got)
	}
	dir.write(t, "write", readSecret)
	await(t, "recovery", func() bool { return o.credential() != "" })
}

func TestEntrasClientSecretCanComeFromVault(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "1h", "1h").withKV(map[string]testbed.Object{"app": {"value": readSecret}})
	source, _ := standInEntra(t, v.folder, "{vault: secret/data/app, field: value}")
	if o := v.open(fake(spelling).adapter(), "{read: "+source+"}", adaptertest.FloorUp); !strings.HasPrefix(o.credential(), "access-") {
		t.Errorf("got %v", o.read())
	}
}
