apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backendcounts.headcount.dev
spec:
  group: headcount.dev
  scope: Namespaced
  names:
    kind: BackendCount
    listKind: BackendCountList
    plural: backendcounts
    singular: backendcount
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Published
          type: integer
          jsonPath: .status.published
        - name: Available
          type: string
          jsonPath: .status.conditions[?(@.type=="Available")].status
        - name: Owner
          type: string
          jsonPath: .spec.owner
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: The steadied number of ready backends of the Service with the same name.
          type: object
          properties:
            spec:
              type: object
              properties:
                owner:
                  description: The --owner of the Headcount that writes the status. No other one touches this object.
                  type: string
            status:
              type: object
              properties:
                published:
                  description: The ready backends. A rise shows at once, and a fall after the window.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 2147483647
                unconfirmed:
                  description: Set while the daemon that made this object refuses to delete most of its owner's others.
                  type: boolean
                conditions:
                  description: Published is true once there is a count. Available is true while it is above zero.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum: ["True", "False", "Unknown"]
                      reason:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
