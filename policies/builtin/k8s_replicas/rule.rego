# METADATA
# description: Scaling to zero needs a person, and so does much growth, counted from where it stood in the window.
# custom:
#   tools: ["k8s_*"]
package interlock.rules.builtin.k8s_replicas

settings := data.settings.k8s_replicas

# METADATA
# entrypoint: true
require_approval contains {"id": "k8s_scale_to_zero", "message": message} if {
	some o in input.preview.facts.objects
	o.operation == "update"
	o.replicas_before > 0
	o.replicas_after == 0
	message := sprintf(
		"%s %s would have no replica left",
		[o.kind, o.name],
	)
}

require_approval contains {"id": "k8s_growth", "message": message} if {
	some o in input.preview.facts.objects
	o.replicas_after > o.replicas_before
	start := min(earlier(o) | {o.replicas_before})
	limit := max({start * settings.max_factor, start + settings.max_added})
	o.replicas_after > limit
	message := sprintf(
		"%s %s would grow from %d replicas to %d, more than %v",
		[o.kind, o.name, start, o.replicas_after, limit],
	)
}

earlier(o) := {t.first_before.replicas |
	some t in input.activity.targets
	[t.component, t.namespace, t.kind, t.name] == [input.component, o.namespace, o.kind, o.name]
}
