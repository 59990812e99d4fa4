# METADATA
# description: A statement that touches many rows needs a person, even on a standing opt-in.
# custom:
#   tools: [postgres_write]
package interlock.rules.builtin.postgres_many_rows

limit := data.settings.postgres_many_rows.max_rows

# METADATA
# entrypoint: true
require_approval contains {
	"id": "postgres_many_rows",
	"message": sprintf("the statement touches %d rows, more than %d", [input.preview.facts.rows, limit]),
} if {
	not within_limit
}

within_limit if input.preview.facts.rows <= limit
