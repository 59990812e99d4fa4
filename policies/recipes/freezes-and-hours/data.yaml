# No change during a freeze, and outside working hours only with a person.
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
settings:
  calendar:
    time_zone: Europe/Paris
    days: [Monday, Tuesday, Wednesday, Thursday, Friday]
    from_hour: 9
    until_hour: 17
    freezes:
      - {name: year end, from: "2027-12-20T00:00:00+01:00", until: "2028-01-03T00:00:00+01:00"}
