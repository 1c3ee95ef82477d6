# A namespace for each team, and some work.
apiVersion: v1
kind: Namespace
metadata: {name: training}
---
apiVersion: v1
kind: Namespace
metadata: {name: research}
---
apiVersion: v1
kind: Namespace
metadata: {name: serving}
---
# Three whole nodes, or nothing.
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
  namespace: training
  annotations: {scheduling.volcano.sh/queue-name: training, scheduling.volcano.sh/group-min-member: "3"}
spec:
  parallelism: 3
  completions: 3
  podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
  template:
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
        - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {nvidia.com/gpu: "8"}}}
---
# A sweep is of use from its first pod on, so the rest are extra members.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  namespace: research
  annotations: {scheduling.volcano.sh/queue-name: research, scheduling.volcano.sh/group-min-member: "1"}
spec:
  parallelism: 12
  completions: 12
  podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
  template:
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
        - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {nvidia.com/gpu: "2"}}}
---
# Scale it up, and it takes back the L40Ss that the sweep has borrowed:
#   kubectl -n serving scale deployment chat --replicas 16
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chat
  namespace: serving
  annotations: {scheduling.volcano.sh/queue-name: serving, scheduling.volcano.sh/group-min-member: "1"}
spec:
  replicas: 4
  selector: {matchLabels: {app: chat}}
  template:
    metadata: {labels: {app: chat}}
    spec:
      schedulerName: muster
      containers:
        - {name: main, image: "busybox:1.36", command: [sleep, "86400"], resources: {limits: {nvidia.com/gpu: "1"}}}
