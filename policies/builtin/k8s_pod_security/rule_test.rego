package interlock.rules.builtin.k8s_pod_security_test

import data.interlock.rules.builtin.k8s_pod_security as rule
import data.interlock.testing.k8s

test_a_host_mount_needs_a_person if {
	given := k8s.change({"pod_security": ["hostPath volumes"]})
	count(rule.require_approval) == 1 with input as given
}

test_a_plain_pod_passes if {
	given := k8s.change({})
	count(rule.require_approval) == 0 with input as given
}
