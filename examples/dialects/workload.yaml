# The Workload of Kubernetes 1.35. Each value of podGroupReplicaKey is a gang of its own.
apiVersion: scheduling.k8s.io/v1alpha1
kind: Workload
metadata: {name: sim}
spec:
  podGroups:
    - {name: ranks, policy: {gang: {minCount: 2}}}
---
apiVersion: v1
kind: Pod
metadata: {name: sim-0}
spec:
  schedulerName: muster
  workloadRef: {name: sim, podGroup: ranks, podGroupReplicaKey: "0"}
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: sim-1}
spec:
  schedulerName: muster
  workloadRef: {name: sim, podGroup: ranks, podGroupReplicaKey: "0"}
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
