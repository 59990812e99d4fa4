package sandbox

import (
	"fmt"
	"strings"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/sandbox/internal/box"
	"github.com/interlock/interlock/adapters/sandbox/internal/workspace"
)

type result struct {
	EndedBy  string   `json:"ended_by"`
	ExitCode int      `json:"exit_code"`
	Added    []string `json:"added"`
	Changed  []string `json:"changed"`
	Removed  []string `json:"removed"`
	// FilesLeftOut counts the paths that didn't fit.
	FilesLeftOut int    `json:"files_left_out,omitzero"`
	Truncated    bool   `json:"truncated,omitzero"`
	Stdout       string `json:"stdout"`
	Stderr       string `json:"stderr"`
}

// fit shortens the longest parts until the result is within the call's cap.
func fit(call kit.Call, outcome box.Outcome, changes workspace.Changes) result {
	// Redacted first, since a cut could leave half of a secret.
	stdout, stderr := call.Redactor.Text(outcome.Stdout), call.Redactor.Text(outcome.Stderr)
	for room := call.MaxBytes; ; room = room * 3 / 4 {
		r := result{EndedBy: string(outcome.EndedBy), ExitCode: outcome.ExitCode, Stdout: shorten(stdout, room), Stderr: shorten(stderr, room)}
		r.Added, r.Changed, r.Removed = r.list(changes.Added, room), r.list(changes.Changed, room), r.list(changes.Removed, room)
		r.Truncated = outcome.EndedBy == box.Output || r.FilesLeftOut > 0 || max(len(stdout), len(stderr)) > room
		encoded, _ := kit.Encode(r) // strings and numbers always encode
		if room == 0 || len(call.Redactor.JSON(string(encoded))) <= call.MaxBytes {
			return r
		}
	}
}

func (r *result) list(paths []string, room int) []string {
	for i, path := range paths {
		if room -= len(path); room < 0 {
			r.FilesLeftOut += len(paths) - i
			return paths[:i]
		}
	}
	return paths
}

// shorten keeps both ends: a failure's cause is usually in the last lines.
func shorten(text string, room int) string {
	if len(text) <= room {
		return text
	}
	head, tail := strings.ToValidUTF8(text[:room/2], ""), strings.ToValidUTF8(text[len(text)-room/2:], "")
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", head, len(text)-len(head)-len(tail), tail)
}
