# Shaped like the PodGroup CRD of the Coscheduling plugin.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.x-k8s.io
spec:
  group: scheduling.x-k8s.io
  scope: Namespaced
  names: {kind: PodGroup, plural: podgroups, singular: podgroup, shortNames: [pg, pgs]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                minMember: {type: integer, format: int32, minimum: 1}
                minResources: {type: object, additionalProperties: {x-kubernetes-int-or-string: true}}
                scheduleTimeoutSeconds: {type: integer, format: int32}
            status:
              type: object
              properties:
                phase: {type: string}
                occupiedBy: {type: string}
                running: {type: integer, format: int32}
                succeeded: {type: integer, format: int32}
                failed: {type: integer, format: int32}
                scheduleStartTime: {type: string, format: date-time}
