apiVersion: v2
name: orders
description: An application chart that brings its own queue and retry policy
type: application
version: 0.1.0
