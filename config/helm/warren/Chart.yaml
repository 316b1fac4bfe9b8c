apiVersion: v2
name: warren
description: A Kubernetes operator for RabbitMQ queues, their expiry and retries, and the messages in them
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [rabbitmq, operator, queue, retry, dead-letter]
