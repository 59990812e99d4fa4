package interlock.rules.builtin.git_mass_deletion_test

import data.interlock.rules.builtin.git_mass_deletion

test_deleting_up_to_the_limit_needs_nobody if {
	git_mass_deletion.require_approval == set() with input.preview.facts.files_deleted as 20
}

test_deleting_more_needs_a_person if {
	some finding in git_mass_deletion.require_approval with input.preview.facts.files_deleted as 21
	finding.message == "the commit deletes 21 files, more than 20"
}
