# METADATA
# description: What Argo CD or Flux manages is changed in Git, since a direct change would be overwritten.
# custom:
#   tools: ["k8s_*"]
package interlock.rules.builtin.k8s_gitops

# METADATA
# entrypoint: true
deny_change contains {"id": "k8s_gitops", "message": message} if {
	some o in input.preview.facts.objects
	o.managed_by in data.settings.k8s_gitops.managers
	message := sprintf(
		"%s %s is managed by %s (%s), which would overwrite this; change its source in Git instead",
		[o.kind, o.name, o.managed_by, o.managed_in],
	)
}
