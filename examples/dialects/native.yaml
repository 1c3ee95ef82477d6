# The PodGroup of Kubernetes 1.37. For 1.36, write scheduling.k8s.io/v1alpha2.
apiVersion: scheduling.k8s.io/v1beta1
kind: PodGroup
metadata: {name: ranks}
spec:
  schedulingPolicy: {gang: {minCount: 2}}
---
apiVersion: v1
kind: Pod
metadata: {name: rank-0}
spec:
  schedulerName: muster
  schedulingGroup: {podGroupName: ranks}
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: rank-1}
spec:
  schedulerName: muster
  schedulingGroup: {podGroupName: ranks}
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
