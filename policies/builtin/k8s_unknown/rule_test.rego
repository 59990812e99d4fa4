package interlock.rules.builtin.k8s_unknown_test

import data.interlock.rules.builtin.k8s_unknown as rule
import data.interlock.testing.k8s

test_an_unknown_fact_needs_a_person if {
	given := k8s.change({"unknown": ["consumers"]})
	count(rule.require_approval) == 1 with input as given
}

test_known_facts_pass if {
	given := k8s.change({})
	count(rule.require_approval) == 0 with input as given
}
