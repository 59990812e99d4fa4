package git

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
)

const trailerKey = "Interlock-Action"

// trailerLine matches all that Git or a person would take for the trailer.
var trailerLine = regexp.MustCompile(`(?im)^[\s\pZ\p{Cf}]*` + trailerKey + `\s*:`)

func checkMessage(message string) error {
	switch {
	case strings.TrimSpace(message) == "":
		return kit.Invalidf("message: must not be blank")
	case strings.ContainsFunc(strings.ReplaceAll(message, "\r\n", "\n"), func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }):
		return kit.Invalidf("message: must not hold control characters")
	case trailerLine.MatchString(message):
		return kit.Invalidf("message: must not hold an %s line; the adapter adds that", trailerKey)
	}
	return nil
}

// checkActionID keeps the id to one word, as a trailer, a header and a reflog need.
func checkActionID(id string) error {
	if id == "" || strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return kit.Invalidf("action_id: must be one word of ASCII")
	}
	return nil
}

func trailer(actionID string) string { return "\n\n" + trailerKey + ": " + actionID + "\n" }

func madeBy(commit objects.Commit, actionID string) bool {
	return strings.HasSuffix(commit.Message, trailer(actionID))
}
