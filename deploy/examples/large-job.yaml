# A Job whose five pods start together, in as few racks as have room. Until all five fit, none is
# bound, and `kubectl describe pod` says what is missing.
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
spec:
  completionMode: Indexed
  completions: 5
  parallelism: 5
  template:
    metadata:
      annotations:
        berth/gang-size: "5"
        berth/prefer: example.com/rack
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: worker
          image: ubuntu:24.04
          command: [sleep, "600"]
          resources:
            requests: {cpu: 64, memory: 512Gi}
            limits: {nvidia.com/gpu: 8}
