package redact

import (
	"regexp"
	"strings"
)

// shape is a kind of secret that can be told by its looks.
type shape struct {
	prefix string
	// match is called where text has prefix. It returns the secret there, if
	// any, and the position before which no other of this shape starts.
	match func(text string, at int) (secret Span, resume int)
}

var shapes = [...]shape{
	token("ilk_", `[\w-]{43}`),                               // Interlock
	token("ghp_", `[A-Za-z0-9]{36,}`),                        // GitHub
	token("gho_", `[A-Za-z0-9]{36,}`),                        // GitHub
	token("ghu_", `[A-Za-z0-9]{36,}`),                        // GitHub
	token("ghs_", `[A-Za-z0-9]{36,}`),                        // GitHub
	token("ghr_", `[A-Za-z0-9]{36,}`),                        // GitHub
	token("github_pat_", `\w{22,}`),                          // GitHub
	token("glpat-", `[\w-]{20,}`),                            // GitLab
	token("AKIA", `[A-Z0-9]{16}\b`),                          // AWS
	token("ASIA", `[A-Z0-9]{16}\b`),                          // AWS
	token("AIza", `[\w-]{35}`),                               // Google
	token("xox", `[abeprs]-\d[A-Za-z0-9-]{9,}`),              // Slack
	token("hv", `[sbr]\.[\w-]{24,}`),                         // Vault
	token("sk-", `(?:ant|proj)-[\w-]{20,}|[A-Za-z0-9]{40,}`), // Anthropic, OpenAI
	token("sk_live_", `[A-Za-z0-9]{16,}`),                    // Stripe
	token("npm_", `[A-Za-z0-9]{36}\b`),                       // npm
	signedJWT(),
	privateKey(),
	{"://", urlPassword},
}

// token is a word that starts with prefix and goes on as the pattern rest says.
func token(prefix, rest string) shape {
	pattern := regexp.MustCompile(`^` + prefix + `(?:` + rest + `)`)
	return shape{prefix, func(text string, at int) (Span, int) {
		if continuesWord(text[:at]) {
			return Span{}, at
		}
		end := at + len(pattern.FindString(text[at:]))
		return Span{at, end}, end
	}}
}

func signedJWT() shape {
	jwt := token("eyJ", `[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}`)
	return shape{jwt.prefix, func(text string, at int) (Span, int) {
		secret, resume := jwt.match(text, at)
		if secret.End == at && !continuesWord(text[:at]) {
			// Skip the rest of this word, or each "-eyJ" in it would scan it again.
			resume = len(text) - len(strings.TrimLeftFunc(text[at:], isTokenRune))
		}
		return secret, resume
	}}
}

// privateKey needs a line of base64, so that prose about keys passes. It finds
// a key that is indented, escaped, commented out, in a diff, or cut off.
func privateKey() shape {
	const (
		gap     = `(?:\\+[nrt]|[^A-Za-z0-9])*`
		headers = `(?:` + gap + `[A-Za-z][A-Za-z-]{0,15}: (?:-?[^\n\\-])*){0,4}`
		body    = `(?:` + gap + `[A-Za-z0-9+/\\]{32,}=*)+`
		end     = `(?:(?:` + gap + `[A-Za-z0-9+/]+){0,2}` + gap + `END [A-Z ]+-----|` + gap + `[A-Za-z0-9+/=]*$)?`
	)
	key := token("-----BEGIN ", `[A-Z ]*PRIVATE KEY[A-Z ]*-----`+headers+body+end)
	return shape{key.prefix, func(text string, at int) (Span, int) {
		// Unlike a token, a key may follow a letter.
		secret, resume := key.match(text[at:], 0)
		return Span{at, at + secret.End}, at + resume
	}}
}

// notPassword matches what documents and templates write instead of a
// password, and a port with a query after it.
var notPassword = regexp.MustCompile(`(?i)^(?:(?:[$<{\[*]|#\{|%[(\[]|\d{1,5}[?#]).*|x+|(?:my|your)?[-_]?(?:p[a@]ss(?:word|wd)?|pwd|secret|token)|changeme|example)$`)

func urlPassword(text string, at int) (Span, int) {
	const shortest, longestAuthority = 3, 2048
	start := at + len("://")
	authority := text[start:min(start+longestAuthority, len(text))]
	if end := strings.IndexAny(authority, "/\"' \t\r\n"); end >= 0 {
		authority = authority[:end]
	}
	userinfo := authority[:max(strings.LastIndexByte(authority, '@'), 0)]
	user, password, _ := strings.Cut(userinfo, ":")
	// A password that repeats the name is a default, such as postgres:postgres.
	if len(password) < shortest || password == user || user == "[" || notPassword.MatchString(password) {
		return Span{}, start
	}
	end := start + len(userinfo)
	return Span{end - len(password), end}, end
}

// continuesWord reports whether a token can't start after before. An escape
// (\n, %3D, \u003d or a terminal's colour) is no part of a word.
func continuesWord(before string) bool {
	n := len(before)
	if n == 0 || !isAlphanumeric(rune(before[n-1])) {
		return false
	}
	escape := strings.HasSuffix(before[:n-1], `\`) ||
		n >= 3 && before[n-3] == '%' ||
		n >= 6 && before[n-6:n-4] == `\u` ||
		before[n-1] == 'm' && strings.HasSuffix(strings.TrimRight(before[:n-1], "0123456789;"), "[")
	return !escape
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func isTokenRune(r rune) bool { return isAlphanumeric(r) || r == '-' || r == '_' }
