apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reservations.muster.scheduler
spec:
  group: muster.scheduler
  scope: Cluster
  names:
    kind: Reservation
    listKind: ReservationList
    plural: reservations
    singular: reservation
    shortNames: [resv]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        # A column of type date shows an age, which a time to come does not have.
        - {name: Start, type: string, jsonPath: .spec.start}
        - {name: End, type: string, jsonPath: .spec.end}
        - {name: Nodes, type: integer, jsonPath: .status.nodes}
        - {name: Overlapping, type: integer, jsonPath: .status.overlappingGangs}
        - {name: Queues, type: string, jsonPath: .spec.queues}
        - {name: Evict, type: boolean, jsonPath: .spec.evict, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Keeps some nodes for some queues, or for nobody, during a window of time.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Which nodes, when, and for whom.
              type: object
              required: [start, end, nodeSelector]
              x-kubernetes-validations:
                - {rule: self.end > self.start, message: end must be after start}
              properties:
                start:
                  description: When the window begins.
                  type: string
                  format: date-time
                end:
                  description: When it ends.
                  type: string
                  format: date-time
                nodeSelector:
                  description: A label selector for the nodes. It may not be empty.
                  type: object
                  x-kubernetes-validations:
                    - rule: >-
                        (has(self.matchLabels) && size(self.matchLabels) > 0) ||
                        (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                      message: needs matchLabels or matchExpressions, or it would take every node
                  properties:
                    matchLabels:
                      description: Labels that a node must have.
                      type: object
                      additionalProperties: {type: string}
                    matchExpressions:
                      description: Requirements that a node's labels must all meet.
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {description: The label., type: string}
                          operator: {description: How it is compared., type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                          values: {description: For In and NotIn., type: array, items: {type: string}}
                queues:
                  description: The queues that may use the nodes, with those below them. With none, nobody may.
                  type: array
                  items: {type: string}
                leadTime:
                  description: For how long before the start a gang that declares no run time is kept off the nodes.
                  type: string
                  pattern: '^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+)$'
                  default: 24h
                evict:
                  description: Whether to evict the members of other queues' gangs that are on the nodes in the window.
                  type: boolean
                  default: false
            status:
              description: Written by the scheduler.
              type: object
              properties:
                phase: {description: 'Pending, Active, Ended or Invalid.', type: string}
                message: {description: Why it is invalid., type: string}
                nodes: {description: How many nodes it selects., type: integer}
                overlappingGangs:
                  description: How many running gangs of other queues may still be on the nodes in the window.
                  type: integer
                overlapping:
                  description: The first 100 of those, by name.
                  type: array
                  items:
                    type: object
                    properties:
                      namespace: {description: Of the gang., type: string}
                      name: {description: 'Of its group, or of its only pod.', type: string}
                      queue: {description: Of the gang., type: string}
                      pods: {description: How many of its members overlap., type: integer}
                      until: {description: 'When their declared run time is over, if they have one.', type: string, format: date-time}
                      notEvictedBecause: {description: What spares it from the eviction that was asked for., type: string}
