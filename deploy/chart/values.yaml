# docs/deploy.md is the guide. A value that is empty leaves the default of `berth serve --help`.

image:
  # Required. No image is published: build one from deploy/Dockerfile.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  # The names of Secrets.
  pullSecrets: []

# Required: one of the two. Two schedulers that use one node can give its GPUs away twice.
pool:
  # As for kubectl -l, such as berth/pool=trial.
  selector: ""
  allNodes: false

# One replica that may only read, and reports in its metrics how berth would have done.
dryRun: false

# The pods with these schedulerNames are berth's. In a dry run, "*" is every scheduler's.
schedulerNames: [berth]
gpuResource: ""
# Node labels, the narrowest first. Without any, Volcano's HyperNodes or else NVIDIA's cliques.
tiers: []

hami:
  # Needed for nodes that HAMi's device plugin runs on. It lets berth patch nodes, to lock them.
  enabled: false
  # Set it to false for HAMi 2.8, whose plugin expects no slots for init containers.
  initSlots: true

policy: ""
order: ""
# The text of a queue file, as from --set-file. Without one, Volcano's Queues, or else any name.
queueFile: ""
preempt: false
minRunTime: ""

# Move pods that have berth/movable: "true", to let waiting jobs start.
defrag: false
# Such as 10%.
moveBudget: ""
# Also move them to keep so many nodes free.
freeNodes: 0

# berth writes the phase of the Volcano PodGroups in either. "*" is all of them.
ownQueues: []
ownNamespaces: []

gangTimeout: ""
bindTimeout: ""
leaseDuration: ""
logLevel: ""

# One leads and the rest stand by, each on a node of its own.
replicas: 2
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}

# These are for berth's own pods, which the default scheduler places.
priorityClassName: ""
nodeSelector: {}
tolerations: []
podAnnotations: {}
