# A Job whose two pods start together, and in one rack. berth must have been given the racks' node
# label: --tiers example.com/rack.
apiVersion: batch/v1
kind: Job
metadata:
  name: fine-tune
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  template:
    metadata:
      annotations:
        berth/gang-size: "2"
        berth/require: example.com/rack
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
