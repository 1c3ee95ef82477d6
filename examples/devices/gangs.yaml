# A Job of three workers. Each claims two GPUs and a NIC that share a PCIe root.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpus-and-nic}
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly: {deviceClassName: gpu.nvidia.com, count: 2}
        - name: nic
          exactly:
            deviceClassName: dra.net
            selectors:
              - cel: {expression: "device.attributes['dra.net'].rdma"}
      constraints:
        - matchAttribute: resource.kubernetes.io/pcieRoot
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: tune}
spec: {minMember: 3}
---
apiVersion: batch/v1
kind: Job
metadata: {name: tune}
spec:
  parallelism: 3
  completions: 3
  completionMode: Indexed
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    metadata:
      annotations: {scheduling.k8s.io/group-name: tune}
    spec:
      schedulerName: muster
      restartPolicy: Never
      resourceClaims:
        - {name: devices, resourceClaimTemplateName: gpus-and-nic}
      containers:
        - name: tune
          image: busybox:1.36
          command: [sleep, "3600"]
          resources:
            requests: {cpu: "16"}
            claims: [{name: devices}]
