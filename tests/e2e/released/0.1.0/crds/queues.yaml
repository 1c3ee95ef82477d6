apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.scheduling.volcano.sh
spec:
  group: scheduling.volcano.sh
  scope: Cluster
  names:
    kind: Queue
    listKind: QueueList
    plural: queues
    singular: queue
    shortNames: [q, queue-v1beta1]
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Parent, type: string, jsonPath: .spec.parent}
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Weight, type: integer, jsonPath: .spec.weight}
        - {name: Pending, type: integer, jsonPath: .status.pending}
        - {name: Inqueue, type: integer, jsonPath: .status.inqueue}
        - {name: Running, type: integer, jsonPath: .status.running}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A share of the cluster. Each PodGroup is charged to the queue that its spec.queue names.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: What the queue may use, and how it competes with the others.
              type: object
              properties:
                weight:
                  description: Busy queues divide the cluster in proportion to their weights.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 65535
                  default: 1
                capability:
                  description: The most that the queue may use. A resource that is not listed has no limit.
                  type: object
                  additionalProperties: &quantity
                    x-kubernetes-int-or-string: true
                    pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                deserved:
                  description: The queue's own share. It may borrow beyond this, and may win back this much.
                  type: object
                  additionalProperties: *quantity
                guarantee:
                  description: What other queues may not use, even while this one is idle.
                  type: object
                  properties:
                    resource:
                      description: The guaranteed amounts.
                      type: object
                      additionalProperties: *quantity
                reclaimable:
                  description: Whether other queues may evict what this one has borrowed. Absent means true.
                  type: boolean
                priority:
                  description: Queues with a higher priority are served first.
                  type: integer
                  format: int32
                  minimum: 0
                parent:
                  description: The queue above this one, whose limits also apply to it.
                  type: string
                  maxLength: 253
                  pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$'
                dequeueStrategy:
                  description: With "traverse" a group may pass an earlier one that waits, and with "fifo" it may not.
                  type: string
                  enum: [traverse, fifo]
                  default: traverse
                affinity:
                  description: The node groups for the queue's pods, by the node label volcano.sh/nodegroup-name.
                  type: object
                  properties:
                    nodeGroupAffinity:
                      description: Node groups to use.
                      type: object
                      properties: &nodeGroups
                        requiredDuringSchedulingIgnoredDuringExecution:
                          description: The node groups for which this is a rule.
                          type: array
                          items: {type: string}
                        preferredDuringSchedulingIgnoredDuringExecution:
                          description: The node groups for which this is a preference.
                          type: array
                          items: {type: string}
                    nodeGroupAntiAffinity:
                      description: Node groups to avoid.
                      type: object
                      properties: *nodeGroups
                type:
                  description: Stored for Volcano's clients. It has no effect on scheduling.
                  type: string
                  maxLength: 253
                extendClusters:
                  description: Other clusters, stored for Volcano's clients. They have no effect on scheduling.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {description: The name of the cluster., type: string}
                      weight: {description: The weight of the cluster., type: integer, format: int32}
                      capacity:
                        description: What the cluster offers.
                        type: object
                        additionalProperties: *quantity
            status:
              description: What the queue holds now.
              type: object
              properties:
                state:
                  description: No new pod is placed unless the queue is Open. Absent means Open.
                  type: string
                  enum: [Open, Closing, Closed, Unknown]
                allocated:
                  description: What the bound pods of the queue, and of the queues below it, request.
                  type: object
                  additionalProperties: *quantity
                reservation:
                  description: Stored for Volcano's clients. It has no effect on scheduling.
                  type: object
                  properties:
                    nodes: {description: The reserved nodes., type: array, items: {type: string}}
                    resource:
                      description: The reserved amounts.
                      type: object
                      additionalProperties: *quantity
                pending: {description: How many groups are Pending., type: integer, format: int32}
                inqueue: {description: How many groups are Inqueue., type: integer, format: int32}
                running: {description: How many groups are Running., type: integer, format: int32}
                unknown: {description: How many groups are Unknown., type: integer, format: int32}
                completed: {description: How many groups are Completed., type: integer, format: int32}
