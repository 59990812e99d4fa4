package interlock.rules.builtin.k8s_new_authority_test

import data.interlock.rules.builtin.k8s_new_authority as rule
import data.interlock.testing.k8s

test_a_new_secret_needs_a_person if {
	given := k8s.change({"new_secrets": ["db"]})
	count(rule.require_approval) == 1 with input as given
}

test_so_does_a_new_account if {
	given := k8s.change({"new_service_accounts": ["admin"]})
	count(rule.require_approval) == 1 with input as given
}

test_what_it_had_passes if {
	given := k8s.change({})
	count(rule.require_approval) == 0 with input as given
}
