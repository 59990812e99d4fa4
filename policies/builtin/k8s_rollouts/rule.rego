# METADATA
# description: Replacing the pods of several workloads in a window needs a person, and sooner if they belong together.
# custom:
#   tools: ["k8s_*"]
package interlock.rules.builtin.k8s_rollouts

settings := data.settings.k8s_rollouts

# METADATA
# entrypoint: true
require_approval contains {"id": "k8s_rollouts", "message": message} if {
	some this in now
	names := {other.name | some other in (now | earlier); related(this, other)}
	count(names) > settings.max_related
	not named_before(this)
	message := sprintf(
		"the pods of %d related workloads would have been replaced, more than %d: %s",
		[count(names), settings.max_related, concat(", ", names)],
	)
}

require_approval contains {"id": "k8s_rollouts", "message": message} if {
	some this in now
	not named_before(this)
	names := {other.name | some other in (now | earlier)}
	count(names) > settings.max_workloads
	message := sprintf(
		"the pods of %d workloads would have been replaced, more than %d",
		[count(names), settings.max_workloads],
	)
}

now contains workload(input.component, o.namespace, concat("/", [o.kind, o.name]), o.replaces_pods, o.labels) if {
	some o in input.preview.facts.objects
	o.replaces_pods != ""
}

earlier contains workload(t.component, t.namespace, t.name, t.kind, t.first_before.labels) if {
	some t in input.activity.targets
	t.kind in {"restart", "rollout"}
}

workload(component, namespace, name, how, labels) := {
	"name": concat("/", [component, namespace, name]),
	"place": [component, namespace],
	"how": how,
	"labels": {label | some label in labels} | object.get(first_labels, concat("/", [component, namespace, name]), set()),
}

# A label that the caller has taken off since still counts.
first_labels[concat("/", [t.component, t.namespace, t.kind, t.name])] contains label if {
	some t in input.activity.targets
	some label in t.first_before.labels
}

named_before(this) if {
	some other in earlier
	other.name == this.name
}

related(a, b) if a.name == b.name

related(a, b) if [a.how, b.how] == ["restart", "restart"]

related(a, b) if {
	a.place == b.place
	a.labels & b.labels != set()
}
