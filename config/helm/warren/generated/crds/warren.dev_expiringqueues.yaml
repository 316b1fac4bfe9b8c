---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: expiringqueues.warren.dev
spec:
  group: warren.dev
  names:
    categories:
    - warren
    kind: ExpiringQueue
    listKind: ExpiringQueueList
    plural: expiringqueues
    shortNames:
    - eq
    singular: expiringqueue
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.queueName
      name: Queue
      type: string
    - jsonPath: .status.declared.type
      name: Type
      type: string
    - jsonPath: .status.settings[?(@.name=="messageTTL")].value
      name: TTL
      type: string
    - jsonPath: .status.settings[?(@.name=="expires")].value
      name: Expires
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
        description: ExpiringQueue is a RabbitMQ queue with its expiry, limits, dead-lettering
          and bindings.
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
            default: {}
            description: ExpiringQueueSpec is a queue and its settings. An omitted
              setting is not managed.
            properties:
              applyAs:
                description: ApplyAs says whether a new queue gets its settings as
                  Arguments, the default, or by Policy.
                enum:
                - Arguments
                - Policy
                type: string
              arguments:
                description: Arguments are raw x-arguments in RabbitMQ's units, always
                  declared as written.
                maxProperties: 64
                type: object
                x-kubernetes-preserve-unknown-fields: true
              autoDelete:
                description: 'AutoDelete queues go when their last consumer leaves.
                  Default: the live queue''s, else false.'
                type: boolean
              bindings:
                description: Bindings route messages to the queue. Bindings that others
                  made stay.
                items:
                  description: Binding routes messages from an exchange to the queue.
                  properties:
                    arguments:
                      description: 'Arguments are what a headers exchange matches,
                        such as {x-match: all, region: eu}.'
                      maxProperties: 64
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    exchange:
                      description: Exchange to bind to.
                      maxLength: 255
                      type: string
                      x-kubernetes-validations:
                      - message: RabbitMQ allows at most 255 bytes of UTF-8 here
                        rule: size(bytes(self)) <= 255
                      - message: remove the line break or other control character
                          from the name
                        rule: '!self.matches(''[[:cntrl:]]'')'
                    exchangeType:
                      description: ExchangeType is the type to declare a missing exchange
                        with. Without it, Warren waits for the exchange.
                      enum:
                      - direct
                      - fanout
                      - topic
                      - headers
                      type: string
                    routingKey:
                      description: RoutingKey is the key for a direct exchange or
                        the pattern for a topic exchange.
                      maxLength: 255
                      type: string
                      x-kubernetes-validations:
                      - message: RabbitMQ allows at most 255 bytes of UTF-8 here
                        rule: size(bytes(self)) <= 255
                      - message: remove the line break or other control character
                          from the routing key
                        rule: '!self.matches(''[[:cntrl:]]'')'
                  required:
                  - exchange
                  type: object
                  x-kubernetes-validations:
                  - message: 'every queue is bound to the default exchange already:
                      name another exchange'
                    rule: size(self.exchange) > 0
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              brokerRef:
                default:
                  name: default
                description: BrokerRef names the Broker. Immutable.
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
                x-kubernetes-validations:
                - message: 'brokerRef is immutable: create another ExpiringQueue'
                  rule: self == oldSelf
              deadLetter:
                description: DeadLetter says where rejected, expired and dropped messages
                  go.
                properties:
                  exchange:
                    description: |-
                      Exchange receives the dead letters and is declared if missing.
                      Default: the queue's name followed by .dlx. The empty string is the default exchange.
                    maxLength: 255
                    type: string
                    x-kubernetes-validations:
                    - message: RabbitMQ allows at most 255 bytes of UTF-8 here
                      rule: size(bytes(self)) <= 255
                    - message: remove the line break or other control character from
                        the name
                      rule: '!self.matches(''[[:cntrl:]]'')'
                  exchangeType:
                    description: |-
                      ExchangeType is the type to declare a missing exchange with.
                      Default: direct with a routingKey, else fanout.
                    enum:
                    - direct
                    - fanout
                    - topic
                    - headers
                    type: string
                  queueName:
                    description: QueueName is declared if missing and bound to the
                      exchange. Another ExpiringQueue may configure it.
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
                    description: 'RoutingKey replaces the routing key of each dead
                      letter. Default: it keeps its own.'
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
                - message: give deadLetter an exchange, a queueName or both
                  rule: has(self.exchange) || has(self.queueName)
                - message: the default exchange needs a queueName or a routingKey
                    to deliver to
                  rule: '!has(self.exchange) || size(self.exchange) > 0 || has(self.queueName)
                    || (has(self.routingKey) && size(self.routingKey) > 0)'
                - message: 'the default exchange routes by queue name: remove routingKey
                    or make it equal queueName'
                  rule: '!has(self.exchange) || size(self.exchange) > 0 || !has(self.queueName)
                    || !has(self.routingKey) || self.routingKey == self.queueName'
                - message: 'the default exchange has no type to choose: remove exchangeType'
                  rule: '!has(self.exchange) || size(self.exchange) > 0 || !has(self.exchangeType)'
                - message: a direct exchange needs a routingKey to bind queueName
                    with
                  rule: '!has(self.exchangeType) || self.exchangeType != ''direct''
                    || !has(self.queueName) || has(self.routingKey)'
              deletionPolicy:
                description: 'DeletionPolicy is what happens to the queue when this
                  object is deleted. Default: Retain.'
                enum:
                - Retain
                - Release
                - DeleteIfEmpty
                - Delete
                type: string
              deliveryLimit:
                description: |-
                  DeliveryLimit is how often a quorum queue takes a message back before it
                  drops or dead-letters it. It always goes by policy.
                format: int32
                minimum: 0
                type: integer
              durable:
                description: 'Durable queues survive a restart of the broker. Default:
                  the live queue''s, else true.'
                type: boolean
              expireWhen:
                description: |-
                  ExpireWhen is what must hold for the time in expires. With Unused, the
                  default, RabbitMQ deletes the queue with any messages in it. With
                  UnusedAndEmpty, Warren deletes it, and only while it holds none.
                enum:
                - Unused
                - UnusedAndEmpty
                type: string
              expires:
                description: Expires is how long the queue may be unused before it
                  goes. 30s gives x-expires 30000.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: 'expires must be longer than zero: remove it for a queue
                    that never expires'
                  rule: type(self) != string || self.matches('[1-9]')
                - message: 'write a duration as whole numbers with units, largest
                    first: 500ms, 10s, 1h30m or 7d (at most 2999d)'
                  rule: type(self) == string && size(self) > 0 && self.matches('^([0-2]?[0-9]{1,3}d)?([0-9]{1,4}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,11}ms)?$')
              maxLength:
                description: MaxLength is the most ready messages that the queue holds.
                format: int64
                minimum: 0
                type: integer
              maxLengthBytes:
                anyOf:
                - type: integer
                - type: string
                description: MaxLengthBytes is the most bytes of ready message bodies
                  that the queue holds, such as 1Gi.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: 'write a size as bytes or with a suffix: 1048576, 500M
                    or 1Gi'
                  rule: 'type(self) == string ? self.matches(''^([0-9]{1,18}|[0-9]{1,6}([.][0-9]{1,3})?([KMGT]i|[kMGT]))$'')
                    : self >= 0'
              maxPriority:
                description: MaxPriority turns a classic queue into a priority queue.
                format: int32
                maximum: 255
                minimum: 1
                type: integer
              messageTTL:
                description: MessageTTL is how long a message may wait in the queue.
                  10s gives x-message-ttl 10000.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: 'write a duration as whole numbers with units, largest
                    first: 500ms, 10s, 1h30m or 7d (at most 2999d)'
                  rule: type(self) == string && size(self) > 0 && self.matches('^([0-2]?[0-9]{1,3}d)?([0-9]{1,4}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,11}ms)?$')
              overflow:
                description: Overflow is what the queue does when it is full. RabbitMQ's
                  default is drop-head.
                enum:
                - drop-head
                - reject-publish
                - reject-publish-dlx
                type: string
              queueName:
                description: 'QueueName is the name on the broker. Default: metadata.name.
                  Immutable.'
                maxLength: 255
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: RabbitMQ allows at most 255 bytes of UTF-8 here
                  rule: size(bytes(self)) <= 255
                - message: remove the line break or other control character from the
                    name
                  rule: '!self.matches(''[[:cntrl:]]'')'
                - message: 'RabbitMQ reserves queue names that start with amq.: choose
                    another'
                  rule: '!self.startsWith(''amq.'')'
              singleActiveConsumer:
                description: 'SingleActiveConsumer delivers to one consumer at a time.
                  Default: the live queue''s, else false.'
                type: boolean
              suspend:
                description: Suspend freezes the queue as it is on the broker. Deleting
                  the object then touches nothing.
                type: boolean
              type:
                description: 'Type of the queue. Default: the live queue''s, else
                  the vhost''s default.'
                enum:
                - classic
                - quorum
                type: string
              updateStrategy:
                description: |-
                  UpdateStrategy is what to do about an edit that no policy can make. InPlace, the
                  default, stalls. Migrate replaces the queue and keeps its messages and bindings.
                enum:
                - InPlace
                - Migrate
                type: string
              vhost:
                description: 'Vhost of the queue. Default: the Broker''s defaultVhost.
                  Immutable.'
                maxLength: 255
                type: string
                x-kubernetes-validations:
                - message: RabbitMQ allows at most 255 bytes of UTF-8 here
                  rule: size(bytes(self)) <= 255
                - message: remove the line break or other control character from the
                    name
                  rule: '!self.matches(''[[:cntrl:]]'')'
            type: object
            x-kubernetes-validations:
            - message: 'vhost is immutable: create another ExpiringQueue'
              rule: has(self.vhost) == has(oldSelf.vhost) && (!has(self.vhost) ||
                self.vhost == oldSelf.vhost)
            - message: 'quorum queues take no maxPriority: remove it or use type:
                classic'
              rule: '!has(self.type) || self.type != ''quorum'' || !has(self.maxPriority)'
            - message: 'quorum queues are always durable: remove durable: false or
                use type: classic'
              rule: '!has(self.type) || self.type != ''quorum'' || !has(self.durable)
                || self.durable'
            - message: 'quorum queues cannot be auto-deleted: use expires, or type:
                classic'
              rule: '!has(self.type) || self.type != ''quorum'' || !has(self.autoDelete)
                || !self.autoDelete'
            - message: 'quorum queues do not support reject-publish-dlx: use reject-publish
                or drop-head'
              rule: '!has(self.type) || self.type != ''quorum'' || !has(self.overflow)
                || self.overflow != ''reject-publish-dlx'''
            - message: 'only quorum queues take a deliveryLimit: remove it or use
                type: quorum'
              rule: '!has(self.deliveryLimit) || !has(self.type) || self.type == ''quorum'''
            - message: 'expireWhen: UnusedAndEmpty needs expires, to say for how long'
              rule: '!has(self.expireWhen) || self.expireWhen == ''Unused'' || has(self.expires)'
          status:
            default: {}
            description: ExpiringQueueStatus is the state of the queue and what Warren
              must remember about it.
            properties:
              appliedGeneration:
                description: AppliedGeneration is the last generation that was in
                  force in full.
                format: int64
                type: integer
              bindings:
                description: Bindings lists the bindings that Warren added, and so
                  may remove.
                items:
                  description: RecordedBinding is a binding that Warren must remember.
                  properties:
                    arguments:
                      description: Arguments of the binding.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    exchange:
                      description: Exchange is the binding's source.
                      type: string
                    queue:
                      description: Queue is the binding's destination.
                      type: string
                    routingKey:
                      description: RoutingKey of the binding.
                      type: string
                  required:
                  - exchange
                  - queue
                  type: object
                type: array
                x-kubernetes-list-type: atomic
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
              created:
                description: Created is true when Warren created the queue, and false
                  when it adopted it.
                type: boolean
              declared:
                description: Declared is how the queue was declared when Warren last
                  saw it. The object that has it holds the queue.
                properties:
                  arguments:
                    description: Arguments of the queue.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  autoDelete:
                    description: AutoDelete is whether the queue goes with its last
                      consumer.
                    type: boolean
                  durable:
                    description: Durable is whether the queue survives a restart of
                      the broker.
                    type: boolean
                  type:
                    description: Type of the queue.
                    type: string
                required:
                - autoDelete
                - durable
                - type
                type: object
              declaredAt:
                description: DeclaredAt is when Warren last declared the queue.
                format: date-time
                type: string
              expiredAt:
                description: ExpiredAt is when Warren found that the queue had expired.
                  It is absent while the queue exists.
                format: date-time
                type: string
              lastHandledReconcileAt:
                description: LastHandledReconcileAt is the value of the annotation
                  warren.dev/reconcile-at when the queue was last seen.
                type: string
              migration:
                description: Migration is present while the queue is being replaced.
                properties:
                  buffers:
                    description: Buffers are the queues that hold its messages meanwhile.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  phase:
                    description: Phase is Proving, Diverting, Draining, Refilling
                      or Finishing.
                    type: string
                required:
                - phase
                type: object
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation of the spec that
                  this status speaks of, or -1 before the first.
                format: int64
                type: integer
              policy:
                description: Policy is the name of the policy that applies to the
                  queue, Warren's or not.
                type: string
              queueName:
                description: QueueName is the queue's name on the broker.
                type: string
              seenGeneration:
                description: |-
                  SeenGeneration is the generation of the spec when the queue was last seen.
                  A later one brings an expired queue back.
                format: int64
                type: integer
              settings:
                description: Settings lists each setting with its value in force and
                  its source.
                items:
                  description: Setting is one setting in force on a queue.
                  properties:
                    name:
                      description: Name is the field of the spec, such as messageTTL
                        or deadLetter.exchange.
                      type: string
                    source:
                      description: Source is argument, policy, operator policy or
                        Warren.
                      type: string
                    value:
                      description: Value is the value in force, spelled as in the
                        spec.
                      type: string
                  required:
                  - name
                  - source
                  - value
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              unbound:
                description: |-
                  Unbound lists the bindings that Warren takes away before it deletes the
                  queue. It puts them back if the queue stays after all.
                items:
                  description: RecordedBinding is a binding that Warren must remember.
                  properties:
                    arguments:
                      description: Arguments of the binding.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    exchange:
                      description: Exchange is the binding's source.
                      type: string
                    queue:
                      description: Queue is the binding's destination.
                      type: string
                    routingKey:
                      description: RoutingKey of the binding.
                      type: string
                  required:
                  - exchange
                  - queue
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              vhost:
                description: Vhost of the queue.
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: 'queueName is immutable: create another ExpiringQueue'
          rule: '(has(self.spec.queueName) ? self.spec.queueName : self.metadata.name)
            == (has(oldSelf.spec.queueName) ? oldSelf.spec.queueName : oldSelf.metadata.name)'
        - message: 'RabbitMQ reserves queue names that start with amq.: set spec.queueName'
          rule: has(self.spec.queueName) || !self.metadata.name.startsWith('amq.')
    served: true
    storage: true
    subresources:
      status: {}
