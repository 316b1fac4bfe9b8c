# Each rule aggregates the pod's labels away, so that an alert keeps its identity under a new leader.
groups:
- name: warren
  rules:
  - alert: WarrenNoLeader
    expr: |
      max by (name) (leader_election_master_status{name=~".*warren.*"}) == 0
      or absent(leader_election_master_status{name=~".*warren.*"})
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No Warren replica leads, or none is scraped.
      description: Expiry and retries go on, but nothing is applied or repaired, statuses are stale and the other alerts are blind.

  - alert: WarrenBrokerDown
    expr: max by (namespace, name) (warren_broker_up) == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: Warren cannot use Broker {{ $labels.namespace }}/{{ $labels.name }}.
      description: For the cause, run kubectl -n {{ $labels.namespace }} get brokers.warren.dev {{ $labels.name }} -o wide

  - alert: WarrenBrokerErrors
    expr: |
      sum by (namespace, name, reason) (rate(warren_broker_errors_total[5m])) > 0
      unless on (namespace, name) warren_broker_up == 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Requests to Broker {{ $labels.namespace }}/{{ $labels.name }} keep failing with {{ $labels.reason }}.
      description: For the objects that wait, run kubectl get warren -A -o wide

  - alert: WarrenBrokerSlow
    expr: |
      sum by (namespace, name) (rate(warren_broker_request_duration_seconds_sum{operation="read"}[5m]))
      / sum by (namespace, name) (rate(warren_broker_request_duration_seconds_count{operation="read"}[5m])) > 2
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Reading Broker {{ $labels.namespace }}/{{ $labels.name }} takes {{ $value | humanizeDuration }} on average.
      description: Look at the load on RabbitMQ, or raise the Broker's pollInterval.

  - alert: WarrenObjectStalled
    expr: max by (kind, namespace, name, reason) (warren_object_status{state="Stalled", kind!~"Message.*Job"}) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is stalled with {{ $labels.reason }}.'
      description: For what to do, run kubectl -n {{ $labels.namespace }} describe {{ $labels.kind }}.warren.dev {{ $labels.name }}

  # No reason among the labels, since an object that changes its reason has still been waiting all along.
  - alert: WarrenObjectWaiting
    expr: max by (kind, namespace, name) (warren_object_status{state="Reconciling", kind=~"ExpiringQueue|RetryPolicy"}) == 1
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has not been ready for 30 minutes.'
      description: For what it waits for, run kubectl -n {{ $labels.namespace }} describe {{ $labels.kind }}.warren.dev {{ $labels.name }}

  - alert: WarrenJobFailed
    expr: max by (kind, namespace, name, reason) (warren_object_status{state="Stalled", kind=~"Message.*Job"}) == 1
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} failed with {{ $labels.reason }}.'
      description: Its status says what it did. Delete the job to end this alert.

  - alert: WarrenMessagesParked
    expr: max by (namespace, name) (warren_retry_parked_messages) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: RetryPolicy {{ $labels.namespace }}/{{ $labels.name }} has parked {{ $value }} messages.
      description: Fix the consumer, then replay or purge them with a job.

  - alert: WarrenDriftRepeats
    expr: sum by (kind, namespace, name) (increase(warren_drift_repairs_total[1h])) > 3
    labels: {severity: warning}
    annotations:
      summary: Something keeps undoing {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} on the broker.
      description: Its DriftRepaired Events say what. Look for a second tool that manages the same queue.
