# Two GPU types, as NVIDIA's GPU Feature Discovery labels them, which makes two pools. These nodes are for `muster plan`
# and the sandbox; a cluster has its own.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: h100-0, labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}}
    status: &status
      capacity: &size {cpu: "96", memory: 1Ti, nvidia.com/gpu: "8", pods: "110"}
      allocatable: *size
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata: {name: h100-1, labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}}
    status: *status
  - apiVersion: v1
    kind: Node
    metadata: {name: h100-2, labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}}
    status: *status
  - apiVersion: v1
    kind: Node
    metadata: {name: h100-3, labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}}
    status: *status
  - apiVersion: v1
    kind: Node
    metadata: {name: l40s-0, labels: {nvidia.com/gpu.product: NVIDIA-L40S}}
    status: *status
  - apiVersion: v1
    kind: Node
    metadata: {name: l40s-1, labels: {nvidia.com/gpu.product: NVIDIA-L40S}}
    status: *status
