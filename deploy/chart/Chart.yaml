apiVersion: v2
name: berth
description: A Kubernetes scheduler for GPUs, with gangs, queues and network topology
type: application
version: 0.1.0
appVersion: 0.1.0
