# Agents restart and scale unasked, within bounds.
zones:
  prod: {components: [cluster], allow: [read, mutate]}
roles:
  operator: {zones: [prod], tools: [k8s_get, k8s_list, k8s_logs, k8s_events, k8s_restart, k8s_scale], namespaces: [shop]}
  lead: {zones: [prod], namespaces: ["*"], rights: [approve]}
  admin: {rights: [admin, audit, stop, rearm, panic]}
bindings:
  - {role: operator, subjects: ["group:agents"]}
  - {role: lead, subjects: ["group:sre"]}
  - {role: admin, subjects: ["user:admin"]}
mutations:
  k8s_restart: {approval: standing}
  k8s_scale: {approval: standing}
budgets:
  - {subjects: ["group:agents"], window: 1h, mutations: 10}
settings:
  k8s_replicas: {max_factor: 1.5, max_added: 2}
  bounds: {least_replicas: 2, most_replicas: 20, restarts_of_one: 2}
