# Spark in cluster mode, if it was built with -Pvolcano. Other builds, such as conda-forge's, lack the feature step and
# end in ClassNotFoundException; spark-annotations.yaml works with all. Submit with:
#   --conf spark.kubernetes.scheduler.name=volcano
#   --conf spark.kubernetes.scheduler.volcano.podGroupTemplateFile=podgroup.yaml
#   --conf spark.kubernetes.driver.pod.featureSteps=org.apache.spark.deploy.k8s.features.VolcanoFeatureStep
#   --conf spark.kubernetes.executor.pod.featureSteps=org.apache.spark.deploy.k8s.features.VolcanoFeatureStep
# where podgroup.yaml has the spec below. Leave minMember out: the driver must run before it can create executors.
# minResources keeps their room meanwhile. Spark then creates objects like these, in this order.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: spark-pi-podgroup}
spec:
  minResources: {cpu: "3", memory: 3Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: spark-pi-driver
  annotations: {scheduling.k8s.io/group-name: spark-pi-podgroup}
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: spark-pi-exec-1
  annotations: {scheduling.k8s.io/group-name: spark-pi-podgroup}
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: spark-pi-exec-2
  annotations: {scheduling.k8s.io/group-name: spark-pi-podgroup}
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: "busybox:1.36", command: [sleep, "3600"], resources: {limits: {cpu: "1", memory: 1Gi}}}
