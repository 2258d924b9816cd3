apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    # cert-manager puts the webhook's CA into the CRD.
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ .Release.Name }}-webhook
    helm.sh/resource-policy: keep
  name: nodesets.infra.example.com
spec:
  {{- if .Values.webhook.enabled }}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service:
          name: {{ .Release.Name }}-webhook
          namespace: {{ .Release.Namespace }}
          path: /convert
          port: {{ .Values.webhook.port }}
  {{- end }}
  group: infra.example.com
  names:
    kind: NodeSet
    plural: nodesets
    singular: nodeset
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Auto-generated derived type for NodeSetSpec via `CustomResource`
        properties:
          spec:
            description: A group of identical machines.
            properties:
              machineType:
                description: The machines' instance type.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              maxUnavailable:
                default: 0
                description: How many machines may be replaced at once.
                format: uint16
                maximum: 1000.0
                minimum: 0.0
                type: integer
              vlan:
                description: The VLAN of the provisioning network.
                format: uint16
                maximum: 4094.0
                minimum: 1.0
                nullable: true
                type: integer
              workers:
                description: How many machines there should be.
                format: uint16
                maximum: 1000.0
                minimum: 0.0
                type: integer
            required:
            - machineType
            - workers
            type: object
            x-kubernetes-validations:
            - message: may not exceed workers
              rule: self.maxUnavailable <= self.workers
          status:
            nullable: true
            properties:
              conditions:
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              readyWorkers:
                default: 0
                description: How many machines have joined the cluster.
                format: uint16
                maximum: 1000.0
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        title: NodeSet
        type: object
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.workers
        statusReplicasPath: .status.readyWorkers
      status: {}
  - deprecated: true
    deprecationWarning: use infra.example.com/v1
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Auto-generated derived type for NodeSetSpec via `CustomResource`
        properties:
          spec:
            description: A group of identical machines.
            properties:
              instanceType:
                description: It is `machineType` in v1.
                maxLength: 63
                minLength: 1
                type: string
              vlan:
                format: uint16
                maximum: 4094.0
                minimum: 1.0
                nullable: true
                type: integer
              workers:
                format: uint16
                maximum: 1000.0
                minimum: 0.0
                type: integer
            required:
            - instanceType
            - workers
            type: object
          status:
            nullable: true
            properties:
              conditions:
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              readyWorkers:
                default: 0
                description: How many machines have joined the cluster.
                format: uint16
                maximum: 1000.0
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        title: NodeSet
        type: object
    served: true
    storage: false
    subresources:
      status: {}
