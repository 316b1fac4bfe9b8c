# A connection to RabbitMQ. The Secret holds the address as well as the credentials:
#
#   kubectl create secret generic rabbitmq \
#     --from-literal=uri=http://rabbitmq.messaging.svc:15672 \
#     --from-literal=username=warren --from-literal=password="$PASSWORD"
#
# Objects in this namespace that name no Broker use the one called default.
apiVersion: warren.dev/v1alpha1
kind: Broker
metadata:
  name: default
spec:
  secretRef:
    name: rabbitmq
