# No image is published. Build one from the Dockerfile, push it to your registry and name it here.
image:
  repository: muster
  tag: ""  # The chart's appVersion, if empty.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The values of spec.schedulerName that Muster answers to. Add "volcano" only once Volcano's scheduler has stopped.
schedulerNames: [muster]
# Shadow mode: Muster writes nothing, and gets only the read-only role.
dryRun: false
# true, or only one kind: reclaim (between queues) or withinQueue.
preemption: false
# Further flags for `muster run`.
extraArgs: []
# The contents of its --config file.
config: {}

replicas: 2
port: 8080
priorityClassName: system-cluster-critical
resources:
  requests: {cpu: 100m, memory: 128Mi}
nodeSelector: {}
tolerations: []

crds:
  # Create the PodGroup and Queue CRDs where the cluster lacks them. One that exists is never changed or deleted.
  create: true

rbac:
  # Let Muster delete pods, which preemption and the undoing of a broken start both need.
  eviction: true
  # For clusters with the OwnerReferencesPermissionEnforcement admission plugin, such as OpenShift. There, changing
  # a group's owners takes the right to delete it.
  ownerReferencesEnforced: false

flowSchema:
  # Keep lease renewals out of the API server's queue for bindings.
  create: true

serviceMonitor:
  # Needs the Prometheus Operator.
  create: false
  interval: 30s
  labels: {}
