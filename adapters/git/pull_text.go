package git

import (
	"crypto/sha256"
	"fmt"
	"html"
	"regexp"
	"strings"
	"unicode"

	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
	"github.com/interlock/interlock/internal/redact"
)

var (
	// markup is what a forge may leave out when it renders Markdown.
	markup = regexp.MustCompile("(?s)<!--.*?-->|<[^<>]*>|\\]\\([^()]*\\)|[][*_~`\\\\\\p{Cf}]")
	// actionLabel matches anywhere, since a line's start can be markup too.
	actionLabel = regexp.MustCompile(`(?i)interlock\p{Pd}action[\s\pZ]*:`)
)

func checkPullText(call kit.Call, args *gitv1.OpenPullRequest) error {
	if strings.TrimSpace(args.GetTitle()) == "" || strings.ContainsFunc(args.GetTitle(), unicode.IsControl) {
		return kit.Invalidf("title: must be one line, and not blank")
	}
	for _, field := range []struct{ name, text string }{{"title", args.GetTitle()}, {"body", plainBody(args.GetBody())}} {
		switch {
		case strings.ContainsFunc(field.text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }):
			return kit.Invalidf("%s: must not hold control characters", field.name)
		case actionLabel.MatchString(field.text) || actionLabel.MatchString(markup.ReplaceAllString(html.UnescapeString(field.text), "")):
			return kit.Invalidf("%s: must not hold an %s line; the adapter adds that", field.name, trailerKey)
		case len(call.Redactor.Find(field.text)) > 0:
			return kit.Rejectedf("%s: looks like it holds a secret, which an approver would see as %s", field.name, redact.Mark)
		}
	}
	return nil
}

// plainBody is a description as any forge gives it back.
func plainBody(body string) string { return strings.TrimSpace(strings.ReplaceAll(body, "\r\n", "\n")) }

// signedBody puts the action's line first, where no open comment or code block of the caller's can hide it.
func signedBody(actionID, body string) string {
	return plainBody(trailer(actionID) + "\n" + plainBody(body))
}

// unsignedBody returns what the caller wrote, if the description is this action's.
func unsignedBody(actionID, signed string) (body string, own bool) {
	line, body, _ := strings.Cut(plainBody(signed), "\n")
	return plainBody(body), line == signedBody(actionID, "")
}

func openedState(commit, title, body string) *gitv1.PullRequestState {
	return &gitv1.PullRequestState{Opened: true, HeadCommit: commit, Title: title, BodySha256: fmt.Sprintf("%x", sha256.Sum256([]byte(body)))}
}
