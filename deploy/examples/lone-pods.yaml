# Pods that run alone. All that they need is berth's name as their scheduler.
apiVersion: v1
kind: Pod
metadata:
  name: notebook
spec:
  schedulerName: berth
  containers:
    - name: main
      image: ubuntu:24.04
      command: [sleep, infinity]
      resources:
        requests: {cpu: 8, memory: 64Gi}
        limits: {nvidia.com/gpu: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: embedder
spec:
  schedulerName: berth
  containers:
    - name: main
      image: ubuntu:24.04
      command: [sleep, infinity]
      resources:
        requests: {cpu: 16, memory: 128Gi}
        limits: {nvidia.com/gpu: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: chat
spec:
  schedulerName: berth
  containers:
    - name: main
      image: ubuntu:24.04
      command: [sleep, infinity]
      resources:
        requests: {cpu: 32, memory: 256Gi}
        limits: {nvidia.com/gpu: 4}
