# METADATA
# description: A Service that something routes to is changed or deleted only with a person.
# custom:
#   tools: ["k8s_*"]
package interlock.rules.builtin.k8s_dependants

# METADATA
# entrypoint: true
require_approval contains {"id": "k8s_dependants", "message": message} if {
	some o in input.preview.facts.objects
	o.dependants != []
	message := sprintf(
		"%s %s stands behind %s",
		[o.kind, o.name, concat(", ", o.dependants)],
	)
}
