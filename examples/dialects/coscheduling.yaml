# The Coscheduling plugin's PodGroup, which pods join by a label. Its CRD must be installed.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata: {name: pair}
spec: {minMember: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: pair-0
  labels: {scheduling.x-k8s.io/pod-group: pair}
spec:
  schedulerName: muster
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: pair-1
  labels: {scheduling.x-k8s.io/pod-group: pair}
spec:
  schedulerName: muster
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
