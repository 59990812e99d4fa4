package interlock.rules.builtin.k8s_forced_test

import data.interlock.rules.builtin.k8s_forced as rule
import data.interlock.testing.k8s

test_taking_fields_needs_a_person if {
	given := k8s.change({"takes_fields_from": ["helm"]})
	count(rule.require_approval) == 1 with input as given
}

test_leaving_them_passes if {
	given := k8s.change({})
	count(rule.require_approval) == 0 with input as given
}
