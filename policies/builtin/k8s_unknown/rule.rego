# METADATA
# description: Where a fact that the other rules need couldn't be read, a person decides.
# custom:
#   tools: ["k8s_*"]
package interlock.rules.builtin.k8s_unknown

# METADATA
# entrypoint: true
require_approval contains {"id": "k8s_unknown", "message": message} if {
	some o in input.preview.facts.objects
	o.unknown != []
	message := sprintf(
		"these facts about %s %s couldn't be read: %s",
		[o.kind, o.name, concat(", ", o.unknown)],
	)
}
