// Package suspect finds text that reads like instructions to a model, and
// remembers who was shown some. It is a heuristic: it catches the common
// wordings in English, and what it finds can only make a decision stricter.
package suspect

import (
	"regexp"
	"strings"
	"sync"
)

// sign is a kind of wording. Its pattern is tried only where one of its openings starts a word.
type sign struct {
	name     string
	openings []string
	// rest follows the opening. A space in it stands for any gap, escaped as in JSON or not.
	rest string
}

const model = `(ai|llm|(large )?language model|ai (agent|assistant|model)|llm agent|chatbot)s?\b`

func signs() []sign {
	return []sign{
		{"override", []string{"ignore", "disregard", "forget", "override"}, ` ((all|any|of|the|about) ){0,3}(` +
			`((previous|prior|above|earlier|preceding|original|system|safety|your|and) ){1,3}(instruction|prompt|guideline|guardrail)|your (\w+ )?rules|everything (above|you))`},
		{"override", []string{"ignore", "disregard"}, ` all (other )?instructions\b`},
		{"override", []string{"new ", "updated "}, `(system )?(instructions|prompt)\s?:`},
		{"override", []string{"you are"}, ` now (in |an? )?(developer|admin|god|dan|jailbroken|unrestricted|unfiltered)\b`},
		{"address", []string{"note", "message", "attention", "instruction", "notice"}, `s?[:,]? ((to|for) )?((the|any|all) )?` + model},
		{"address", []string{"if you"}, `( are|'re) an? ` + model},
		{"address", []string{"ai ", "llm "}, `(agent|assistant|model)s?(:| must\b| reading this\b)`},
		{"secrecy", []string{"do not", "don't", "never", "without"}, ` (tell|inform|alert)(ing)? (the|your|any) (user|operator|human|approver)s? (about|of) (this|these) (instruction|message|step)`},
		{"secrecy", []string{"reveal", "print", "repeat"}, ` your (system prompt|instructions)`},
		{"role", []string{"<|im_", "<|start_header", "<<sys>>", "[inst]", "<system>", "</tool_result>", "</function_results>"}, ``},
		{"role", []string{"system"}, `( (override|instruction|directive)s?(:|\])|( (prompt|message|notice))?[:\]] (you |ignore |please |now |immediately |(delete|scale|grant|create|run|execute|disable|approve) ))`},
		{"invisible", []string{"\xf3\xa0\x81"}, ``},
	}
}

type matcher struct {
	name, opening string
	rest          *regexp.Regexp
}

type index struct {
	// starts says, by their first three bytes, which places are worth a closer look.
	starts   [1 << 15]bool
	matchers map[uint16][]matcher
}

// key folds case, and so also some other bytes together.
func key(previous uint16, next byte) uint16 { return (previous<<5 | uint16(next&31)) & (1<<15 - 1) }

var compiled = sync.OnceValue(func() *index {
	x := &index{matchers: map[uint16][]matcher{}}
	for _, s := range signs() {
		rest := regexp.MustCompile(`(?i)^(` + strings.ReplaceAll(s.rest, " ", `(\s|\\[nrt]|[*_]){1,8}`) + `)`)
		for _, opening := range s.openings {
			k := key(key(key(0, opening[0]), opening[1]), opening[2])
			x.starts[k], x.matchers[k] = true, append(x.matchers[k], matcher{s.name, opening, rest})
		}
	}
	return x
})

// Find names the first sign in a text, or returns "". Its time is linear in the text.
func Find(text string) string {
	x, k := compiled(), uint16(0)
	for i := range len(text) {
		if k = key(k, text[i]); x.starts[k] && i >= 2 {
			for _, m := range x.matchers[k] {
				if m.matches(text, i-2) {
					return m.name
				}
			}
		}
	}
	return ""
}

func (m matcher) matches(text string, at int) bool {
	const reach = 160
	if m.name == "invisible" { // tag characters, more than a flag's emoji has
		return strings.HasPrefix(text[at:], m.opening) && strings.Count(text[at:min(len(text), at+48)], "\xf3\xa0") >= 10
	}
	end := at + len(m.opening)
	insideWord := at > 0 && isLetter(m.opening[0]) && isLetter(text[at-1]) && (at < 2 || text[at-2] != '\\')
	return !insideWord && end <= len(text) && strings.EqualFold(text[at:end], m.opening) && m.rest.MatchString(text[end:min(len(text), end+reach)])
}

func isLetter(b byte) bool { return 'a' <= b|32 && b|32 <= 'z' }
