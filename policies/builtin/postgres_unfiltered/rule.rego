# METADATA
# description: An UPDATE or a DELETE must say which rows it is for.
# custom:
#   tools: [postgres_write]
package interlock.rules.builtin.postgres_unfiltered

# METADATA
# entrypoint: true
deny_change contains {
	"id": "postgres_unfiltered",
	"message": "the statement has no filter; give it a WHERE that names a column",
} if {
	not filtered
}

filtered if input.preview.facts.unfiltered == false
