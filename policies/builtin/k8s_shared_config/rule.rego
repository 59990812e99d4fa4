# METADATA
# description: A change to configuration that many workloads use needs a person.
# custom:
#   tools: ["k8s_*"]
package interlock.rules.builtin.k8s_shared_config

# METADATA
# entrypoint: true
require_approval contains {"id": "k8s_shared_config", "message": message} if {
	some o in input.preview.facts.objects
	count(o.consumers) > data.settings.k8s_shared_config.max_consumers
	message := sprintf(
		"%s %s is used by %s",
		[o.kind, o.name, concat(", ", o.consumers)],
	)
}
