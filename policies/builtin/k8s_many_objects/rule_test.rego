package interlock.rules.builtin.k8s_many_objects_test

import data.interlock.rules.builtin.k8s_many_objects as rule

test_the_limit_itself_passes if {
	given := {"preview": {"facts": {"objects": numbers.range(1, rule.limit)}}}
	count(rule.require_approval) == 0 with input as given
}

test_one_more_needs_a_person if {
	given := {"preview": {"facts": {"objects": numbers.range(0, rule.limit)}}}
	count(rule.require_approval) == 1 with input as given
}
