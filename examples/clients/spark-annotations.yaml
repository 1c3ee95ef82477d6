# Spark in cluster mode, with any build of Spark. Submit with these, and a new group name for each application:
#   --conf spark.kubernetes.scheduler.name=muster
#   --conf spark.kubernetes.driver.annotation.scheduling.k8s.io/group-name=spark-pi
#   --conf spark.kubernetes.driver.annotation.scheduling.volcano.sh/queue-name=default
#   --conf 'spark.kubernetes.driver.annotation.scheduling.volcano.sh/group-min-resources={"cpu":"3","memory":"4300Mi"}'
#   --conf spark.kubernetes.executor.annotation.scheduling.k8s.io/group-name=spark-pi
# group-min-resources is the sum for the driver and its executors, with Spark's memory overhead, and keeps their room.
# Leave group-min-member out: the driver must run before it can create executors. Spark then creates pods like these,
# in this order, and Muster makes their group.
apiVersion: v1
kind: Pod
metadata:
  name: spark-pi-driver
  annotations:
    scheduling.k8s.io/group-name: spark-pi
    scheduling.volcano.sh/queue-name: default
    scheduling.volcano.sh/group-min-resources: '{"cpu":"3","memory":"4300Mi"}'
spec:
  schedulerName: muster
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1433Mi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: spark-pi-exec-1
  annotations: {scheduling.k8s.io/group-name: spark-pi}
spec:
  schedulerName: muster
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1433Mi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: spark-pi-exec-2
  annotations: {scheduling.k8s.io/group-name: spark-pi}
spec:
  schedulerName: muster
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1433Mi}}}
