# Two training jobs that each need three whole nodes. On four nodes, a scheduler that places pods one at a time can
# give each job two and leave both stuck.
apiVersion: v1
kind: List
items:
  - apiVersion: scheduling.volcano.sh/v1beta1
    kind: PodGroup
    metadata: {name: train-a}
    spec: {minMember: 3}
  - apiVersion: v1
    kind: Pod
    metadata: {name: train-a-0, annotations: {scheduling.k8s.io/group-name: train-a}}
    spec: &worker
      schedulerName: muster
      restartPolicy: Never
      containers:
        - name: train
          image: busybox:1.36
          command: [sleep, "3600"]
          resources:
            limits: {cpu: "32", nvidia.com/gpu: "8"}
  - apiVersion: v1
    kind: Pod
    metadata: {name: train-a-1, annotations: {scheduling.k8s.io/group-name: train-a}}
    spec: *worker
  - apiVersion: v1
    kind: Pod
    metadata: {name: train-a-2, annotations: {scheduling.k8s.io/group-name: train-a}}
    spec: *worker

  - apiVersion: scheduling.volcano.sh/v1beta1
    kind: PodGroup
    metadata: {name: train-b}
    spec: {minMember: 3}
  - apiVersion: v1
    kind: Pod
    metadata: {name: train-b-0, annotations: {scheduling.k8s.io/group-name: train-b}}
    spec: *worker
  - apiVersion: v1
    kind: Pod
    metadata: {name: train-b-1, annotations: {scheduling.k8s.io/group-name: train-b}}
    spec: *worker
  - apiVersion: v1
    kind: Pod
    metadata: {name: train-b-2, annotations: {scheduling.k8s.io/group-name: train-b}}
    spec: *worker
