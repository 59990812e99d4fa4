package interlock.rules.builtin.k8s_dependants_test

import data.interlock.rules.builtin.k8s_dependants as rule
import data.interlock.testing.k8s

test_a_service_behind_an_ingress_needs_a_person if {
	given := k8s.change({"dependants": ["Ingress/shop"]})
	count(rule.require_approval) == 1 with input as given
}

test_another_passes if {
	given := k8s.change({})
	count(rule.require_approval) == 0 with input as given
}
