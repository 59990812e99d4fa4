# A change to production takes two people, and neither may be the one whom the agent works for.
zones:
  staging: {components: [rehearsal], allow: [read, mutate]}
  prod: {components: [cluster], allow: [read, mutate]}
roles:
  operator: {zones: [staging, prod], tools: [k8s_get, k8s_list, k8s_logs, k8s_events, k8s_restart, k8s_scale], namespaces: [shop]}
  lead: {zones: [staging, prod], namespaces: ["*"], rights: [approve]}
  admin: {rights: [admin, audit, stop, rearm, panic]}
bindings:
  - {role: operator, subjects: ["group:agents"]}
  - {role: lead, subjects: ["group:sre"]}
  - {role: admin, subjects: ["user:admin"]}
mutations:
  k8s_restart: {approval: standing}
  k8s_scale: {approval: standing}
