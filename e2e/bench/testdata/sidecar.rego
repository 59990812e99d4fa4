# The whole policy, as a team would write it for OPA. rules.rego has the same for Interlock.
package sidecar

tool := data.tools[input.tool]

component := data.components[input.component]

granted if {
	some name in input.roles
	role := data.roles[name]
	role.tools[input.tool]
	role.zones[component.zone]
	in_scope(role)
}

in_scope(_) if tool.effect == "read"

in_scope(role) if role.namespaces[input.args.branch]

deny contains "no such tool" if not tool

deny contains "no such component" if not component

deny contains "the tool is not opted in" if tool.opted_in == false

deny contains "the zone doesn't allow this" if not data.zones[component.zone][tool.effect]

deny contains "no role grants this" if not granted

deny contains "the principal is suspended" if data.suspended[input.principal]

deny contains "the component is frozen" if {
	tool.effect == "mutate"
	component.frozen
}

deny contains "give a reason" if {
	tool.effect == "mutate"
	count(input.reason) < 20
}

deny contains "too many files" if {
	input.tool == "git_commit"
	count(input.args.files) > component.max_files
}

deny contains "production takes no empty commit" if {
	input.tool == "git_commit"
	component.production
	count(input.args.files) == 0
}

deny contains "keep release branches" if {
	input.tool == "git_delete_branch"
	startswith(input.args.branch, "release/")
}

deny contains "keep version branches" if {
	input.tool == "git_delete_branch"
	regex.match(`v[0-9]+\.[0-9]+$`, input.args.branch)
}

deny contains "keep the pages branch" if {
	input.tool == "git_delete_branch"
	input.args.branch == "pages"
}

deny contains "the name is too short to be sure of" if {
	input.tool == "git_delete_branch"
	count(input.args.branch) < 3
}

deny contains "list no hidden folder" if {
	input.tool == "git_list_files"
	startswith(input.args.path, ".")
}

deny contains "list no vendored folder" if {
	input.tool == "git_list_files"
	startswith(input.args.path, "vendor/")
}

deny contains "too many commits" if {
	input.tool == "git_log"
	input.args.limit > 500
}

deny contains "the range is too long" if {
	input.tool == "git_diff"
	input.args.base == "root"
}

deny contains "a search starts with a word" if {
	input.tool == "git_grep"
	not regex.match(`(?i)^\s*[a-z]+\s`, input.args.pattern)
}

deny contains "that file is private" if {
	input.tool == "git_read_file"
	input.args.path in {".env", "id_rsa"}
}

ask contains "a critical production component" if {
	tool.effect == "mutate"
	component.production
	component.tier == 0
}

ask contains "a branch is deleted" if input.tool == "git_delete_branch"

ask contains "a large commit" if {
	input.tool == "git_commit"
	count(input.args.files) > 5
}

decision := {"deny": deny, "ask": ask}
