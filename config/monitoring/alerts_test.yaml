# For `promtool test rules`. Each test has a series that must fire and one like it that must not.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
- interval: 1m
  input_series:
  - {series: 'leader_election_master_status{name="warren", pod="a"}', values: 1x9 0x10}
  - {series: 'leader_election_master_status{name="warren", pod="b"}', values: 0x20}
  - {series: 'leader_election_master_status{name="another-operator"}', values: 0x20}
  alert_rule_test:
  - {alertname: WarrenNoLeader, eval_time: 14m}
  - alertname: WarrenNoLeader
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: critical, name: warren}
      exp_annotations: &noLeader
        summary: No Warren replica leads, or none is scraped.
        description: Expiry and retries go on, but nothing is applied or repaired, statuses are stale and the other alerts are blind.

- interval: 1m
  input_series:
  - {series: 'leader_election_master_status{name="another-operator"}', values: 1x10}
  alert_rule_test:
  - alertname: WarrenNoLeader
    eval_time: 5m
    exp_alerts:
    - {exp_labels: {severity: critical}, exp_annotations: *noLeader}

# The leader changes in the third minute. A broker that is down does not also alert for its errors.
- interval: 1m
  input_series:
  - {series: 'warren_broker_up{namespace="shop", name="down", pod="a"}', values: 0 0 0 stale}
  - {series: 'warren_broker_up{namespace="shop", name="down", pod="b"}', values: _ _ _ 0x30}
  - {series: 'warren_broker_up{namespace="shop", name="refusing"}', values: 1x30}
  - {series: 'warren_broker_up{namespace="shop", name="recovered"}', values: 0 0 1x30}
  - {series: 'warren_broker_errors_total{namespace="shop", name="down", reason="BrokerUnreachable"}', values: 0+6x30}
  - {series: 'warren_broker_errors_total{namespace="shop", name="refusing", reason="BrokerRefused"}', values: 0+6x30}
  - {series: 'warren_broker_errors_total{namespace="shop", name="recovered", reason="BrokerUnreachable"}', values: 0 6x30}
  alert_rule_test:
  - {alertname: WarrenBrokerDown, eval_time: 4m}
  - alertname: WarrenBrokerDown
    eval_time: 5m
    exp_alerts:
    - exp_labels: {severity: critical, namespace: shop, name: down}
      exp_annotations:
        summary: Warren cannot use Broker shop/down.
        description: For the cause, run kubectl -n shop get brokers.warren.dev down -o wide
  - alertname: WarrenBrokerErrors
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, name: refusing, reason: BrokerRefused}
      exp_annotations:
        summary: Requests to Broker shop/refusing keep failing with BrokerRefused.
        description: For the objects that wait, run kubectl get warren -A -o wide

- interval: 1m
  input_series:
  - {series: 'warren_broker_request_duration_seconds_sum{namespace="shop", name="slow", operation="read"}', values: 0+24x30}
  - {series: 'warren_broker_request_duration_seconds_count{namespace="shop", name="slow", operation="read"}', values: 0+6x30}
  - {series: 'warren_broker_request_duration_seconds_sum{namespace="shop", name="quick", operation="read"}', values: 0+1x30}
  - {series: 'warren_broker_request_duration_seconds_count{namespace="shop", name="quick", operation="read"}', values: 0+6x30}
  alert_rule_test:
  - alertname: WarrenBrokerSlow
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, name: slow}
      exp_annotations:
        summary: Reading Broker shop/slow takes 4s on average.
        description: Look at the load on RabbitMQ, or raise the Broker's pollInterval.

- interval: 1m
  input_series:
  - {series: 'warren_object_status{kind="ExpiringQueue", namespace="shop", name="rival", state="Stalled", reason="Conflict"}', values: 1x40}
  - {series: 'warren_object_status{kind="ExpiringQueue", namespace="shop", name="orders", state="Ready", reason="InSync"}', values: 1x40}
  - {series: 'warren_object_status{kind="ExpiringQueue", namespace="shop", name="frozen", state="Suspended", reason="Suspended"}', values: 1x40}
  - {series: 'warren_object_status{kind="RetryPolicy", namespace="shop", name="orders", state="Reconciling", reason="BrokerNotFound"}', values: 1x9 stale}
  - {series: 'warren_object_status{kind="RetryPolicy", namespace="shop", name="orders", state="Reconciling", reason="TargetNotFound"}', values: _x10 1x30}
  - {series: 'warren_object_status{kind="MessagePurgeJob", namespace="shop", name="wide", state="Stalled", reason="TooManyMatches"}', values: 1x40}
  - {series: 'warren_object_status{kind="MessageReplayJob", namespace="shop", name="long", state="Reconciling", reason="Progressing"}', values: 1x40}
  alert_rule_test:
  - alertname: WarrenObjectStalled
    eval_time: 5m
    exp_alerts:
    - exp_labels: {severity: warning, kind: ExpiringQueue, namespace: shop, name: rival, reason: Conflict}
      exp_annotations:
        summary: ExpiringQueue shop/rival is stalled with Conflict.
        description: For what to do, run kubectl -n shop describe ExpiringQueue.warren.dev rival
  - {alertname: WarrenObjectWaiting, eval_time: 29m}
  - alertname: WarrenObjectWaiting
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, kind: RetryPolicy, namespace: shop, name: orders}
      exp_annotations:
        summary: RetryPolicy shop/orders has not been ready for 30 minutes.
        description: For what it waits for, run kubectl -n shop describe RetryPolicy.warren.dev orders
  - alertname: WarrenJobFailed
    eval_time: 1m
    exp_alerts:
    - exp_labels: {severity: warning, kind: MessagePurgeJob, namespace: shop, name: wide, reason: TooManyMatches}
      exp_annotations:
        summary: MessagePurgeJob shop/wide failed with TooManyMatches.
        description: Its status says what it did. Delete the job to end this alert.

- interval: 1m
  input_series:
  - {series: 'warren_retry_parked_messages{namespace="shop", name="orders"}', values: 7x20}
  - {series: 'warren_retry_parked_messages{namespace="shop", name="replayed"}', values: 7x9 0x10}
  - {series: 'warren_drift_repairs_total{kind="ExpiringQueue", namespace="shop", name="contested"}', values: 0+1x20}
  - {series: 'warren_drift_repairs_total{kind="ExpiringQueue", namespace="shop", name="once"}', values: 0x9 1x10}
  alert_rule_test:
  - alertname: WarrenMessagesParked
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, name: orders}
      exp_annotations:
        summary: RetryPolicy shop/orders has parked 7 messages.
        description: Fix the consumer, then replay or purge them with a job.
  - alertname: WarrenDriftRepeats
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, kind: ExpiringQueue, namespace: shop, name: contested}
      exp_annotations:
        summary: Something keeps undoing ExpiringQueue shop/contested on the broker.
        description: Its DriftRepaired Events say what. Look for a second tool that manages the same queue.
