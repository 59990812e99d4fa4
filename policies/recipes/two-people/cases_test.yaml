cases:
  - &restart
    name: in staging
    principal: agent:oncall
    groups: [agents]
    component: rehearsal
    tool: k8s_restart
    args: {kind: Deployment, group: apps, namespace: shop, name: web}
    expect: allowed
  - {<<: *restart, name: in production, component: cluster, expect: needs_approval, approvers: 2}
