# METADATA
# description: An object that another one owns is normally changed through that owner.
# custom:
#   tools: ["k8s_*"]
package interlock.rules.builtin.k8s_owned

# METADATA
# entrypoint: true
require_approval contains {"id": "k8s_owned", "message": message} if {
	some o in input.preview.facts.objects
	o.owners != []
	message := sprintf(
		"%s %s belongs to %s; changing that is usually what is meant",
		[o.kind, o.name, concat(", ", o.owners)],
	)
}
