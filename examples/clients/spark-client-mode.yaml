# Spark in client mode, where the driver is no pod and nothing creates a group. Submit with:
#   --conf spark.kubernetes.scheduler.name=volcano
#   --conf spark.kubernetes.executor.annotation.scheduling.k8s.io/group-name=notebook
#   --conf 'spark.kubernetes.executor.annotation.scheduling.volcano.sh/group-min-resources={"cpu":"2","memory":"2Gi"}'
# Spark then creates pods like these. Muster makes their group, which goes when the last of them does.
apiVersion: v1
kind: Pod
metadata:
  name: notebook-exec-1
  annotations:
    scheduling.k8s.io/group-name: notebook
    scheduling.volcano.sh/group-min-resources: '{"cpu":"2","memory":"2Gi"}'
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook-exec-2
  annotations:
    scheduling.k8s.io/group-name: notebook
    scheduling.volcano.sh/group-min-resources: '{"cpu":"2","memory":"2Gi"}'
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
