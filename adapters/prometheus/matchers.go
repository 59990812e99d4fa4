package prometheus

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/interlock/interlock/adapters/kit"
	prometheusv1 "github.com/interlock/interlock/gen/interlock/tools/prometheus/v1"
)

// matcher is in Alertmanager's form. It is evaluated here because that
// server's own filter treats a missing label differently than its silences do.
type matcher struct {
	Name    string `json:"name"`
	Value   string `json:"value"`
	IsRegex bool   `json:"isRegex"`
	IsEqual bool   `json:"isEqual"`

	pattern *regexp.Regexp
}

func (m matcher) op() string {
	switch {
	case m.IsEqual && m.IsRegex:
		return "=~"
	case m.IsRegex:
		return "!~"
	case m.IsEqual:
		return "="
	}
	return "!="
}

func (m matcher) String() string { return m.Name + m.op() + strconv.Quote(m.Value) }

func (m matcher) accepts(value string) bool {
	if m.IsRegex {
		return m.pattern.MatchString(value) == m.IsEqual
	}
	return (value == m.Value) == m.IsEqual
}

type matchers []matcher

func parseMatchers(given []*prometheusv1.Matcher) (all matchers, _ error) {
	for i, g := range given {
		op := cmp.Or(g.GetOp(), "=")
		m := matcher{Name: g.GetName(), Value: g.GetValue(), IsRegex: strings.HasSuffix(op, "~"), IsEqual: op[0] == '='}
		if m.op() != op {
			return nil, kit.Invalidf("matchers[%d].op: must be =, !=, =~ or !~", i)
		}
		all = append(all, m)
	}
	return all, all.prepare()
}

// prepare compiles and sorts them.
func (all matchers) prepare() error {
	for i, m := range all {
		if !m.IsRegex {
			continue
		}
		// Alone first, or a)|(b would get out of the anchors.
		_, err := regexp.Compile(m.Value)
		if err == nil {
			all[i].pattern, err = regexp.Compile("^(?:" + m.Value + ")$")
		}
		if err != nil {
			return kit.Invalidf("matchers[%d].value: %v", i, err)
		}
	}
	sortByText(all, matcher.String)
	return nil
}

func (all matchers) match(l labels) bool {
	return !slices.ContainsFunc(all, func(m matcher) bool { return !m.accepts(l[m.Name]) })
}

// nameSomething is false for "everything but", which Alertmanager would take.
func (all matchers) nameSomething() bool {
	return slices.ContainsFunc(all, func(m matcher) bool { return m.IsEqual && !m.accepts("") })
}

func (all matchers) String() string {
	var texts []string
	for _, m := range all {
		texts = append(texts, m.String())
	}
	return "{" + strings.Join(texts, ", ") + "}"
}

func (all matchers) messages() (out []*prometheusv1.Matcher) {
	for _, m := range all {
		out = append(out, &prometheusv1.Matcher{Name: m.Name, Op: m.op(), Value: m.Value})
	}
	return out
}
