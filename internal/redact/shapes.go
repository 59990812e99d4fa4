package redact

import (
	"regexp"
	"strings"
)

// shape is a kind of token. Searching for the literal first is far faster
// than running any pattern over a whole result.
type shape struct {
	literal string
	// rest matches from the end of the literal. If it has a group, only that
	// is the secret, and the literal may stand inside a word.
	rest *regexp.Regexp
}

func newShape(literal, rest string) shape {
	return shape{literal, regexp.MustCompile(`^(?:` + rest + `)`)}
}

var shapes = []shape{
	newShape("ilk_", `[\w-]{43}`),                               // Interlock
	newShape("gh", `[pousr]_[A-Za-z0-9]{36,}`),                  // GitHub
	newShape("github_pat_", `\w{22,}`),                          // GitHub
	newShape("glpat-", `[\w-]{20,}`),                            // GitLab
	newShape("AKIA", `[A-Z0-9]{16}\b`),                          // AWS
	newShape("ASIA", `[A-Z0-9]{16}\b`),                          // AWS
	newShape("AIza", `[\w-]{35}`),                               // Google
	newShape("xox", `[abeprs]-\d[A-Za-z0-9-]{9,}`),              // Slack
	newShape("hv", `[sbr]\.[\w-]{24,}`),                         // Vault
	newShape("sk-", `(?:ant|proj)-[\w-]{20,}|[A-Za-z0-9]{40,}`), // Anthropic, OpenAI
	newShape("sk_live_", `[A-Za-z0-9]{16,}`),                    // Stripe
	newShape("npm_", `[A-Za-z0-9]{36}\b`),                       // npm
	newShape("eyJ", `[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}`),      // a signed JWT
	// A private key, also where its lines are indented or escaped, or its end is cut off.
	newShape("-----BEGIN ", `[A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[\s\\]|[\w+/=:,]-?){32,}(?:-+END [A-Z ]+-----)?`),
	// The password in a URL.
	newShape("://", `[^\s:/@"']{0,128}:([^\s/@"']{3,256})@`),
}

// placeholder matches what documents and templates write instead of a password.
var placeholder = regexp.MustCompile(`(?i)^(?:[$<{\[*].*|%\w|x+|(?:my|your)?[-_]?(?:pass(?:word|wd)?|pwd|secret|token)|changeme|example)$`)

func findShapes(text string) []Span {
	var spans []Span
	for _, s := range shapes {
		for at := 0; ; {
			i := strings.Index(text[at:], s.literal)
			if i < 0 {
				break
			}
			start := at + i
			at = start + len(s.literal)
			if s.rest.NumSubexp() == 0 && continuesWord(text[:start]) {
				continue
			}
			switch match := s.rest.FindStringSubmatchIndex(text[at:]); {
			case len(match) > 2:
				if !placeholder.MatchString(text[at+match[2] : at+match[3]]) {
					spans = append(spans, Span{at + match[2], at + match[3]})
				}
				at += match[1]
			case match != nil:
				at += match[1]
				spans = append(spans, Span{start, at})
			case s.literal == "eyJ":
				// Skip the rest of this word, or each "-eyJ" in it would scan it again.
				at = len(text) - len(strings.TrimLeftFunc(text[at:], isTokenRune))
			}
		}
	}
	return spans
}

// continuesWord reports whether a token can't start after before. The letter
// of an escape such as \n is no part of a word.
func continuesWord(before string) bool {
	n := len(before)
	return n > 0 && isAlphanumeric(rune(before[n-1])) && (n < 2 || before[n-2] != '\\')
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func isTokenRune(r rune) bool { return isAlphanumeric(r) || r == '-' || r == '_' }
