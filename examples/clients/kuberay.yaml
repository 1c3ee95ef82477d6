# KubeRay, started with --batch-scheduler=volcano. For a RayCluster it creates objects like these, in this order. It
# rewrites minMember and minResources whenever the cluster is resized.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: ray-tune-pg}
spec:
  minMember: 3
  minResources: {cpu: "3", memory: 3Gi}
status: {phase: Pending}
---
apiVersion: v1
kind: Pod
metadata:
  name: tune-head
  annotations: {scheduling.k8s.io/group-name: ray-tune-pg, volcano.sh/task-spec: headgroup}
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: tune-worker-0
  annotations: {scheduling.k8s.io/group-name: ray-tune-pg, volcano.sh/task-spec: workers}
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: tune-worker-1
  annotations: {scheduling.k8s.io/group-name: ray-tune-pg, volcano.sh/task-spec: workers}
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
