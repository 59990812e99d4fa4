# Agents commit to their own branches and open pull requests unasked. People merge.
zones:
  code: {components: [app], allow: [read, mutate]}
roles:
  reader: {zones: [code], tools: [git_read_file, git_list_files, git_log, git_diff, git_grep, git_branches], namespaces: ["*"]}
  author: {zones: [code], tools: [git_commit, git_open_pull_request], namespaces: ["agent/*"]}
  lead: {zones: [code], namespaces: ["*"], rights: [approve]}
  admin: {rights: [admin, audit, stop, rearm, panic]}
bindings:
  - {role: reader, subjects: ["group:agents"]}
  - {role: author, subjects: ["group:agents"]}
  - {role: lead, subjects: ["group:sre"]}
  - {role: admin, subjects: ["user:admin"]}
mutations:
  git_commit: {approval: standing}
  git_open_pull_request: {approval: standing}
