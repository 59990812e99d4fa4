# METADATA
# description: Every zone but staging takes two people, so a new zone starts out strict.
package interlock.rules.two_people

# METADATA
# entrypoint: true
require_approval contains {
	"id": "two_people",
	"message": "production takes two people",
	"approvers": 2,
	"exclude_originator": true,
} if {
	input.zone != "staging"
}
