# METADATA
# description: A commit that deletes many files needs a person, even on a standing opt-in.
# custom:
#   tools: [git_commit]
package interlock.rules.builtin.git_mass_deletion

limit := data.settings.git_mass_deletion.max_files

# METADATA
# entrypoint: true
require_approval contains {
	"id": "git_mass_deletion",
	"message": sprintf("the commit deletes %d files, more than %d", [input.preview.facts.files_deleted, limit]),
} if {
	not within_limit
}

within_limit if input.preview.facts.files_deleted <= limit
