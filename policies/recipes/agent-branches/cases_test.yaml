cases:
  - &commit
    name: a commit to its own branch
    principal: agent:fixer
    groups: [agents]
    component: app
    tool: git_commit
    args: {branch: agent/typo, message: Fix a typo, files: [{path: README.md, content: Hello}]}
    expect: allowed
  - {<<: *commit, name: a commit to main, args: {branch: main, message: Fix, files: [{path: a, content: a}]}, expect: refused, code: OUT_OF_SCOPE}
  - {<<: *commit, name: a commit to a protected path, preview: {classes: [change_access]}, expect: needs_approval}
  - {<<: *commit, name: its pull request, tool: git_open_pull_request, args: {head: agent/typo, base: main, title: Fix a typo}}
