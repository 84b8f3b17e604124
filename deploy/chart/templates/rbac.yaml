{{- /* Releases in two namespaces may have the same name. */}}
{{- $clusterName := printf "%s:%s" (include "berth.name" .) .Release.Namespace -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "berth.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $clusterName }}
  labels: {{- include "berth.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaims]
    verbs: [list, watch]
  # Needed even without these CRDs: only who may list a kind is told that it does not exist.
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  {{- if not .Values.queueFile }}
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [list, watch]
  {{- end }}
  {{- if not .Values.tiers }}
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [list, watch]
  {{- end }}
  {{- if not .Values.dryRun }}
  # To learn whether a bind that had no answer took effect.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  # Eviction also undoes the start of a gang that cannot be finished.
  - apiGroups: [""]
    resources: [pods/binding, pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/status, persistentvolumes, persistentvolumeclaims]
    verbs: [patch]
  # From Kubernetes 1.36, the last is checked when a status's allocation or reservation changes.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaims/status, resourceclaims/binding]
    verbs: [patch, update]
  # For a claim that can be written only in protobuf, and so must be read and put.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaims/status]
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  {{- if .Values.hami.enabled }}
  # HAMi's lock is an annotation of the node.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  {{- end }}
  {{- if or .Values.defrag (include "berth.preempts" .) }}
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  {{- end }}
  {{- if or .Values.ownQueues .Values.ownNamespaces }}
  # Volcano's PodGroup has no status subresource.
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [patch]
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $clusterName }}
  labels: {{- include "berth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $clusterName }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "berth.name" . }}
    namespace: {{ quote .Release.Namespace }}
{{- if not .Values.dryRun }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "berth.metadata" . | nindent 2 }}
rules:
  {{- range $resource, $group := dict "leases" "coordination.k8s.io" "configmaps" "" }}
  # RBAC cannot hold a create to one name.
  - apiGroups: [{{ quote $group }}]
    resources: [{{ $resource }}]
    verbs: [create]
  - apiGroups: [{{ quote $group }}]
    resources: [{{ $resource }}]
    resourceNames: [{{ include "berth.name" $ }}]
    verbs: [get, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "berth.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "berth.name" . }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "berth.name" . }}
    namespace: {{ quote .Release.Namespace }}
{{- end }}
