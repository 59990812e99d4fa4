# METADATA
# description: A pod that breaks the baseline Pod Security Standard, as with privileges or host mounts, needs a person.
# custom:
#   tools: ["k8s_*"]
package interlock.rules.builtin.k8s_pod_security

# METADATA
# entrypoint: true
require_approval contains {"id": "k8s_pod_security", "message": message} if {
	some o in input.preview.facts.objects
	o.pod_security != []
	message := sprintf(
		"the pods of %s %s break the baseline standard: %s",
		[o.kind, o.name, concat(", ", o.pod_security)],
	)
}
