# Interlock's form of sidecar.rego. Each METADATA starts a file. The first five
# rules there, and the approval for deleting a branch, are data.yaml's here.

# METADATA
# description: For every tool.
package interlock.rules.everyone

deny contains {"id": "suspended", "message": "the principal is suspended"} if data.settings.suspended[input.principal]

# METADATA
# custom:
#   tools: [git_commit, git_delete_branch]
package interlock.rules.changes

component := data.settings.components[input.component]

deny contains {"id": "frozen", "message": "the component is frozen"} if component.frozen

deny contains {"id": "reason", "message": "give a reason"} if count(input.reason) < 20

require_approval contains {"id": "critical", "message": "a critical production component"} if {
	component.production
	component.tier == 0
}

# METADATA
# custom:
#   tools: [git_commit]
package interlock.rules.commit

component := data.settings.components[input.component]

deny contains {"id": "files", "message": "too many files"} if count(input.args.files) > component.max_files

deny contains {"id": "empty", "message": "production takes no empty commit"} if {
	component.production
	count(input.args.files) == 0
}

require_approval contains {"id": "large", "message": "a large commit"} if count(input.args.files) > 5

# METADATA
# custom:
#   tools: [git_delete_branch]
package interlock.rules.delete_branch

deny contains {"id": "release", "message": "keep release branches"} if startswith(input.args.branch, "release/")

deny contains {"id": "version", "message": "keep version branches"} if regex.match(`v[0-9]+\.[0-9]+$`, input.args.branch)

deny contains {"id": "pages", "message": "keep the pages branch"} if input.args.branch == "pages"

deny contains {"id": "short", "message": "the name is too short to be sure of"} if count(input.args.branch) < 3

# METADATA
# custom:
#   tools: [git_list_files]
package interlock.rules.list_files

deny contains {"id": "hidden", "message": "list no hidden folder"} if startswith(input.args.path, ".")

deny contains {"id": "vendor", "message": "list no vendored folder"} if startswith(input.args.path, "vendor/")

# METADATA
# custom:
#   tools: [git_log]
package interlock.rules.log

deny contains {"id": "commits", "message": "too many commits"} if input.args.limit > 500

# METADATA
# custom:
#   tools: [git_diff]
package interlock.rules.diff

deny contains {"id": "range", "message": "the range is too long"} if input.args.base == "root"

# METADATA
# custom:
#   tools: [git_grep]
package interlock.rules.grep

deny contains {"id": "word", "message": "a search starts with a word"} if not regex.match(`(?i)^\s*[a-z]+\s`, input.args.pattern)

# METADATA
# custom:
#   tools: [git_read_file]
package interlock.rules.read_file

deny contains {"id": "private", "message": "that file is private"} if input.args.path in {".env", "id_rsa"}
