# Shaped like the PodGroup CRD that Volcano installs: nothing is required, minMember may be 0 and has no default,
# the phase Completing is refused, and occupiedBy is dropped.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.volcano.sh
spec:
  group: scheduling.volcano.sh
  scope: Namespaced
  names: {kind: PodGroup, plural: podgroups, singular: podgroup, shortNames: [pg, podgroup-v1beta1]}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                minMember: &count {type: integer, format: int32, minimum: 0}
                minTaskMember: {type: object, additionalProperties: {type: integer, format: int32}}
                minResources: {type: object, additionalProperties: {x-kubernetes-int-or-string: true}}
                queue: {type: string, default: default}
                priorityClassName: {type: string}
                networkTopology: &anything {type: object, x-kubernetes-preserve-unknown-fields: true}
                subGroupPolicy: {type: array, items: *anything}
            status:
              type: object
              properties:
                phase: {type: string, enum: [Pending, Running, Unknown, Inqueue, Completed]}
                running: *count
                succeeded: *count
                failed: *count
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      transitionID: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      reason: {type: string}
                      message: {type: string}
