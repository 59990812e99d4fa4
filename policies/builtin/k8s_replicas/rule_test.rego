package interlock.rules.builtin.k8s_replicas_test

import data.interlock.rules.builtin.k8s_replicas as rule
import data.interlock.testing.k8s

test_three_to_five_passes if {
	given := k8s.change({"replicas_after": 5})
	count(rule.require_approval) == 0 with input as given
}

test_three_to_five_thousand_needs_a_person if {
	given := k8s.change({"replicas_after": 5000})
	count(rule.require_approval) == 1 with input as given
}

test_doubling_passes if {
	given := k8s.change({"replicas_before": 40, "replicas_after": 80})
	count(rule.require_approval) == 0 with input as given
}

test_small_steps_add_up if {
	earlier := [k8s.earlier("Deployment", "web", {"replicas": 3})]
	given := k8s.change_after({"replicas_before": 8, "replicas_after": 9}, earlier)
	count(rule.require_approval) == 1 with input as given
}

test_those_of_another_workload_do_not if {
	earlier := [k8s.earlier("Deployment", "api", {"replicas": 3})]
	given := k8s.change_after({"replicas_before": 8, "replicas_after": 9}, earlier)
	count(rule.require_approval) == 0 with input as given
}

test_shrinking_passes if {
	earlier := [k8s.earlier("Deployment", "web", {"replicas": 3})]
	given := k8s.change_after({"replicas_before": 90, "replicas_after": 80}, earlier)
	count(rule.require_approval) == 0 with input as given
}

test_zero_needs_a_person if {
	given := k8s.change({"replicas_after": 0})
	count(rule.require_approval) == 1 with input as given
}

test_a_large_new_workload_needs_a_person if {
	given := k8s.change({"operation": "create", "replicas_before": 0, "replicas_after": 6})
	count(rule.require_approval) == 1 with input as given
}
