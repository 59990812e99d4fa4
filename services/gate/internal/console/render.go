package console

import (
	"crypto/sha256"
	"fmt"
	"html/template"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/show"
)

// view is what a template gets.
type view struct {
	Page, Title string
	// Status is nil on the pages that come before signing in.
	Status         *adminv1.StatusResponse
	Waiting        *adminv1.ListActionsResponse
	WaitingProblem error
	Query          url.Values
	Refresh        bool
	Data           any
}

// Can reports whether the caller has a right anywhere. It only hides buttons: the API decides.
func (v view) Can(right string) bool { return slices.Contains(v.Status.GetRights(), right) }

type renderer struct {
	pages map[string]*template.Template
	// version changes with the assets.
	version string
}

func newRenderer() renderer {
	hash := sha256.New()
	assets, _ := fs.Glob(files, "assets/*") // the patterns are well formed, and the files embedded
	for _, name := range assets {
		text, _ := files.ReadFile(name)
		hash.Write(text)
	}
	r := renderer{map[string]*template.Template{}, fmt.Sprintf("%.6x", hash.Sum(nil))}
	frame := template.Must(template.New("_frame.html").Funcs(template.FuncMap{
		"asset":    func(name string) string { return "/assets/" + r.version + "/" + name },
		"iso":      func(t *timestamppb.Timestamp) string { return t.AsTime().Format(time.RFC3339) },
		"utc":      func(t *timestamppb.Timestamp) string { return t.AsTime().Format("2 Jan 15:04:05 UTC") },
		"words":    words,
		"sentence": sentence, "class": tool.ClassName, "join": strings.Join, "number": number,
		"standing": standingOf, "tone": toneOf, "covered": show.Covered, "health": show.Health, "pairs": show.Pairs,
	}).ParseFS(files, "pages/_*.html"))
	names, _ := fs.Glob(files, "pages/[a-z]*.html")
	for _, name := range names {
		r.pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(frame.Clone()).ParseFS(files, name))
	}
	return r
}

// render spells out every character that wouldn't show as itself. It does so for the whole page, so that no template can forget to.
func (r renderer) render(v view) (string, error) {
	var page strings.Builder
	err := r.pages[v.Page].Execute(&page, v)
	return show.Page(page.String()), err
}

// words makes "Needs approval" of an enum's value, or of NEEDS_APPROVAL.
func words(value any) string {
	text := fmt.Sprint(value)
	if enum, ok := value.(fmt.Stringer); ok {
		text = audit.Short(enum)
	}
	return sentence(strings.ToLower(strings.ReplaceAll(text, "_", " ")))
}

// sentence leaves a name such as user:ann as it is.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if word, _, _ := strings.Cut(text, " "); text == "" || strings.ContainsAny(strings.TrimSuffix(word, ":"), ":_") {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

func number(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

// toneOf gives an outcome, as a record has it, its colour.
func toneOf(outcome string) string {
	switch outcome {
	case "OK", "VERIFIED":
		return "good"
	case "NEEDS_APPROVAL", "IN_PROGRESS":
		return "waiting"
	case "REFUSED", "ALLOWED", "":
		return "plain"
	}
	return "bad"
}

type standing struct{ Label, Tone string }

// standingOf avoids the outcome's own name where that would mislead: REJECTED is a change that was made.
func standingOf(action *gatev1.Action) standing {
	s := standing{words(action.GetOutcome()), toneOf(audit.Short(action.GetOutcome()))}
	switch {
	case action.GetState() == gatev1.ActionState_ACTION_STATE_APPROVED:
		s.Label = "Approved, not yet run"
	case action.GetOutcome() == gatev1.Outcome_OUTCOME_REJECTED:
		s.Label = "Applied, not as expected"
	case action.GetOutcome() == gatev1.Outcome_OUTCOME_OK:
		s.Label = "Done"
	case action.GetOutcome() == gatev1.Outcome_OUTCOME_REFUSED && action.GetCode() != 0:
		s.Label = "Not run: " + strings.ToLower(words(action.GetCode()))
	}
	return s
}
