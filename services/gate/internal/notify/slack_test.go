package notify

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestTextFromOthersStaysVisibleAndInertInSlack(t *testing.T) {
	for text, want := range map[string]string{
		"<!channel> <@U1> @here":      "&lt;!channel&gt; &lt;[@]U1&gt; [@]here",
		"<https://a.example|Approve>": "&lt;https[:]//a[.]example|Approve&gt;",
		"a。example TEL:1 v1.2 &lt;":   "a[。]example TEL[:]1 v1.2 &amp;lt;",
		"a\u202eb\nBy:\u2066":         `a\u202eb\nBy:\u2066`,
		"*b* _i_ `c` :tada:":          "*b* _i_ `c` :tada:",
	} {
		if got := inert(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestEveryValueInASlackMessageIsPlainAndFits(t *testing.T) {
	active := regexp.MustCompile("[<>\u202e]|@here|://")
	for _, x := range []string{"<!channel> @here https://a.example \u202e *b*", strings.Repeat("&", 5000), strings.Repeat("😀", 5000)} {
		list := []string{x, x}
		d := data{URL: "https://gate.example/", By: x + "2", Proposer: x, Originator: x, Component: x, Tool: x, Outcome: "FAILED"}
		for _, d.detail = range []detail{
			{Targets: list, Classes: list, Reason: x},
			{Stop: x, Scope: &scope{Principal: x, Component: x}},
			{Incident: x, Zones: list, Captain: x, OfferedTo: x},
		} {
			message := forSlack(&event{title: "Title", Data: d})
			if message["mrkdwn"] != false || message["unfurl_links"] != false || message["unfurl_media"] != false || active.MatchString(message["text"].(string)) {
				t.Errorf("the message is %v", message)
			}
			for _, block := range message["blocks"].([]object) {
				texts, _ := block["fields"].([]object)
				if text, ok := block["text"].(object); ok {
					texts = append(texts, text)
				}
				for _, o := range texts {
					text := o["text"].(string)
					safe := o["type"] == "plain_text" && o["emoji"] == false && !active.MatchString(text)
					if !safe && text != "<https://gate.example/|Open in Interlock>" || len(utf16.Encode([]rune(text))) > 2000 || len(texts) > 10 {
						t.Errorf("a block has %v", o)
					}
				}
			}
		}
	}
}
