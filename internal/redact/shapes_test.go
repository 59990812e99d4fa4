package redact_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/interlock/interlock/internal/redact"
)

// Tokens are put together here so that no scanner takes this file for a leak.
const (
	keyBegin     = "-----BEGIN RSA " + "PRIVATE KEY-----"
	keyEnd       = "-----END RSA " + "PRIVATE KEY-----"
	upper        = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	alphanumeric = upper + "abcdefghijklmnopqrstuvwxyz"
)

func TestNoTokenShapeSurvivesInAnyContext(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	run := func(length int) string { return randomText(random, alphanumeric, length) }
	tokens := []string{
		"ilk_" + run(43), "ghp_" + run(36), "gho_" + run(36), "ghu_" + run(36), "ghs_" + run(36), "ghr_" + run(76),
		"github_pat_" + run(82), "glpat-" + run(20), "AKIA" + randomText(random, upper, 16), "ASIA" + randomText(random, upper, 16),
		"AIza" + run(35), "xoxb-" + "1" + run(30), "hvs." + run(90), "sk-" + run(48), "sk-ant-" + run(90),
		"sk_live_" + run(24), "npm_" + run(36), "eyJ" + run(20) + ".eyJ" + run(40) + "." + run(43),
	}
	for _, token := range tokens {
		for _, before := range []string{"", "Bearer ", "TOKEN=", `"`, "é", "keyJar-", "\xff", `line\n`, "token%3D", `\u003d`, "\x1b[1;31m"} {
			for _, after := range []string{"", "\n", `",`, "&next=1"} {
				if got := (redact.Redactor{}).Text(before + token + after); got != before+redact.Mark+after {
					t.Fatalf("got %q", got)
				}
			}
		}
	}
}

func TestPrivateKeyIsRedactedHoweverItsLinesAreFramed(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	line := func(length int) string { return randomText(random, alphanumeric+"+/", length) }
	body := []string{line(64), line(64), line(64), line(18) + "=="}
	for name, separator := range map[string]string{
		"plain": "\n", "CRLF": "\r\n", "indented": "\n      ", "escaped": `\n`, "escaped twice": `\\r\\n`, "on one line": " ",
		"added in a diff": "\n+", "removed in a diff": "\n-", "commented": "\n# ", "concatenated": "\\n\" +\n\t\"",
	} {
		for _, headers := range [][]string{nil, {"Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0011", ""}} {
			key := strings.Join(append(append([]string{keyBegin}, headers...), body...), separator) + separator + keyEnd
			want := "key: " + redact.Mark + strings.Repeat("\n", strings.Count(key, "\n")) + "\nnext: line"
			if got := (redact.Redactor{}).Text("key: " + key + "\nnext: line"); got != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
	}
	if got := (redact.Redactor{}).Text(keyBegin + "\n" + body[0] + "\n" + body[1][:10]); got != redact.Mark+"\n\n" {
		t.Errorf("cut off: got %q", got)
	}
}

func TestOnlyThePasswordOfAURLIsRedacted(t *testing.T) {
	for _, secret := range []string{password, "p%40ss", "abc@def", "a:b#c", "123456"} {
		got := redact.Redactor{}.Text("postgres://app:" + secret + "@db.example.com:5432/orders")
		if got != "postgres://app:[REDACTED]@db.example.com:5432/orders" {
			t.Errorf("got %q", got)
		}
	}
}

// The gate refuses a change that holds a token, so a false alarm blocks real work.
func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	commit := strings.Repeat("0a1b", 10)
	for _, text := range []string{
		"task-" + commit,
		"buttermilk_pancakes_with_blueberries_and_maple_syrup_recipe",
		"ghp_short, npm_config_registry, ASIA_PACIFIC, xoxo-gossip, hvs.Close()",
		"eyJhbGciOiJub25lIn0 starts every token",
		"The file starts with " + keyBegin + " and then has many lines of base64 text",
		keyBegin + "\n" + strings.Repeat(" ", 40) + "<your key here>\n" + keyEnd,
		`const begin, end = "` + keyBegin + `", "` + keyEnd + `"`,
		"-----BEGIN CERTIFICATE-----\n" + commit + "\n-----END CERTIFICATE-----",
		"https://user:password@example.com https://u:${TOKEN}@h https://u:<token>@h https://%s:%s@h https://u:%(pw)s@h https://u:#{pw}@h",
		"postgres://postgres:" + "postgres@localhost/test",
		"http://localhost:8080?email=ann@example.com http://[::1]:80?to=ann@example.com",
		"ssh://git@example.com:22/repo.git oci://example.com:5000/app@sha256:" + commit,
		"https://app:" + redact.Mark + "@example.com",
	} {
		if got := (redact.Redactor{}).Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
