# Kubeflow's training operator, started with --gang-scheduler-name=volcano. For a PyTorchJob it creates a group like this
# one, waits until that has left the phase Pending, and only then creates the pods.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: bert}
spec:
  minMember: 3
  minResources: {nvidia.com/gpu: "24"}
---
apiVersion: v1
kind: Pod
metadata:
  name: bert-master-0
  annotations: {scheduling.k8s.io/group-name: bert, volcano.sh/task-spec: master}
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {nvidia.com/gpu: "8"}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: bert-worker-0
  annotations: {scheduling.k8s.io/group-name: bert, volcano.sh/task-spec: worker}
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {nvidia.com/gpu: "8"}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: bert-worker-1
  annotations: {scheduling.k8s.io/group-name: bert, volcano.sh/task-spec: worker}
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {nvidia.com/gpu: "8"}}}
