package interlock.rules.builtin.k8s_rollouts_test

import data.interlock.rules.builtin.k8s_rollouts as rule
import data.interlock.testing.k8s

test_one_restart_passes if {
	given := k8s.change({"replaces_pods": "restart"})
	count(rule.require_approval) == 0 with input as given
}

test_the_same_again_passes if {
	earlier := [k8s.earlier("restart", "Deployment/web", {"labels": []})]
	given := k8s.change_after({"replaces_pods": "restart"}, earlier)
	count(rule.require_approval) == 0 with input as given
}

test_a_second_restart_needs_a_person if {
	earlier := [k8s.earlier("restart", "Deployment/api", {"labels": []})]
	given := k8s.change_after({"replaces_pods": "restart"}, earlier)
	count(rule.require_approval) == 1 with input as given
}

test_an_unrelated_rollout_passes if {
	earlier := [k8s.earlier("restart", "Deployment/api", {"labels": ["app=api"]})]
	given := k8s.change_after({"replaces_pods": "rollout", "labels": ["app=web"]}, earlier)
	count(rule.require_approval) == 0 with input as given
}

test_a_shared_label_needs_a_person if {
	earlier := [k8s.earlier("rollout", "Deployment/api", {"labels": ["tier=a"]})]
	given := k8s.change_after({"replaces_pods": "rollout", "labels": ["tier=a"]}, earlier)
	count(rule.require_approval) == 1 with input as given
}

test_so_does_one_taken_off if {
	given := k8s.change_after({"replaces_pods": "rollout"}, [
		k8s.earlier("rollout", "Deployment/api", {"labels": ["tier=a"]}),
		k8s.earlier("Deployment", "web", {"labels": ["tier=a"]}),
	])
	count(rule.require_approval) == 1 with input as given
}

test_a_sixth_workload_needs_a_person if {
	given := k8s.change_after({"replaces_pods": "rollout"}, [
		k8s.earlier("rollout", "Deployment/a", {"labels": []}),
		k8s.earlier("rollout", "Deployment/b", {"labels": []}),
		k8s.earlier("rollout", "Deployment/c", {"labels": []}),
		k8s.earlier("rollout", "Deployment/d", {"labels": []}),
		k8s.earlier("rollout", "Deployment/e", {"labels": []}),
	])
	count(rule.require_approval) == 1 with input as given
}

test_scaling_does_not_count if {
	given := k8s.change_after({}, [k8s.earlier("restart", "Deployment/api", {"labels": []})])
	count(rule.require_approval) == 0 with input as given
}
