# Shaped like Volcano's HyperNode CRD.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hypernodes.topology.volcano.sh
spec:
  group: topology.volcano.sh
  scope: Cluster
  names: {kind: HyperNode, plural: hypernodes, singular: hypernode, shortNames: [hn]}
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
              required: [tier]
              properties:
                tier: {type: integer, minimum: 0}
                tierName: {type: string}
                members:
                  type: array
                  items:
                    type: object
                    required: [type]
                    properties:
                      type: {type: string, enum: [Node, HyperNode]}
                      selector:
                        type: object
                        properties:
                          exactMatch: {type: object, properties: {name: {type: string}}}
                          regexMatch: {type: object, properties: {pattern: {type: string}}}
                          labelMatch: &anything {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: *anything
