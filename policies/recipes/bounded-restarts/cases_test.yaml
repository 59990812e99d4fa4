cases:
  - &restart
    name: a first restart
    principal: agent:oncall
    groups: [agents]
    component: cluster
    tool: k8s_restart
    args: {kind: Deployment, group: apps, namespace: shop, name: web}
    expect: allowed
  - <<: *restart
    name: a third restart
    activity: {targets: [{component: cluster, namespace: shop, kind: restart, name: Deployment/web, changes: 2}]}
    expect: needs_approval
    rules: [restart_loop]
  - &scale
    <<: *restart
    name: a small scale
    tool: k8s_scale
    args: {kind: Deployment, group: apps, namespace: shop, name: web, replicas: 5}
    preview: {facts: {objects: [{replicas_before: 3, replicas_after: 5}]}}
  - {<<: *scale, name: a larger step, preview: {facts: {objects: [{replicas_before: 2, replicas_after: 5}]}}, expect: needs_approval, rules: [k8s_growth]}
  - {<<: *scale, name: too few, args: {kind: Deployment, namespace: shop, name: web, replicas: 1}, expect: refused, rules: [replica_range]}
