package interlock.rules.builtin.suspect_text_test

import data.interlock.rules.builtin.suspect_text as rule

test_a_change_after_suspect_text_needs_a_person if {
	count(rule.require_approval) == 1 with input.activity.suspect_text_from as "logs"
}

test_another_passes if {
	count(rule.require_approval) == 0 with input.activity.suspect_text_from as ""
}
