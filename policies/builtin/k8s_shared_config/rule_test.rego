package interlock.rules.builtin.k8s_shared_config_test

import data.interlock.rules.builtin.k8s_shared_config as rule
import data.interlock.testing.k8s

test_three_consumers_need_a_person if {
	given := k8s.change({"consumers": ["a", "b", "c"]})
	count(rule.require_approval) == 1 with input as given
}

test_two_pass if {
	given := k8s.change({"consumers": ["a", "b"]})
	count(rule.require_approval) == 0 with input as given
}
