# The Broker to use. It belongs to the platform, and may lie in another namespace.
brokerRef:
  name: default

# Any field of an ExpiringQueue's spec. The queue takes the release's name.
queue:
  type: quorum
  # By policy, the consumer need not repeat the settings and an upgrade can change any of them.
  applyAs: Policy
  messageTTL: 24h
  bindings:
  - {exchange: events, exchangeType: topic, routingKey: order.*}

# Any field of a RetryPolicy's spec. These wait 5s, 15s, 45s and 2m15s, and then park the message.
retry:
  maxAttempts: 5
  initialInterval: 5s
  multiplier: 3

worker:
  # Your consumer. Without an image the chart has no Deployment.
  image: ""
