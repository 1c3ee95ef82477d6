# The MPI operator, started with --gang-scheduling=volcano. For an MPIJob it creates objects like these, in this order.
# The launcher counts toward minMember. If launcherCreationPolicy waits for ready workers, set
# runPolicy.schedulingPolicy.minAvailable to the number of workers, or each would wait for the other.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: pi}
spec:
  minMember: 3
  minResources: {cpu: "3", memory: 3Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: pi-worker-0
  annotations: {scheduling.k8s.io/group-name: pi}
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: pi-worker-1
  annotations: {scheduling.k8s.io/group-name: pi}
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: pi-launcher
  annotations: {scheduling.k8s.io/group-name: pi}
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
