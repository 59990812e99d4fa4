package interlock.rules.builtin.postgres_many_rows_test

import data.interlock.rules.builtin.postgres_many_rows as rule

test_the_limit_itself_passes if {
	count(rule.require_approval) == 0 with input.preview.facts.rows as rule.limit
}

test_one_more_needs_a_person if {
	count(rule.require_approval) == 1 with input.preview.facts.rows as rule.limit + 1
}
