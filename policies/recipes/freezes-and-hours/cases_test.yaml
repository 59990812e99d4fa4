cases:
  - &restart
    name: on a working day
    principal: agent:oncall
    groups: [agents]
    component: cluster
    tool: k8s_restart
    args: {kind: Deployment, group: apps, namespace: shop, name: web}
    now: 2027-03-03T16:59:00+01:00
    expect: allowed
  - {<<: *restart, name: in the evening, now: "2027-03-03T17:00:00+01:00", expect: needs_approval, rules: [working_hours]}
  - {<<: *restart, name: on a Saturday, now: "2027-03-06T12:00:00+01:00", expect: needs_approval}
  - {<<: *restart, name: in the freeze, now: "2027-12-21T12:00:00+01:00", expect: refused, rules: [freeze]}
  - {<<: *restart, name: a read in the freeze, now: "2027-12-21T12:00:00+01:00", tool: k8s_get}
