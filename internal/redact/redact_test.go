package redact_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/interlock/interlock/internal/redact"
)

const password = "correct-horse-7"

func randomText(random *rand.Rand, alphabet string, length int) string {
	letters := []rune(alphabet)
	text := make([]rune, length)
	for i := range text {
		text[i] = letters[random.IntN(len(letters))]
	}
	return string(text)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func TestNoKnownSecretSurvivesInAnyContextOrEncoding(t *testing.T) {
	const alphabet = `abcXYZ019 "\/<&+=%:@?~é世`
	encodings := map[string]func(string) string{
		"plain":        func(s string) string { return s },
		"JSON":         quote,
		"query":        url.QueryEscape,
		"path":         url.PathEscape,
		"URL password": func(s string) string { return url.UserPassword("", s).String() },
		"hex":          func(s string) string { return hex.EncodeToString([]byte(s)) },
		"upper hex":    func(s string) string { return strings.ToUpper(hex.EncodeToString([]byte(s))) },
		"base64":       func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
		"base64url":    func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
	}
	for name, encode := range encodings {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 1))
			for range 200 {
				secret := randomText(random, alphabet, 12+random.IntN(80))
				before, after := randomText(random, alphabet, random.IntN(9)), randomText(random, alphabet, random.IntN(9))
				redactor, text := redact.Redactor{}.With(secret), encode(before+secret+after)
				clean := redactor.Text(text)
				// Base64 leaves a character on each side that the secret shares with its context.
				if left := len(strings.ReplaceAll(clean, redact.Mark, "")); left > len(encode(before))+len(encode(after))+4 {
					t.Fatalf("%q survives in %q", secret, clean)
				}
				var inJSON []string
				if err := json.Unmarshal([]byte(redactor.JSON("["+quote(text)+"]")), &inJSON); err != nil || inJSON[0] != clean {
					t.Fatalf("in JSON, %q becomes %q, not %q: %v", text, inJSON, clean, err)
				}
			}
		})
	}
}

func TestOneCharacterSecretIsFoundAtTheEndOfText(t *testing.T) {
	if got := (redact.Redactor{}).With("!").Text("a!b!"); got != "a[REDACTED]b[REDACTED]" {
		t.Error(got)
	}
}

func TestEmptySecretRedactsNothing(t *testing.T) {
	if got := (redact.Redactor{}).With("").Text("text"); got != "text" {
		t.Error(got)
	}
}

func TestWithLeavesItsReceiverAsItWas(t *testing.T) {
	first := redact.Redactor{}.With("first-secret")
	second := first.With("second-secret")
	const text = "first-secret second-secret"
	if a, b := first.Text(text), second.Text(text); a != "[REDACTED] second-secret" || b != "[REDACTED] [REDACTED]" {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestOverlappingSecretsBecomeOneSpan(t *testing.T) {
	got := redact.Redactor{}.With("defghi").With("abcdef").With("cd").Find("_abcdefghi_cd")
	if want := []redact.Span{{Start: 1, End: 10}, {Start: 11, End: 13}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestJSONChangesOnlyTheStringsThatHoldSecrets(t *testing.T) {
	const escaped = `correct\u002dhorse-7`
	for name, c := range map[string]struct{ text, want string }{
		"nothing":       {`{ "n": 9007199254740993, "s": "\u00e9\/" } `, `{ "n": 9007199254740993, "s": "\u00e9\/" } `},
		"a value":       {`{"n": 1.50, "s": "a ` + password + `", "t": "\/"}`, `{"n": 1.50, "s": "a [REDACTED]", "t": "\/"}`},
		"a number":      {"[1234567]\n", "[1234567]\n"},
		"a key":         {`{"` + password + `":null}`, `{"[REDACTED]":null}`},
		"escaped":       {`["` + escaped + `"]`, `["[REDACTED]"]`},
		"after a slash": {`["\\","\"","` + escaped + `"]`, `["\\","\"","[REDACTED]"]`},
		"repeated key":  {`{"a":1,"a":"` + escaped + `"}`, `{"a":1,"a":"[REDACTED]"}`},
		"bad UTF-8":     {"[\"\xff\",\"" + escaped + `"]`, "[\"\xff\",\"[REDACTED]\"]"},
		"cut off":       {`["` + password + `","` + password, `["[REDACTED]","[REDACTED]`},
		"not JSON":      {"it is " + password, "it is [REDACTED]"},
		"empty":         {"", ""},
	} {
		if got := redact.New(password, "1234567").JSON(c.text); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
