# METADATA
# description: A workload that is given another Secret or service account needs a person.
# custom:
#   tools: ["k8s_*"]
package interlock.rules.builtin.k8s_new_authority

# METADATA
# entrypoint: true
require_approval contains {"id": "k8s_new_secret", "message": message} if {
	some o in input.preview.facts.objects
	o.new_secrets != []
	message := sprintf(
		"%s %s would get the Secret %s",
		[o.kind, o.name, concat(", ", o.new_secrets)],
	)
}

require_approval contains {"id": "k8s_new_service_account", "message": message} if {
	some o in input.preview.facts.objects
	o.new_service_accounts != []
	message := sprintf(
		"%s %s would run as the service account %s",
		[o.kind, o.name, concat(", ", o.new_service_accounts)],
	)
}
