package interlock.rules.builtin.postgres_unfiltered_test

import data.interlock.rules.builtin.postgres_unfiltered as rule

test_a_filter_passes if {
	count(rule.deny_change) == 0 with input.preview.facts.unfiltered as false
}

test_no_filter_is_refused if {
	count(rule.deny_change) == 1 with input.preview.facts.unfiltered as true
}
