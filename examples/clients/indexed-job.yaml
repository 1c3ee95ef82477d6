# A plain Indexed Job as a gang. One annotation is all that it takes: Muster makes a group for the Job's pods.
# A StatefulSet or a Deployment takes the same annotation.
apiVersion: batch/v1
kind: Job
metadata:
  name: simulation
  annotations:
    scheduling.volcano.sh/group-min-member: "3"
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  # Without this, the pods of one preemption or undone start count toward backoffLimit, and can fail the Job.
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  # Without these, the Job's controller waits minutes before it replaces the pods of a larger gang.
  backoffLimitPerIndex: 2
  maxFailedIndexes: 0
  template:
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
        - {name: main, image: "busybox:1.36", command: [sleep, "60"], resources: {limits: {cpu: "1", memory: 1Gi}}}
