# Two nodes whose drivers publish four GPUs and two NICs each, and the classes that those drivers install.
apiVersion: v1
kind: List
items:
  - apiVersion: resource.k8s.io/v1
    kind: DeviceClass
    metadata: {name: gpu.nvidia.com}
    spec:
      selectors:
        - cel: {expression: "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'"}
      extendedResourceName: nvidia.com/gpu
  - apiVersion: resource.k8s.io/v1
    kind: DeviceClass
    metadata: {name: dra.net}
    spec:
      selectors:
        - cel: {expression: "device.driver == 'dra.net'"}

  - apiVersion: v1
    kind: Node
    metadata: {name: dra-0}
    status: &machine
      allocatable: {cpu: "96", memory: 1Ti, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: {name: dra-0-gpus}
    spec:
      driver: gpu.nvidia.com
      nodeName: dra-0
      pool: {name: dra-0, generation: 1, resourceSliceCount: 1}
      devices: &gpus
        - name: gpu-0
          attributes: {type: {string: gpu}, resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}
          capacity: {memory: {value: 80Gi}}
        - name: gpu-1
          attributes: {type: {string: gpu}, resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}
          capacity: {memory: {value: 80Gi}}
        - name: gpu-2
          attributes: {type: {string: gpu}, resource.kubernetes.io/pcieRoot: {string: "pci0000:01"}}
          capacity: {memory: {value: 80Gi}}
        - name: gpu-3
          attributes: {type: {string: gpu}, resource.kubernetes.io/pcieRoot: {string: "pci0000:01"}}
          capacity: {memory: {value: 80Gi}}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: {name: dra-0-nics}
    spec:
      driver: dra.net
      nodeName: dra-0
      pool: {name: dra-0, generation: 1, resourceSliceCount: 1}
      devices: &nics
        - name: nic-0
          attributes: {rdma: {bool: true}, resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}
        - name: nic-1
          attributes: {rdma: {bool: true}, resource.kubernetes.io/pcieRoot: {string: "pci0000:01"}}

  - {apiVersion: v1, kind: Node, metadata: {name: dra-1}, status: *machine}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: {name: dra-1-gpus}
    spec:
      driver: gpu.nvidia.com
      nodeName: dra-1
      pool: {name: dra-1, generation: 1, resourceSliceCount: 1}
      devices: *gpus
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: {name: dra-1-nics}
    spec:
      driver: dra.net
      nodeName: dra-1
      pool: {name: dra-1, generation: 1, resourceSliceCount: 1}
      devices: *nics
