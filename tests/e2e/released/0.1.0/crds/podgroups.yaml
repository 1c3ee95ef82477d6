apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.volcano.sh
spec:
  group: scheduling.volcano.sh
  scope: Namespaced
  names:
    kind: PodGroup
    listKind: PodGroupList
    plural: podgroups
    singular: podgroup
    shortNames: [pg, podgroup-v1beta1]
  versions:
    - name: v1beta1
      served: true
      storage: true
      # There is no status subresource, because Volcano's clients send a status when they create a group.
      additionalPrinterColumns:
        - {name: Status, type: string, jsonPath: .status.phase}
        - {name: MinMember, type: integer, jsonPath: .spec.minMember}
        - {name: Runnings, type: integer, jsonPath: .status.running}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Queue, type: string, jsonPath: .spec.queue, priority: 1}
        - name: Waiting
          type: string
          jsonPath: .status.conditions[?(@.type=="Unschedulable")].message
          priority: 1
      schema:
        openAPIV3Schema:
          description: >-
            A gang: pods that start together or not at all. A pod joins a group in its own namespace by naming it in
            the annotation scheduling.k8s.io/group-name.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: What the group needs in order to start.
              type: object
              properties:
                minMember:
                  description: The quorum. No pod is bound until this many can be; any more then join one by one.
                  type: integer
                  format: int32
                  minimum: 1
                  default: 1
                minTaskMember:
                  description: >-
                    A quorum for each task, on top of minMember. A pod's task is its annotation or label
                    volcano.sh/task-spec.
                  type: object
                  additionalProperties: {type: integer, format: int32}
                minResources:
                  description: >-
                    Resources that must be free, in the cluster and in the queue, before the group is admitted. What
                    its pods have not yet taken of them stays set aside for it.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                queue:
                  description: The Queue that the group is charged to. The queue "default" needs no Queue object.
                  type: string
                  maxLength: 253
                  pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$'
                  default: default
                priorityClassName:
                  description: The PriorityClass that ranks the group among those that wait.
                  type: string
                  maxLength: 253
                networkTopology: &networkTopology
                  description: How close together the pods must be, in the tree that HyperNode objects describe.
                  type: object
                  properties:
                    mode:
                      description: With "hard" the tier is a limit, and with "soft" a preference.
                      type: string
                      enum: [hard, soft]
                      default: hard
                    highestTierAllowed:
                      description: The pods lie under one HyperNode of this tier or a lower one.
                      type: integer
                      minimum: 0
                    highestTierName:
                      description: The same limit, given as the tierName of the HyperNodes.
                      type: string
                      maxLength: 253
                subGroupPolicy:
                  description: Rules that divide the pods into smaller gangs inside the group.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        description: The name of the rule.
                        type: string
                        maxLength: 253
                      subGroupSize:
                        description: The quorum of each subgroup.
                        type: integer
                        format: int32
                        minimum: 1
                        default: 1
                      minSubGroups:
                        description: How many whole subgroups the group needs in order to start.
                        type: integer
                        format: int32
                        minimum: 0
                        default: 0
                      labelSelector:
                        description: The pods that the rule covers.
                        type: object
                        x-kubernetes-map-type: atomic
                        properties:
                          matchLabels:
                            description: Labels that a pod must have, with these values.
                            type: object
                            additionalProperties: {type: string}
                          matchExpressions:
                            description: Tests that a pod's labels must all pass.
                            type: array
                            items:
                              type: object
                              required: [key, operator]
                              properties:
                                key: {description: The label to test., type: string}
                                operator: {description: "In, NotIn, Exists or DoesNotExist.", type: string}
                                values: {description: The values for In and NotIn., type: array, items: {type: string}}
                      matchLabelKeys:
                        description: Pods that agree on the values of these labels form one subgroup.
                        type: array
                        items: {type: string}
                      networkTopology: *networkTopology
            status:
              description: What the scheduler has seen of the group's pods.
              type: object
              properties:
                phase:
                  description: >-
                    Pending: not admitted yet. Inqueue: admitted, and waiting for pods or nodes. Running: the quorum
                    is bound. Unknown: some pods run, but fewer than the quorum. Completing: pods have begun to
                    succeed, none waits and some still run. Completed: all have ended.
                  type: string
                  enum: [Pending, Inqueue, Running, Unknown, Completing, Completed]
                occupiedBy:
                  description: The Volcano Job that owns the group, if one does.
                  type: string
                running: {description: How many pods are running., type: integer, format: int32, minimum: 0}
                succeeded: {description: How many pods have succeeded., type: integer, format: int32, minimum: 0}
                failed: {description: How many pods have failed., type: integer, format: int32, minimum: 0}
                conditions:
                  description: Whether the group has been scheduled and, if not, why.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        description: Which condition this is.
                        type: string
                        enum: [Scheduled, Unschedulable]
                      status:
                        description: Whether it holds.
                        type: string
                        enum: ["True", "False", Unknown]
                      transitionID:
                        description: Identifies the scheduler's decision that last changed the condition.
                        type: string
                      lastTransitionTime:
                        description: When the condition last changed.
                        type: string
                        format: date-time
                      reason: {description: "The cause in one word, for programs.", type: string}
                      message: {description: "The cause in full, for people.", type: string}
