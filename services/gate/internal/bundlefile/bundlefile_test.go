package bundlefile_test

import (
	"bytes"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/bundlefile"
	"github.com/interlock/interlock/services/gate/internal/config"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writePEM(t *testing.T, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "key.pem")
	must(0, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}

func newKey(t *testing.T) (private *bundlefile.Key, publicFile string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	return must(bundlefile.ReadPrivateKey(writePEM(t, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))))), writePEM(t, "PUBLIC KEY", must(x509.MarshalPKIXPublicKey(key.Public())))
}

func files(data, rules string) *adminv1.PolicyFiles {
	return policy.NewFiles(map[string][]byte{"data.yaml": []byte(data), "rules.rego": []byte("package interlock.rules.own\n" + rules)})
}

func rezipped(packed []byte, change func([]byte) []byte) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	must(zipped.Write(change(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed))))))))
	must(0, zipped.Close())
	return out.Bytes()
}

func TestNoAlteredByteGivesAnotherPolicy(t *testing.T) {
	t.Parallel()
	private, publicFile := newKey(t)
	public, signed, built := must(bundlefile.ReadPublicKey(publicFile)), files("# a comment\nzones: {}\n", ""), time.Now()
	packed := must(bundlefile.Pack(signed, built, private))
	plain := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))))
	refused := 0
	for at := range plain {
		if plain[at] == 0 {
			continue
		}
		got, when, err := bundlefile.Unpack(rezipped(packed, func(tar []byte) []byte { tar[at] ^= 1; return tar }), public, 1<<20)
		if err != nil {
			refused++
		} else if got.GetRevision() != signed.GetRevision() || !when.Equal(built) {
			t.Fatalf("byte %d gives %v", at, got)
		}
	}
	if _, _, err := bundlefile.Unpack(packed, public, 1<<20); err != nil || refused < 500 {
		t.Errorf("%d were refused, and the whole one gives %v", refused, err)
	}
	_, _, err := bundlefile.Unpack(must(bundlefile.Pack(files(strings.Repeat(" ", 8<<20), ""), built, nil)), nil, 1<<20)
	if !strings.Contains(fmt.Sprint(err), "over the limit") {
		t.Errorf("a bomb gives %v", err)
	}
}

func TestRSAKeysSignAndWeakOrMistakenOnesAreNamed(t *testing.T) {
	t.Parallel()
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	privateFile := writePEM(t, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
	packed := must(bundlefile.Pack(files("{}", ""), time.Now(), must(bundlefile.ReadPrivateKey(privateFile))))
	_, _, err := bundlefile.Unpack(packed, must(bundlefile.ReadPublicKey(writePEM(t, "PUBLIC KEY", must(x509.MarshalPKIXPublicKey(key.Public()))))), 1<<20)
	_, weak := bundlefile.ReadPublicKey(writePEM(t, "PUBLIC KEY", must(x509.MarshalPKIXPublicKey(must(rsa.GenerateKey(rand.Reader, 1024)).Public()))))
	if _, mistaken := bundlefile.ReadPublicKey(privateFile); err != nil || strings.Count(fmt.Sprint(errors.Join(weak, mistaken)), "BEGIN PUBLIC KEY") != 2 {
		t.Error(err, weak, mistaken)
	}
}

func TestOnlyAGoodSignedNewerBundleComesIntoForce(t *testing.T) {
	t.Parallel()
	private, publicFile := newKey(t)
	stranger, _ := newKey(t)
	older := must(bundlefile.Pack(files(Standing(), "# older"), time.Now(), private))
	good := files(Required, "")
	var offered atomic.Pointer[[]byte]
	offered.Store(new(must(bundlefile.Pack(good, time.Now(), private))))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		packed := *offered.Load()
		if r.Header.Get("Authorization") != "Bearer let-me-in" || packed == nil {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("ETag", fmt.Sprintf(`"%p"`, packed))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(packed))
	}))
	defer server.Close()
	credential := filepath.Join(t.TempDir(), "token")
	must(0, os.WriteFile(credential, []byte("let-me-in\r\n"), 0o600))
	source := config.Policy{URL: server.URL + "/b.tar.gz", PublicKey: publicFile, Interval: 10 * time.Millisecond, CredentialFile: credential, CAFile: writePEM(t, "CERTIFICATE", server.Certificate().Raw)}
	w := New(t, Options{Configure: func(c *config.Config) { c.Policy = source }})

	loose := func(rules string, built time.Time, key *bundlefile.Key) []byte {
		return must(bundlefile.Pack(files(Standing()+"# one\n", rules), built, key))
	}
	for problem, packed := range map[string][]byte{
		"was altered":     rezipped(loose("", time.Now(), private), func(tar []byte) []byte { return bytes.Replace(tar, []byte("# one"), []byte("# two"), 1) }),
		"is not signed":   loose("", time.Now(), nil),
		"doesn't hold":    loose("", time.Now(), stranger),
		"rules.rego:2":    loose("deny contains", time.Now(), private),
		"test_it failed":  loose("test_it if false", time.Now(), private),
		"has been in for": older,
		"in the future":   loose("", time.Now().Add(48*time.Hour), private),
		"not a bundle":    []byte("<html>"),
		"answered 403":    nil,
	} {
		offered.Store(&packed)
		w.Eventually("status says "+problem, func() bool { return strings.Contains(w.Status().GetPolicyError(), problem) })
		w.Restart("full")
		w.Contains(fmt.Sprint(w.Status()), problem, good.GetRevision())
		w.As(Agent).Send(Dry(Commit("fix", "a", "a"))).Is("NEEDS_APPROVAL")
	}

	offered.Store(new(must(bundlefile.Pack(files(Standing(), "# older"), time.Now(), private))))
	w.Eventually("the older policy, built anew, is in force", func() bool { return w.Status().GetPolicyError() == "" })
	w.As(Agent).Send(Commit("fix", "a", "a")).Is("VERIFIED")
}
