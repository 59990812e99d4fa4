# METADATA
# description: Replicas stay in a range, and restarting the same workload again and again takes a person.
# custom:
#   tools: [k8s_restart, k8s_scale]
package interlock.rules.bounds

limits := data.settings.bounds

# METADATA
# entrypoint: true
deny contains {"id": "replica_range", "message": message} if {
	input.tool == "k8s_scale"
	not in_range(input.args.replicas)
	message := sprintf("keep replicas from %d to %d", [limits.least_replicas, limits.most_replicas])
}

in_range(replicas) if {
	replicas >= limits.least_replicas
	replicas <= limits.most_replicas
}

require_approval contains {"id": "restart_loop", "message": "restarting this again isn't likely to help"} if {
	input.tool == "k8s_restart"
	some target in input.activity.targets
	[target.kind, target.namespace] == ["restart", input.args.namespace]
	target.name == concat("/", [input.args.kind, input.args.name])
	target.changes >= limits.restarts_of_one
}
