# A bundle's data.yaml can change any of these under its own `settings`.
settings:
  alerts_broad_silence:
    max_alerts: 10
  git_mass_deletion:
    max_files: 20
  postgres_many_rows:
    max_rows: 100
  k8s_gitops:
    managers: [argocd, flux]
  k8s_many_objects:
    max_objects: 30
  k8s_protected:
    own: [interlock, "interlock-*"]
    namespaces: ["kube-*", ":cluster"]
    kinds: [Endpoints, EndpointSlice, LimitRange, PodDisruptionBudget, ResourceQuota]
  k8s_replicas:
    max_added: 5
    max_factor: 2
  k8s_rollouts:
    max_related: 1
    max_workloads: 5
  k8s_shared_config:
    max_consumers: 2
  suspect_text:
    ask: true
