# METADATA
# description: A person decides on replicas that an autoscaler owns, and on changes to the autoscaler.
# custom:
#   tools: ["k8s_*"]
package interlock.rules.builtin.k8s_autoscaled

# METADATA
# entrypoint: true
require_approval contains {"id": "k8s_autoscaled", "message": message} if {
	some o in input.preview.facts.objects
	o.autoscalers != []
	message := sprintf(
		"the replicas of %s %s belong to %s",
		[o.kind, o.name, concat(", ", o.autoscalers)],
	)
}

require_approval contains {"id": "k8s_autoscaled", "message": message} if {
	some o in input.preview.facts.objects
	o.kind in {"HorizontalPodAutoscaler", "ScaledObject"}
	message := sprintf(
		"%s %s decides how many replicas a workload has",
		[o.kind, o.name],
	)
}
