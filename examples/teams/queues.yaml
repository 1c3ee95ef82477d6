# Three teams share 32 H100s and 16 L40Ss. Run Muster with --preemption, so that a team can win back what it has lent.
# docs/operators.md tries it on the sandbox.

# Training runs only on the H100s. A job that declares no run time counts as a day long.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: training
  annotations:
    muster.scheduler/namespaces: training
    muster.scheduler/default-runtime: 1d
    muster.scheduler/max-runtime: 7d
    muster.scheduler/release-survivors: "true"
spec:
  weight: 2
  affinity:
    nodeGroupAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [NVIDIA-H100-80GB-HBM3]
---
# Research may run anywhere, but never on more than eight H100s, and at most three jobs at a time.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: research
  annotations:
    muster.scheduler/namespaces: research
    muster.scheduler/max-running: "3"
    volcano.sh/nodegroup-resource-limits: '{"NVIDIA-H100-80GB-HBM3": {"nvidia.com/gpu": 8}}'
spec:
  weight: 1
  affinity:
    nodeGroupAffinity:
      preferredDuringSchedulingIgnoredDuringExecution: [NVIDIA-L40S]
---
# Serving runs only on the L40Ss. Four are kept for it even while it is idle, and it can win back twelve.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: serving
  annotations:
    muster.scheduler/namespaces: serving
spec:
  guarantee: {resource: {nvidia.com/gpu: 4}}
  deserved: {nvidia.com/gpu: 12}
  affinity:
    nodeGroupAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [NVIDIA-L40S]
