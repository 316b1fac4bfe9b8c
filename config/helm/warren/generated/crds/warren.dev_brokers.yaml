---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: brokers.warren.dev
spec:
  group: warren.dev
  names:
    categories:
    - warren
    kind: Broker
    listKind: BrokerList
    plural: brokers
    shortNames:
    - wb
    singular: broker
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Broker is a connection to a RabbitMQ cluster.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: BrokerSpec says how to reach one RabbitMQ cluster.
            properties:
              access:
                description: 'Access says which other namespaces may use this Broker,
                  and for what. Rules add up. Default: none.'
                items:
                  description: AccessRule lets the objects of other namespaces use
                    a Broker.
                  properties:
                    bindFrom:
                      description: BindFrom lists exchanges outside the prefixes that
                        they may bind their queues to.
                      items:
                        description: Name is the name of an exchange or a vhost.
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: RabbitMQ allows at most 255 bytes of UTF-8 here
                          rule: size(bytes(self)) <= 255
                        - message: remove the line break or other control character
                            from the name
                          rule: '!self.matches(''[[:cntrl:]]'')'
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: atomic
                    namePrefixes:
                      description: 'NamePrefixes are the starts of the queues and
                        exchanges that they may touch. Omitted: any name.'
                      items:
                        description: NamePrefix is the start of a queue's or an exchange's
                          name. {namespace} stands for the object's namespace.
                        maxLength: 100
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: a prefix has at most 100 bytes, no line break,
                            and no braces but for one {namespace}
                          rule: size(bytes(self)) <= 100 && self.matches('^[^{}[:cntrl:]]*([{]namespace[}])?[^{}[:cntrl:]]*$')
                      maxItems: 16
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    namespaceSelector:
                      description: NamespaceSelector selects namespaces by their labels.
                        {} selects all.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    vhosts:
                      description: 'Vhosts that they may use. Omitted: the Broker''s
                        defaultVhost alone.'
                      items:
                        description: Name is the name of an exchange or a vhost.
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: RabbitMQ allows at most 255 bytes of UTF-8 here
                          rule: size(bytes(self)) <= 255
                        - message: remove the line break or other control character
                            from the name
                          rule: '!self.matches(''[[:cntrl:]]'')'
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - namespaceSelector
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              defaultVhost:
                default: /
                description: DefaultVhost is the vhost of objects that name none.
                  Immutable.
                maxLength: 255
                type: string
                x-kubernetes-validations:
                - message: 'defaultVhost is immutable: create another Broker'
                  rule: self == oldSelf
                - message: write / for RabbitMQ's default vhost
                  rule: size(self) > 0
                - message: RabbitMQ allows at most 255 bytes of UTF-8 here
                  rule: size(bytes(self)) <= 255
                - message: remove the line break or other control character from the
                    name
                  rule: '!self.matches(''[[:cntrl:]]'')'
              owner:
                description: |-
                  Owner marks the policies that Warren writes through this Broker. The
                  default differs for each installation and Broker. Set it to an earlier
                  status.owner to take over after renaming the Broker or rebuilding the cluster.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: write owner with lower-case letters, digits and hyphens
                  rule: self.matches('^[a-z0-9-]+$')
              pollInterval:
                description: 'PollInterval is how often Warren reads the Secrets and
                  looks for drift. Default: 10s.'
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: pollInterval must be at least 1s
                  rule: type(self) != string || !self.matches('^(0+[dhms])*([0-9]{1,3}ms)?$')
                - message: 'write a duration as whole numbers with units, largest
                    first: 500ms, 10s, 1h30m or 7d (at most 2999d)'
                  rule: type(self) == string && size(self) > 0 && self.matches('^([0-2]?[0-9]{1,3}d)?([0-9]{1,4}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,11}ms)?$')
              secretRef:
                description: |-
                  SecretRef names the Secret with the address and the credentials: either
                  uri, username, password and optionally amqpUri, or host, port, username,
                  password and optionally managementPort.
                properties:
                  name:
                    description: Name of the Secret.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              tlsSecretRef:
                description: |-
                  TLSSecretRef names a Secret with ca.crt, with tls.crt and tls.key for a
                  client certificate, or with all three.
                properties:
                  name:
                    description: Name of the Secret.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
            required:
            - secretRef
            type: object
          status:
            default: {}
            description: BrokerStatus is what Warren last learned from the broker.
            properties:
              clusterName:
                description: ClusterName is the name that RabbitMQ gives its cluster.
                type: string
              conditions:
                description: Conditions holds Ready, and Reconciling or Stalled while
                  Ready is false.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation of the spec that
                  this status speaks of, or -1 before the first.
                format: int64
                type: integer
              owner:
                description: Owner is the mark in the names of this Broker's policies.
                type: string
              version:
                description: Version of RabbitMQ.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
