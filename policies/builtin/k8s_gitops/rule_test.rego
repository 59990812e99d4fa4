package interlock.rules.builtin.k8s_gitops_test

import data.interlock.rules.builtin.k8s_gitops as rule
import data.interlock.testing.k8s

test_argo_is_refused if {
	given := k8s.change({"managed_by": "argocd"})
	count(rule.deny_change) == 1 with input as given
}

test_flux_is_refused if {
	given := k8s.change({"managed_by": "flux"})
	count(rule.deny_change) == 1 with input as given
}

test_helm_passes if {
	given := k8s.change({"managed_by": "helm"})
	count(rule.deny_change) == 0 with input as given
}
