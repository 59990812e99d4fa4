package notify

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/interlock/interlock/services/gate/internal/show"
)

// longestValue, in runes, keeps a field within Slack's 2,000 even if each becomes &amp;.
const longestValue = 380

type object = map[string]any

// forSlack puts all that others wrote in plain_text objects. The one piece of markup is the link.
func forSlack(e *event) object {
	d, title := e.Data, e.title
	if d.Approvals > 0 && d.ApprovalsNeeded > 1 {
		title += fmt.Sprintf(" (%d of %d)", d.Approvals, d.ApprovalsNeeded)
	}
	if d.Outcome != "" {
		title += ", " + inert(strings.TrimSpace(d.Outcome+" "+d.Code))
	}
	if d.Tool != "" {
		title += ": " + inert(d.Tool+" on "+d.Component)
	}
	blocks := []object{{"type": "section", "text": plain(title)}, {"type": "section", "fields": slackFields(e)}}
	if d.Reason != "" {
		blocks = append(blocks, object{"type": "section", "text": plain("Reason, in their own words:\n" + inert(d.Reason))})
	}
	link := object{"type": "mrkdwn", "verbatim": true, "text": "<" + d.URL + "|Open in Interlock>"}
	return object{
		"text": title, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
		"blocks": append(blocks, object{"type": "section", "text": link}),
	}
}

func slackFields(e *event) (fields []object) {
	// Each value has a line of its own, where right-to-left letters can reorder nothing else.
	add := func(label string, values ...string) {
		if value := strings.Join(values, ", "); value != "" {
			fields = append(fields, plain(label+":\n"+inert(value)))
		}
	}
	d := e.Data
	add("Proposed by", d.Proposer)
	if d.By != d.Proposer {
		add("By", d.By)
	}
	add("On behalf of", d.Originator)
	if count := len(d.Targets) + d.MoreTargets; count > 1 {
		add(fmt.Sprint(count, " targets"), d.Targets...)
	} else {
		add("Target", d.Targets...)
	}
	add("Classes", d.Classes...)
	if d.Stop != "" {
		s := cmp.Or(d.Scope, &scope{})
		add("Covers", map[bool]string{true: "writes", false: "every call"}[s.WritesOnly])
		add("Only from", s.Principal)
		add("Only on", s.Component)
	}
	if d.Incident != "" {
		add("Zones", cmp.Or(strings.Join(d.Zones, ", "), "every zone"))
		add("Captain", d.Captain)
		add("Offered to", d.OfferedTo)
	}
	add("When", e.Timestamp.Format("2006-01-02 15:04:05 UTC")) // a retry may come much later
	return fields
}

func plain(text string) object { return object{"type": "plain_text", "emoji": false, "text": text} }

var (
	// Slack's apps make links of what looks like an address even in plain text, and no option stops them.
	hostDot   = regexp.MustCompile(`([.。．｡])(\pL)`)
	schemeEnd = regexp.MustCompile(`(?i)\b(mailto|tel|sms|callto|facetime):`)
	controls  = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "[@]", "://", "[:]//")
)

// inert leaves text readable, on one line, and with nothing in it that Slack acts on.
func inert(text string) string {
	text = show.Line(text)
	if runes := []rune(text); len(runes) > longestValue {
		text = string(runes[:longestValue]) + "…"
	}
	return controls.Replace(schemeEnd.ReplaceAllString(hostDot.ReplaceAllString(text, "[$1]$2"), "$1[:]"))
}
