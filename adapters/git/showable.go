package git

import (
	"fmt"
	"slices"

	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
	"github.com/interlock/interlock/internal/redact"
)

// checkShowable refuses text that a preview would hide from the approver, as
// a secret or as a binary file. What restore_from brings back is exempt: the
// caller didn't write it, and an undo needs it.
func (d *draft) checkShowable() error {
	for i, file := range d.args.GetFiles() {
		field := fmt.Sprintf("files[%d]", i)
		if !isText(file.GetContent()) || slices.ContainsFunc(file.GetEdits(), func(edit *gitv1.Edit) bool { return !isText(edit.GetNew()) }) {
			return kit.Invalidf("%s: must not write a NUL, which makes a file binary and keeps its text out of the preview", field)
		}
		// Even a secret that the file holds already: accepting it would confirm a guess.
		if len(d.Redactor.Find(file.GetContent())) > 0 {
			return newSecret(field + ".content")
		}
	}
	return nil
}

// checkDiff refuses a diff in which the kit would find a secret that no file
// holds, made of a removed line and an added one.
func (d *draft) checkDiff(diff string) error {
	if len(d.blobs) > 0 && d.Redactor.Text(diff) != diff {
		return kit.Rejectedf("files: old and new lines together look like a secret, which the preview would show as %s; remove the old lines in a commit of their own", redact.Mark)
	}
	return nil
}

func newSecret(field string) error {
	return kit.Rejectedf("%s: would write text that looks like a secret, which the preview would show as %s; a person must commit that", field, redact.Mark)
}

func pastTheCut(path string) error {
	return kit.Rejectedf("files: the diff passes %d MiB before the end of %q, so the preview can't show its new text; delete large files in a commit of their own", kit.MaxDiffBytes>>20, path)
}
