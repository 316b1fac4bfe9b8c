---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: retrypolicies.warren.dev
spec:
  group: warren.dev
  names:
    categories:
    - warren
    kind: RetryPolicy
    listKind: RetryPolicyList
    plural: retrypolicies
    shortNames:
    - rp
    singular: retrypolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.queueName
      name: Queue
      type: string
    - jsonPath: .status.parkingQueue
      name: Parking
      type: string
    - jsonPath: .status.guarantee
      name: Guarantee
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
    - jsonPath: .status.schedule
      name: Schedule
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: RetryPolicy makes the broker deliver a rejected message again,
          after waits that grow.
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
            description: RetryPolicySpec is a schedule of retries.
            properties:
              initialInterval:
                description: 'InitialInterval is the wait before the first retry.
                  Default: 1s.'
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: initialInterval must be longer than zero
                  rule: type(self) != string || self.matches('[1-9]')
                - message: 'write a duration as whole numbers with units, largest
                    first: 500ms, 10s, 1h30m or 7d (at most 2999d)'
                  rule: type(self) == string && size(self) > 0 && self.matches('^([0-2]?[0-9]{1,3}d)?([0-9]{1,4}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,11}ms)?$')
              intervals:
                description: Intervals lists the waits, instead of the four fields
                  above. Three waits make four attempts.
                items:
                  description: Interval is a Duration in a list, where the API server's
                    cost limit allows only a bounded string.
                  maxLength: 40
                  type: string
                  x-kubernetes-validations:
                  - message: 'write each interval as whole numbers with units, longer
                      than zero: 500ms, 10s, 1h30m or 7d'
                    rule: self.matches('[1-9]') && self.matches('^([0-2]?[0-9]{1,3}d)?([0-9]{1,4}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,11}ms)?$')
                maxItems: 49
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              maxAttempts:
                description: 'MaxAttempts counts all deliveries, the first one too:
                  3 gives two retries. Default: 3.'
                format: int32
                maximum: 50
                minimum: 1
                type: integer
              maxInterval:
                description: 'MaxInterval is the longest wait. Default: 1h, or initialInterval
                  if that is longer.'
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: maxInterval must be longer than zero
                  rule: type(self) != string || self.matches('[1-9]')
                - message: 'write a duration as whole numbers with units, largest
                    first: 500ms, 10s, 1h30m or 7d (at most 2999d)'
                  rule: type(self) == string && size(self) > 0 && self.matches('^([0-2]?[0-9]{1,3}d)?([0-9]{1,4}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,11}ms)?$')
              multiplier:
                description: 'Multiplier makes each wait from the one before: 5s and
                  3 give 5s, 15s, 45s. Default: 2.'
                maximum: 1000
                minimum: 1
                type: number
              onExhausted:
                description: |-
                  OnExhausted is what becomes of a message after its last attempt: Park,
                  the default, Drop, or KeepRetrying with the last wait.
                enum:
                - Park
                - Drop
                - KeepRetrying
                type: string
              onExpired:
                description: 'OnExpired is what becomes of a message past the queue''s
                  TTL or over its length limit: Drop, the default, or Park.'
                enum:
                - Drop
                - Park
                type: string
              parking:
                description: Parking is the queue for parked messages.
                properties:
                  deletionPolicy:
                    description: 'DeletionPolicy is what happens to the parking queue
                      and its messages when the RetryPolicy is deleted. Default: Retain.'
                    enum:
                    - Retain
                    - Delete
                    type: string
                  messageTTL:
                    description: 'MessageTTL is how long a message stays parked. Default:
                      for ever.'
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: 'write a duration as whole numbers with units, largest
                        first: 500ms, 10s, 1h30m or 7d (at most 2999d)'
                      rule: type(self) == string && size(self) > 0 && self.matches('^([0-2]?[0-9]{1,3}d)?([0-9]{1,4}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,11}ms)?$')
                  queueName:
                    description: 'QueueName is declared if missing. Default: the queue''s
                      name followed by .parked.'
                    maxLength: 255
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: RabbitMQ allows at most 255 bytes of UTF-8 here
                      rule: size(bytes(self)) <= 255
                    - message: remove the line break or other control character from
                        the name
                      rule: '!self.matches(''[[:cntrl:]]'')'
                    - message: 'RabbitMQ reserves queue names that start with amq.:
                        choose another'
                      rule: '!self.startsWith(''amq.'')'
                type: object
              suspend:
                description: Suspend freezes the retries as they are on the broker,
                  where they go on. Deleting the object then touches nothing.
                type: boolean
              target:
                description: Target is the queue. Immutable.
                properties:
                  brokerRef:
                    description: 'BrokerRef names the Broker of queueName. Default:
                      the Broker named default.'
                    properties:
                      name:
                        default: default
                        description: Name of the Broker.
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        description: 'Namespace of the Broker. Default: the object''s
                          own.'
                        maxLength: 63
                        type: string
                    type: object
                  expiringQueue:
                    description: ExpiringQueue names an ExpiringQueue in the same
                      namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                  queueName:
                    description: QueueName names a queue that is declared elsewhere.
                    maxLength: 255
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: RabbitMQ allows at most 255 bytes of UTF-8 here
                      rule: size(bytes(self)) <= 255
                    - message: remove the line break or other control character from
                        the name
                      rule: '!self.matches(''[[:cntrl:]]'')'
                    - message: 'RabbitMQ reserves queue names that start with amq.:
                        choose another'
                      rule: '!self.startsWith(''amq.'')'
                  vhost:
                    description: 'Vhost of queueName. Default: the Broker''s defaultVhost.'
                    maxLength: 255
                    type: string
                    x-kubernetes-validations:
                    - message: RabbitMQ allows at most 255 bytes of UTF-8 here
                      rule: size(bytes(self)) <= 255
                    - message: remove the line break or other control character from
                        the name
                      rule: '!self.matches(''[[:cntrl:]]'')'
                type: object
                x-kubernetes-validations:
                - message: 'target is immutable: create another RetryPolicy'
                  rule: self == oldSelf
                - message: give the target either an expiringQueue or a queueName
                  rule: has(self.expiringQueue) != has(self.queueName)
                - message: 'an ExpiringQueue brings its own vhost and brokerRef: remove
                    them from the target'
                  rule: '!has(self.expiringQueue) || !(has(self.vhost) || has(self.brokerRef))'
            required:
            - target
            type: object
            x-kubernetes-validations:
            - message: 'intervals is the whole schedule: remove maxAttempts, initialInterval,
                multiplier and maxInterval, or remove intervals'
              rule: '!has(self.intervals) || !(has(self.maxAttempts) || has(self.initialInterval)
                || has(self.multiplier) || has(self.maxInterval))'
          status:
            default: {}
            description: RetryPolicyStatus is the state of the retries on the broker.
            properties:
              appliedGeneration:
                description: AppliedGeneration is the last generation that was in
                  force in full.
                format: int64
                type: integer
              brokerRef:
                description: BrokerRef names the target's Broker.
                properties:
                  name:
                    default: default
                    description: Name of the Broker.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: 'Namespace of the Broker. Default: the object''s
                      own.'
                    maxLength: 63
                    type: string
                type: object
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
              draining:
                description: Draining lists the queues of an earlier schedule. Each
                  goes once it is empty.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              guarantee:
                description: Guarantee is AtLeastOnce when every hop is confirmed,
                  else AtMostOnce.
                type: string
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation of the spec that
                  this status speaks of, or -1 before the first.
                format: int64
                type: integer
              parkingQueue:
                description: ParkingQueue is the name of the parking queue. The RetryPolicy
                  that has one holds the target.
                type: string
              queueName:
                description: QueueName is the target's name on the broker.
                type: string
              schedule:
                description: Schedule lists the waits that were last in force, one
                  before each retry.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              vhost:
                description: Vhost of the target.
                type: string
              waitQueues:
                description: WaitQueues lists the queue for each wait of the schedule.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
