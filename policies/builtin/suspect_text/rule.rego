# METADATA
# description: After a principal was shown text that reads like instructions to a model, its changes need a person.
package interlock.rules.builtin.suspect_text

# METADATA
# entrypoint: true
require_approval contains {
	"id": "suspect_text",
	"message": sprintf("the caller was lately shown text from %s that reads like instructions to a model", [source]),
} if {
	data.settings.suspect_text.ask
	source := input.activity.suspect_text_from
	source != ""
}
