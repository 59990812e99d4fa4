# Inputs for the tests of the Kubernetes rules.
package interlock.testing.k8s

harmless := {
	"operation": "update", "kind": "Deployment", "group": "apps", "namespace": "shop", "name": "web", "labels": [],
	"replicas_before": 3, "replicas_after": 3, "replaces_pods": "", "owners": [], "managed_by": "", "managed_in": "",
	"autoscalers": [], "consumers": [], "dependants": [], "takes_with_it": [], "pod_security": [],
	"new_secrets": [], "new_service_accounts": [], "takes_fields_from": [], "unknown": [],
}

change(facts) := change_after(facts, [])

change_after(facts, targets) := {
	"component": "cluster",
	"preview": {"facts": {"objects": [object.union(harmless, facts)]}},
	"activity": {"targets": targets},
}

earlier(kind, name, before) := {
	"component": "cluster", "namespace": "shop", "kind": kind, "name": name,
	"first_before": before,
}
