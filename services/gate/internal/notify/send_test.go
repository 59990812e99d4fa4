package notify

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/interlock/interlock/internal/settings"
	"github.com/interlock/interlock/services/gate/internal/config"
)

// exampleKey is that of the example which Standard Webhooks' libraries test with.
const exampleKey = "whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func sendTo(t *testing.T, format, address, caFile string) *failure {
	r, err := newReceiver(config.Receiver{Format: format, URLFile: file(t, address+"/secret"), SigningKey: file(t, exampleKey), CAFile: caFile}, settings.Value{})
	if err != nil {
		t.Fatal(err)
	}
	return r.send(t.Context(), &event{})
}

func TestTheSignatureIsThatOfStandardWebhooks(t *testing.T) {
	keys, err := readKeys(file(t, exampleKey+"\r\n"))
	header := http.Header{}
	sign(header, keys, "msg_p5jXN8AQM9LWM0D4loKWxJek", time.Unix(1614265330, 0), []byte(`{"test": 2432232314}`))
	if got := header.Get("Webhook-Signature"); err != nil || got != "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=" {
		t.Error(got, err)
	}
}

// Checking a receiver connects to nothing.
func TestAnUnsafeReceiverIsRefusedWithoutQuotingItsSecret(t *testing.T) {
	const local = "http://127.0.0.1/"
	for want, c := range map[string]config.Receiver{
		"https://":      {URLFile: file(t, "http://hooks.invalid/secret")},
		"on loopback":   {URL: "ftp://127.0.0.1/secret"},
		"is not a URL":  {URLFile: file(t, "https://hooks.invalid/%secret")},
		"password":      {URL: "https://a:secret@hooks.invalid/"},
		"unknown event": {URL: local, Events: []string{"pending"}},
		"24 bytes":      {URL: local, Format: config.Webhook, SigningKey: file(t, "whsec_secretAA")},
		"hold keys":     {URL: local, Format: config.Webhook, SigningKey: file(t, "\n")},
		"no PEM":        {URL: local, CAFile: file(t, "secret")},
	} {
		if _, err := newReceiver(c, settings.Value{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyAFaultInTheMessageIsFinalAndNoRedirectIsFollowed(t *testing.T) {
	for _, c := range []struct {
		format string
		status int
		body   string
		final  bool
	}{
		{"webhook", 307, "", false}, {"webhook", 400, "invalid_payload", false}, {"webhook", 410, "", false}, {"webhook", 500, "/secret", false},
		{"webhook", 413, "", true}, {"slack", 400, "invalid_blocks", true}, {"slack", 400, "invalid_token", false}, {"slack", 404, "no /secret", false},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
			if request.URL.Path == "/secret" {
				out.Header().Set("Location", "/elsewhere")
				out.WriteHeader(c.status)
				fmt.Fprint(out, c.body)
			}
		}))
		if failed := sendTo(t, c.format, server.URL, ""); failed == nil || failed.final != c.final || strings.Contains(failed.why, "secret") {
			t.Errorf("%+v: %+v", c, failed)
		}
		server.Close()
	}
}

func TestAMalformedAnswerIsNotQuoted(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		conn, _, _ := http.NewResponseController(out).Hijack()
		fmt.Fprint(conn, request.URL.Path, "\r\n\r\n")
		_ = conn.Close()
	}))
	defer server.Close()
	if failed := sendTo(t, "slack", server.URL, ""); failed == nil || strings.Contains(failed.why, "secret") {
		t.Errorf("%+v", failed)
	}
}

func TestHTTPSNeedsATrustedCertificate(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != "b" {
			out.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	address := strings.Replace(server.URL, "//", "//a:b@", 1)
	if failed := sendTo(t, "webhook", address, ""); failed == nil || !strings.Contains(failed.why, "certificate") {
		t.Errorf("with an unknown CA: %+v", failed)
	}
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if failed := sendTo(t, "webhook", address, file(t, string(ca))); failed != nil {
		t.Errorf("with its CA: %+v", failed)
	}
}

func TestWaitsGrowAndAreBounded(t *testing.T) {
	now := time.Now().UTC().Truncate(time.Second)
	for header, want := range map[string]time.Duration{
		"30": 30 * time.Second, now.Add(time.Minute).Format(http.TimeFormat): time.Minute, "99999999999999999999": longestRetryAfter, "-1": 0, "soon": 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("Retry-After %s: %v", header, got)
		}
	}
	for failures, most := range map[int64]time.Duration{1: time.Second, 4: 8 * time.Second, 1000: time.Minute} {
		if got := backOff(failures); got > most || got < most*3/4 {
			t.Errorf("after %d failures: %v", failures, got)
		}
	}
}
