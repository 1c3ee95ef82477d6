# Three plain pods name a group that does not exist. Muster makes it, with the largest minResources that any of them
# gives (200m and 256Mi) and all three as owners, so it goes when the last of them does.
# To make them start together, add scheduling.volcano.sh/group-min-member: "3".
apiVersion: v1
kind: Pod
metadata:
  name: busybox1
  annotations:
    scheduling.k8s.io/group-name: busybox-pg
    scheduling.volcano.sh/group-min-resources: '{"cpu":"100m","memory":"128Mi"}'
spec:
  schedulerName: volcano
  containers:
    - {name: busybox, image: "busybox:1.36", command: [sleep, "3600"]}
---
apiVersion: v1
kind: Pod
metadata:
  name: busybox2
  annotations:
    scheduling.k8s.io/group-name: busybox-pg
    scheduling.volcano.sh/group-min-resources: '{"cpu":"200m","memory":"256Mi"}'
spec:
  schedulerName: volcano
  containers:
    - {name: busybox, image: "busybox:1.36", command: [sleep, "3600"]}
---
apiVersion: v1
kind: Pod
metadata:
  name: busybox3
  annotations:
    scheduling.k8s.io/group-name: busybox-pg
spec:
  schedulerName: volcano
  containers:
    - {name: busybox, image: "busybox:1.36", command: [sleep, "3600"]}
