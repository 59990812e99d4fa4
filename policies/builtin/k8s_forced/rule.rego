# METADATA
# description: Taking fields from another manager needs a person.
# custom:
#   tools: ["k8s_*"]
package interlock.rules.builtin.k8s_forced

# METADATA
# entrypoint: true
require_approval contains {"id": "k8s_forced", "message": message} if {
	some o in input.preview.facts.objects
	o.takes_fields_from != []
	message := sprintf(
		"this takes fields of %s %s from %s",
		[o.kind, o.name, concat(", ", o.takes_fields_from)],
	)
}
