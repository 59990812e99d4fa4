package interlock.rules.builtin.k8s_owned_test

import data.interlock.rules.builtin.k8s_owned as rule
import data.interlock.testing.k8s

test_an_owned_object_needs_a_person if {
	given := k8s.change({"owners": ["Deployment/web"]})
	count(rule.require_approval) == 1 with input as given
}

test_another_passes if {
	given := k8s.change({})
	count(rule.require_approval) == 0 with input as given
}
