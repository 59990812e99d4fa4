# Who may do what. The gate picks up a change within a second, and keeps the
# last good policy if the new one has a mistake. Try one first with
# `interlock policy check` on this folder.

# zoned: a read needs a grant. team: everyone who signs in reads every component.
read_posture: zoned

# A zone is a ceiling: no role gets more there than the zone allows.
zones:
  dev: {components: [demo], allow: [read, mutate]}

# One role must match the zone, the tool and the namespace (for Git, the branch).
roles:
  fixer: {zones: [dev], tools: ["git_*"], namespaces: ["*"]}
  lead: {zones: [dev], tools: ["*"], namespaces: ["*"], rights: [approve, captain, stop]}
  admin: {rights: [admin, audit, stop, rearm, panic]}

bindings:
  - {role: fixer, subjects: ["agent:demo"]}
  - {role: lead, subjects: ["user:approver", "group:sre"]}
  - {role: admin, subjects: ["user:admin"]}

# A tool that changes anything runs only if it is named here. Its approval is
# either required (a person approves each call) or standing (it runs unasked).
mutations:
  git_commit: {approval: required}

# What one principal may do in a sliding window. The first entry that matches it counts.
budgets:
  - subjects: ["agent:*"]
    window: 1h
    mutations: 200
    targets: 2000            # distinct files, tables and so on
    bytes_read: 200_000_000  # past this, each read needs a person's approval
    calls_per_minute: 6000
