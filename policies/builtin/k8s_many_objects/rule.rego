# METADATA
# description: A manifest that changes many objects needs a person.
# custom:
#   tools: ["k8s_*"]
package interlock.rules.builtin.k8s_many_objects

limit := data.settings.k8s_many_objects.max_objects

# METADATA
# entrypoint: true
require_approval contains {
	"id": "k8s_many_objects",
	"message": sprintf("this changes %d objects, more than %d", [count(input.preview.facts.objects), limit]),
} if {
	count(input.preview.facts.objects) > limit
}
