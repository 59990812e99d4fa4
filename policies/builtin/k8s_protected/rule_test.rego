package interlock.rules.builtin.k8s_protected_test

import data.interlock.rules.builtin.k8s_protected as rule
import data.interlock.testing.k8s

test_its_own_namespace_is_refused if {
	given := k8s.change({"namespace": "interlock"})
	count(rule.deny_change) == 1 with input as given
}

test_its_own_name_is_refused if {
	given := k8s.change({"name": "interlock-write"})
	count(rule.deny_change) == 1 with input as given
}

test_its_own_label_is_refused if {
	given := k8s.change({"labels": ["app.kubernetes.io/part-of=interlock"]})
	count(rule.deny_change) == 1 with input as given
}

test_another_is_not if {
	given := k8s.change({})
	count(rule.deny_change) == 0 with input as given
}

test_the_system_needs_a_person if {
	given := k8s.change({"namespace": "kube-system"})
	count(rule.require_approval) == 1 with input as given
}

test_so_does_the_cluster if {
	given := k8s.change({"namespace": ":cluster"})
	count(rule.require_approval) == 1 with input as given
}

test_so_does_a_quota if {
	given := k8s.change({"kind": "ResourceQuota"})
	count(rule.require_approval) == 1 with input as given
}

test_another_passes if {
	given := k8s.change({})
	count(rule.require_approval) == 0 with input as given
}
