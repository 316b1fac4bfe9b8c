---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: messagereplayjobs.warren.dev
spec:
  group: warren.dev
  names:
    categories:
    - warren
    kind: MessageReplayJob
    listKind: MessageReplayJobList
    plural: messagereplayjobs
    shortNames:
    - mrj
    singular: messagereplayjob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.queueName
      name: Queue
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.progress
      name: Progress
      type: string
    - jsonPath: .status.scanned
      name: Scanned
      type: integer
    - jsonPath: .status.matched
      name: Matched
      type: integer
    - jsonPath: .status.replayed
      name: Replayed
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.vhost
      name: Vhost
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: MessageReplayJob sends chosen messages from a queue to another,
          once.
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
            description: MessageReplayJobSpec says which messages to send from which
              queue to where.
            properties:
              abortAbove:
                description: AbortAbove has the job fail, and act on no message, if
                  more than so many match in the whole queue.
                format: int64
                minimum: 0
                type: integer
              copy:
                description: Copy leaves the matches in the target as well.
                type: boolean
              dryRun:
                description: DryRun counts the matches and leaves them where they
                  are.
                type: boolean
              limit:
                description: Limit has the job act on no more than the first so many
                  matches.
                format: int64
                minimum: 1
                type: integer
              match:
                description: Match says which messages are meant.
                properties:
                  all:
                    description: All matches every message.
                    type: boolean
                  expression:
                    description: |-
                      Expression is CEL over properties, headers, routingKey, exchange, body, json
                      and deaths, such as json.order_id == 123.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  headers:
                    description: Headers matches a message that has all of these headers.
                    items:
                      description: HeaderMatch asks for one header with one value.
                      properties:
                        name:
                          description: Name of the header. Case matters.
                          maxLength: 255
                          minLength: 1
                          type: string
                        value:
                          description: Value is compared as text, so "7" matches the
                            integer 7 and "true" the boolean.
                          maxLength: 4096
                          type: string
                      required:
                      - name
                      - value
                      type: object
                    maxItems: 32
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  messageIDs:
                    description: MessageIDs matches a message whose message_id property
                      is one of these.
                    items:
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 10000
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  olderThan:
                    description: |-
                      OlderThan matches a message whose timestamp property lies more than this
                      before the job's start. A message without one does not match.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: 'write a duration as whole numbers with units, largest
                        first: 500ms, 10s, 1h30m or 7d (at most 2999d)'
                      rule: type(self) == string && size(self) > 0 && self.matches('^([0-2]?[0-9]{1,3}d)?([0-9]{1,4}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,11}ms)?$')
                  routingKey:
                    description: 'RoutingKey is a pattern as on a topic exchange:
                      * stands for one word and # for any number.'
                    maxLength: 255
                    type: string
                    x-kubernetes-validations:
                    - message: RabbitMQ allows at most 255 bytes of UTF-8 here
                      rule: size(bytes(self)) <= 255
                    - message: remove the line break or other control character from
                        the routing key
                      rule: '!self.matches(''[[:cntrl:]]'')'
                type: object
                x-kubernetes-validations:
                - message: 'an empty match is refused: give messageIDs, headers, routingKey,
                    olderThan or expression, or all: true for the whole queue'
                  rule: has(self.messageIDs) || has(self.headers) || has(self.routingKey)
                    || has(self.olderThan) || has(self.expression) || (has(self.all)
                    && self.all)
              onError:
                description: |-
                  OnError is Fail (the default) to stop at a message on which the expression
                  fails, or Skip to count it and leave it in the queue.
                enum:
                - Fail
                - Skip
                type: string
              ratePerSecond:
                description: 'RatePerSecond is the most messages to send in a second.
                  It may be changed while the job runs. Default: no limit.'
                format: int32
                minimum: 1
                type: integer
              survivors:
                description: |-
                  Survivors is HoldInPlace (the default) to take the messages that stay and
                  give them back, or Republish to copy them to the tail of the queue.
                enum:
                - HoldInPlace
                - Republish
                type: string
              target:
                description: Target is the queue to work on.
                properties:
                  brokerRef:
                    description: 'BrokerRef is the Broker of queueName. Default: the
                      one named default.'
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
                    description: ExpiringQueue is the name of an ExpiringQueue in
                      the job's namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                  parkingQueueOf:
                    description: ParkingQueueOf is the name of a RetryPolicy in the
                      job's namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                  queueName:
                    description: QueueName is the name of any queue on the broker.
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
                    description: 'Vhost of queueName. Default: the Broker''s.'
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
                - message: give target exactly one of expiringQueue, parkingQueueOf
                    and queueName
                  rule: '[has(self.expiringQueue), has(self.parkingQueueOf), has(self.queueName)].exists_one(given,
                    given)'
                - message: 'vhost and brokerRef go with queueName: an ExpiringQueue
                    or RetryPolicy brings its own'
                  rule: has(self.queueName) || !(has(self.vhost) || has(self.brokerRef))
              timeout:
                description: 'Timeout is how long the job may go without progress.
                  Default: 15m.'
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: 'a timeout of zero would end the job at once: write a longer
                    one, such as 15m'
                  rule: type(self) != string || self.matches('[1-9]')
                - message: 'write a duration as whole numbers with units, largest
                    first: 500ms, 10s, 1h30m or 7d (at most 2999d)'
                  rule: type(self) == string && size(self) > 0 && self.matches('^([0-2]?[0-9]{1,3}d)?([0-9]{1,4}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,11}ms)?$')
              to:
                description: 'To is where the matches go. Default: the queue that
                  each failed in or was archived from.'
                properties:
                  exchange:
                    description: Exchange routes each message. It must exist.
                    maxLength: 255
                    type: string
                    x-kubernetes-validations:
                    - message: RabbitMQ allows at most 255 bytes of UTF-8 here
                      rule: size(bytes(self)) <= 255
                    - message: remove the line break or other control character from
                        the name
                      rule: '!self.matches(''[[:cntrl:]]'')'
                  queueName:
                    description: QueueName gets each message, and no other queue does.
                      It must exist.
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
                  routingKey:
                    description: 'RoutingKey replaces each message''s routing key
                      on the way to exchange. Default: it keeps its own.'
                    maxLength: 255
                    type: string
                    x-kubernetes-validations:
                    - message: RabbitMQ allows at most 255 bytes of UTF-8 here
                      rule: size(bytes(self)) <= 255
                    - message: remove the line break or other control character from
                        the routing key
                      rule: '!self.matches(''[[:cntrl:]]'')'
                type: object
                x-kubernetes-validations:
                - message: give to exactly one of queueName and exchange, or leave
                    it out to replay each message to its origin
                  rule: has(self.queueName) != has(self.exchange)
                - message: 'routingKey goes with exchange: a message that is replayed
                    to a queue keeps its own'
                  rule: '!has(self.routingKey) || has(self.exchange)'
                - message: in place of the default exchange, give queueName
                  rule: '!has(self.exchange) || size(self.exchange) > 0'
              whileConsumed:
                description: |-
                  WhileConsumed is Wait (the default) to start once the queue has no
                  consumer, or Proceed to compete with them for the messages.
                enum:
                - Wait
                - Proceed
                type: string
            required:
            - match
            - target
            type: object
            x-kubernetes-validations:
            - message: 'a job''s spec is immutable but for ratePerSecond: create a
                job with another name'
              rule: self.target == oldSelf.target && self.match == oldSelf.match &&
                has(self.to) == has(oldSelf.to) && (!has(self.to) || self.to == oldSelf.to)
                && (has(self.copy) && self.copy) == (has(oldSelf.copy) && oldSelf.copy)
                && (has(self.dryRun) && self.dryRun) == (has(oldSelf.dryRun) && oldSelf.dryRun)
                && has(self.onError) == has(oldSelf.onError) && (!has(self.onError)
                || self.onError == oldSelf.onError) && has(self.limit) == has(oldSelf.limit)
                && (!has(self.limit) || self.limit == oldSelf.limit) && has(self.abortAbove)
                == has(oldSelf.abortAbove) && (!has(self.abortAbove) || self.abortAbove
                == oldSelf.abortAbove) && has(self.whileConsumed) == has(oldSelf.whileConsumed)
                && (!has(self.whileConsumed) || self.whileConsumed == oldSelf.whileConsumed)
                && has(self.survivors) == has(oldSelf.survivors) && (!has(self.survivors)
                || self.survivors == oldSelf.survivors) && has(self.timeout) == has(oldSelf.timeout)
                && (!has(self.timeout) || self.timeout == oldSelf.timeout)
            - message: 'a dry run changes nothing, and Republish rewrites the queue:
                remove one of dryRun and survivors'
              rule: '!has(self.dryRun) || !self.dryRun || !has(self.survivors) ||
                self.survivors != ''Republish'''
          status:
            default: {}
            description: MessageReplayJobStatus is how far a replay has come.
            properties:
              brokerRef:
                description: BrokerRef is the Broker of the queue.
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
              completionTime:
                description: CompletionTime is when the job ended, in either way.
                format: date-time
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
              deliveryLimitLifted:
                description: DeliveryLimitLifted is true while the job needs the queue's
                  delivery limit out of the way.
                type: boolean
              errors:
                description: Errors is on how many messages the expression failed.
                format: int64
                type: integer
              matched:
                description: Matched is how many of those matched.
                format: int64
                type: integer
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation of the spec that
                  this status speaks of, or -1 before the first.
                format: int64
                type: integer
              phase:
                description: Phase is Pending, Running, Complete or Failed.
                type: string
              progress:
                description: Progress is scanned as a share of readyAtStart, such
                  as 42%. It is 100% once the job is complete.
                type: string
              queueName:
                description: QueueName is the queue's name on the broker.
                type: string
              readyAtStart:
                description: ReadyAtStart is how many messages were ready when the
                  job started. It covers that many.
                format: int64
                type: integer
              redeliveriesSpent:
                description: RedeliveriesSpent is how many messages went back to a
                  quorum queue with their delivery count raised.
                format: int64
                type: integer
              replayed:
                description: Replayed is how many copies the broker has confirmed
                  as routed.
                format: int64
                type: integer
              sampleIDs:
                description: SampleIDs holds the message IDs of the first matches
                  that have one.
                items:
                  type: string
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              scanned:
                description: Scanned is how many messages the job has looked at.
                format: int64
                type: integer
              startTime:
                description: StartTime is when the job began to look at messages.
                format: date-time
                type: string
              unackedAtStart:
                description: UnackedAtStart is how many messages consumers held out
                  of the job's sight, by the broker's latest figures.
                format: int64
                type: integer
              vhost:
                description: Vhost of the queue.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
