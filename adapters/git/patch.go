package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/git/internal/textdiff"
	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/redact"
)

// patch is one path's part of a diff, in Git's format.
type patch struct {
	textdiff.Diff
	redacted bool
}

// side is a file before or after a change, as it may be shown.
type side struct {
	mode    objects.Mode
	text    string // redacted
	secrets []string
	// opaque says why the content can't be shown, where it can't.
	opaque string
}

// patches counts lines past the point at which the kit cuts the text.
type patches struct {
	text           string
	added, removed uint32
	// cut is the changes that don't show whole.
	cut []objects.Change
}

func (v view) patches(ctx context.Context, changes []objects.Change, content func(objects.Entry) (string, error)) (all patches, _ error) {
	var text strings.Builder
	for _, change := range changes {
		one, err := v.patch(change, content)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return patches{}, err
		}
		all.added, all.removed = all.added+fact(one.Added), all.removed+fact(one.Removed)
		if text.Len() <= kit.MaxDiffBytes {
			text.WriteString(one.Text)
		}
		if text.Len() > kit.MaxDiffBytes {
			all.cut = append(all.cut, change)
		}
	}
	all.text = text.String()
	return all, nil
}

func (v view) patch(change objects.Change, content func(objects.Entry) (string, error)) (patch, error) {
	before, after := side{mode: change.Old.Mode}, side{mode: change.New.Mode}
	if change.Old.ID != change.New.ID || before.mode.Kind() != after.mode.Kind() {
		if err := errors.Join(before.load(v.Redactor, change.Old, content), after.load(v.Redactor, change.New, content)); err != nil {
			return patch{}, err
		}
	}
	path := v.Redactor.Text(change.Path)
	out := patch{redacted: len(before.secrets)+len(after.secrets) > 0 || path != change.Path}
	switch {
	case before.mode == 0 || after.mode == 0:
		out.write(path, before, after)
	case before.mode.Kind() != after.mode.Kind() || (before.opaque != "" && after.opaque == ""):
		// A deletion and an addition, so that new text is never hidden by what it replaces.
		out.write(path, before, side{})
		out.write(path, side{}, after)
	default:
		if !slices.Equal(before.secrets, after.secrets) {
			// One secret replaced by another would otherwise look like no change.
			out.Text = fmt.Sprintf("# %s: text that is shown as %s changes\n", quotePath(path), redact.Mark)
		}
		out.write(path, before, after)
	}
	return out, nil
}

func (s *side) load(redactor redact.Redactor, entry objects.Entry, content func(objects.Entry) (string, error)) error {
	text, err := content(entry)
	switch {
	case errors.Is(err, objects.ErrTooLarge):
		s.opaque = "Large"
	case err != nil:
		return err
	case !isText(text):
		s.opaque = "Binary"
	case entry.Mode == objects.Submodule:
		s.text = "Subproject commit " + text + "\n"
	default:
		for _, span := range redactor.Find(text) {
			s.secrets = append(s.secrets, text[span.Start:span.End])
		}
		if s.text = text; len(s.secrets) > 0 {
			s.text = redactor.Text(text)
		}
	}
	return nil
}

func (p *patch) write(path string, before, after side) {
	from, to := quotePath("a/"+path), quotePath("b/"+path)
	p.Text += fmt.Sprintf("diff --git %s %s\n", from, to)
	switch {
	case before.mode == 0:
		p.Text += fmt.Sprintf("new file mode %o\n", after.mode)
		from = "/dev/null"
	case after.mode == 0:
		p.Text += fmt.Sprintf("deleted file mode %o\n", before.mode)
		to = "/dev/null"
	case before.mode != after.mode:
		p.Text += fmt.Sprintf("old mode %o\nnew mode %o\n", before.mode, after.mode)
	}
	if opaque := max(before.opaque, after.opaque); opaque != "" {
		p.Text += fmt.Sprintf("%s files %s and %s differ\n", opaque, from, to)
	} else if hunks := textdiff.Hunks(before.text, after.text); hunks.Text != "" {
		p.Text += "--- " + endName(from) + "+++ " + endName(to) + hunks.Text
		p.Added += hunks.Added
		p.Removed += hunks.Removed
	}
}

// endName adds the tab by which patch programs find the end of a name with spaces.
func endName(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t\n"
	}
	return name + "\n"
}

// quotePath escapes as Git does, so that no name can pose as lines of a diff.
func quotePath(path string) string {
	special := func(r rune) bool { return r == '"' || r == '\\' || r == utf8.RuneError || !unicode.IsPrint(r) }
	if !strings.ContainsFunc(path, special) {
		return path
	}
	quoted := []byte{'"'}
	for _, b := range []byte(path) {
		if b >= utf8.RuneSelf || special(rune(b)) {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(append(quoted, '"'))
}
