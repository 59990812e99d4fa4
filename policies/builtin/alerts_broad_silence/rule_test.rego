package interlock.rules.builtin.alerts_broad_silence_test

import data.interlock.rules.builtin.alerts_broad_silence as rule

facts(alerts, name, op) := {"alerts": alerts, "matchers": [{"name": name, "op": op, "value": "x"}]}

test_the_limit_itself_passes if {
	count(rule.require_approval) == 0 with input.preview.facts as facts(rule.limit, "alertname", "=")
}

test_one_more_needs_a_person if {
	count(rule.require_approval) == 1 with input.preview.facts as facts(rule.limit + 1, "alertname", "=")
}

test_a_pattern_needs_a_person if {
	count(rule.require_approval) == 1 with input.preview.facts as facts(0, "alertname", "=~")
}

test_another_label_alone_needs_a_person if {
	count(rule.require_approval) == 1 with input.preview.facts as facts(0, "severity", "=")
}
