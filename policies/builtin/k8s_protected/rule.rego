# METADATA
# description: Interlock's own objects can't be changed. The cluster's own, and its guard rails, need a person.
# custom:
#   tools: ["k8s_*"]
package interlock.rules.builtin.k8s_protected

settings := data.settings.k8s_protected

# METADATA
# entrypoint: true
deny_change contains {"id": "k8s_own_objects", "message": message} if {
	some o in input.preview.facts.objects
	own(o)
	message := sprintf(
		"%s %s is part of Interlock itself, which can't be changed through Interlock",
		[o.kind, o.name],
	)
}

require_approval contains {"id": "k8s_protected", "message": message} if {
	some o in input.preview.facts.objects
	matches(settings.namespaces, o.namespace)
	message := sprintf(
		"%s %s lies in %s, which is protected",
		[o.kind, o.name, o.namespace],
	)
}

require_approval contains {"id": "k8s_protected", "message": message} if {
	some o in input.preview.facts.objects
	o.kind in settings.kinds
	message := sprintf(
		"%s %s is of a protected kind",
		[o.kind, o.name],
	)
}

own(o) if matches(settings.own, o.namespace)

own(o) if matches(settings.own, o.name)

own(o) if "app.kubernetes.io/part-of=interlock" in o.labels

matches(patterns, name) if {
	some pattern in patterns
	glob.match(pattern, null, name)
}
