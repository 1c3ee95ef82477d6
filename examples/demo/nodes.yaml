# Four nodes of eight GPUs, as `kubectl get nodes -o yaml` would list them, less what the scheduler does not read.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-0}
    status: &machine
      allocatable: {cpu: "96", memory: 1Ti, nvidia.com/gpu: "8", pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-1}, status: *machine}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-2}, status: *machine}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-3}, status: *machine}
