package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
	"github.com/interlock/interlock/internal/redact"
)

// applyEdits makes replacements in the text between secrets. It never looks
// inside one, so whether an edit succeeds can't confirm a guess.
func applyEdits(ctx context.Context, redactor redact.Redactor, field, text string, edits []*gitv1.Edit) (string, error) {
	secrets := redactor.Find(text)
	users := urlUsers(text, secrets)
	for i, edit := range edits {
		old := edit.GetOld()
		at, err := findOnce(text, secrets, old)
		if err != nil {
			return "", kit.Rejectedf("%s.edits[%d].old: %v", field, i, err)
		}
		if err := ctx.Err(); err != nil {
			return "", err
		}
		text = text[:at] + edit.GetNew() + text[at+len(old):]
		shift := len(edit.GetNew()) - len(old)
		for j, secret := range secrets {
			if secret.Start > at {
				secrets[j] = redact.Span{Start: secret.Start + shift, End: secret.End + shift}
			}
		}
	}
	// Spans are compared by place, never by value, which would confirm a guess.
	found := redactor.Find(text)
	switch {
	case !slices.Equal(urlUsers(text, secrets), users) || !includes(found, secrets):
		return "", kit.Rejectedf("%s.edits: would change how a secret in the file is recognised; leave the text next to %s as it is", field, redact.Mark)
	case len(found) > len(secrets):
		return "", newSecret(field + ".edits")
	}
	return text, nil
}

func includes(spans, wanted []redact.Span) bool {
	has := map[redact.Span]bool{}
	for _, span := range spans {
		has[span] = true
	}
	return !slices.ContainsFunc(wanted, func(span redact.Span) bool { return !has[span] })
}

// urlUsers returns the user name before each secret that is a URL's password.
// A password that repeats the name isn't taken for a secret, so an edit of the
// name would test a guess.
func urlUsers(text string, secrets []redact.Span) []string {
	const longest = 4096
	users := make([]string, len(secrets))
	for i, secret := range secrets {
		lead := text[max(0, secret.Start-longest):secret.Start]
		if at := strings.LastIndexAny(lead, "/\"' \t\r\n") + 1; strings.HasSuffix(lead[:at], "://") {
			users[i] = lead[at:]
		}
	}
	return users
}

func findOnce(text string, secrets []redact.Span, old string) (int, error) {
	found, start := -1, 0
	for _, secret := range append(slices.Clip(secrets), redact.Span{Start: len(text)}) {
		// Stepping by one byte also counts occurrences that overlap.
		for at := start; at < secret.Start; at = found + 1 {
			i := strings.Index(text[at:secret.Start], old)
			if i < 0 {
				break
			}
			if found >= 0 {
				return 0, errors.New("occurs more than once in the file; add the lines around it")
			}
			found = at + i
		}
		start = secret.End
	}
	switch {
	case found >= 0:
		return found, nil
	case len(secrets) > 0:
		return 0, fmt.Errorf("is not found in the file outside its secrets; an edit can't overlap what is shown as %s", redact.Mark)
	default:
		return 0, errors.New("is not found in the file; read it again, and match spaces and line ends exactly")
	}
}

// checkMark refuses content that holds the redaction mark where the commit
// replaces or deletes a file with a secret: that is a redacted read being
// written back, in place or under a new name.
func (d *draft) checkMark() error {
	files := d.args.GetFiles()
	marked := slices.IndexFunc(files, func(file *gitv1.FileChange) bool { return strings.Contains(file.GetContent(), redact.Mark) })
	if marked < 0 {
		return nil
	}
	for i, file := range files {
		if file.Content == nil && !file.GetDelete() {
			continue
		}
		old, err := d.content(d.before[i].entry)
		if errors.Is(err, objects.ErrTooLarge) || len(d.Redactor.Find(old)) > 0 {
			return kit.Rejectedf("files[%d].content: holds %s, which would take the place of a real secret in %q; use edits, which leave a secret as it is", marked, redact.Mark, file.GetPath())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
