# Queues and PodGroups that between them have every field of a spec, and every annotation of Muster's.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: company}
spec: {weight: 2, dequeueStrategy: traverse}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research}
spec:
  parent: company
  weight: 3
  priority: 1
  reclaimable: false
  capability: {cpu: 6, memory: 1Ti}
  deserved: {cpu: "4"}
  guarantee: {resource: {cpu: 500m}}
  dequeueStrategy: traverse
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: unused}
spec:
  weight: 1
  dequeueStrategy: fifo
  type: kubernetes
  extendClusters: [{name: other, weight: 1, capacity: {cpu: 8}}]
  affinity:
    nodeGroupAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [a]}
    nodeGroupAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [b]}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: train
  annotations:
    muster.scheduler/required-topology: example.com/rack
    muster.scheduler/max-runtime: 4h
    muster.scheduler/release-survivors: "true"
spec:
  minMember: 4
  minTaskMember: {worker: 4}
  minResources: {cpu: 4}
  queue: research
  priorityClassName: high
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: over-the-limit
  annotations: {muster.scheduler/preferred-topology: example.com/rack}
spec: {minMember: 3, queue: research}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: serve}
spec:
  minMember: 2
  queue: default
  networkTopology: {mode: soft, highestTierAllowed: 1}
  subGroupPolicy:
    - name: replica
      subGroupSize: 2
      minSubGroups: 1
      labelSelector: {matchLabels: {app: serve}, matchExpressions: [{key: replica, operator: Exists}]}
      matchLabelKeys: [replica]
      networkTopology: {mode: soft, highestTierName: rack}
