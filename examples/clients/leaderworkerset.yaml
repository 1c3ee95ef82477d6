# LeaderWorkerSet, with Volcano as its gang scheduling provider and schedulerName: volcano in its templates. For each
# replica it creates objects like these, in this order: the leader exists before its group, and waits for it.
apiVersion: v1
kind: Pod
metadata:
  name: llm-0
  annotations: {scheduling.k8s.io/group-name: llm-0-7c9f}
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {nvidia.com/gpu: "8"}}}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: llm-0-7c9f}
spec:
  minMember: 2
  minResources: {nvidia.com/gpu: "16"}
---
apiVersion: v1
kind: Pod
metadata:
  name: llm-0-1
  annotations: {scheduling.k8s.io/group-name: llm-0-7c9f}
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {nvidia.com/gpu: "8"}}}
