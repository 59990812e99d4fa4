package interlock.rules.builtin.k8s_autoscaled_test

import data.interlock.rules.builtin.k8s_autoscaled as rule
import data.interlock.testing.k8s

test_a_manual_scale_needs_a_person if {
	given := k8s.change({"autoscalers": ["HorizontalPodAutoscaler/web"]})
	count(rule.require_approval) == 1 with input as given
}

test_so_does_the_autoscaler if {
	given := k8s.change({"kind": "HorizontalPodAutoscaler"})
	count(rule.require_approval) == 1 with input as given
}

test_another_change_passes if {
	given := k8s.change({})
	count(rule.require_approval) == 0 with input as given
}
