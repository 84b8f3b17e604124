{{/* Fit for a Service, whose name must start with a letter and hold no dot. */}}
{{- define "berth.name" -}}
{{ if not (hasPrefix "berth" .Release.Name) }}berth-{{ end }}{{ replace "." "-" .Release.Name }}
{{- end }}

{{- define "berth.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "berth.labels" -}}
{{ include "berth.selector" . }}
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
app.kubernetes.io/managed-by: {{ quote .Release.Service }}
{{- end }}

{{- define "berth.metadata" -}}
name: {{ include "berth.name" . }}
namespace: {{ quote .Release.Namespace }}
labels: {{- include "berth.labels" . | nindent 2 }}
{{- end }}

{{/* Not empty if preemption may be on. As in a queue file, letter case does not matter. */}}
{{- define "berth.preempts" -}}
{{- $file := regexReplaceAll `(?m)(^|\s)#.*` (default "" .Values.queueFile) "" }}
{{- if or .Values.preempt (regexMatch `(?i)preemption["']?\s*:` $file) }}yes{{ end }}
{{- end }}

{{/* As --flag=VALUE, so that no value can pass for a flag. */}}
{{- define "berth.args" -}}
{{- $flags := dict
  "bind-timeout" .Values.bindTimeout
  "free-nodes" (default "" .Values.freeNodes)
  "gang-timeout" .Values.gangTimeout
  "gpu-resource" .Values.gpuResource
  "hami-init-slots" (eq (toString .Values.hami.initSlots) "false" | ternary "false" "")
  "lease-duration" .Values.leaseDuration
  "listen" ":9464"
  "log-level" .Values.logLevel
  "min-run-time" .Values.minRunTime
  "move-budget" .Values.moveBudget
  "name" (include "berth.name" .)
  "namespace" .Release.Namespace
  "order" .Values.order
  "own-namespaces" (join "," .Values.ownNamespaces)
  "own-queues" (join "," .Values.ownQueues)
  "policy" .Values.policy
  "pool" .Values.pool.selector
  "queues" (empty .Values.queueFile | ternary "" "/etc/berth/queues.yaml")
  "scheduler-name" (join "," .Values.schedulerNames)
  "tiers" (join "," .Values.tiers) -}}
- serve
{{- range $flag, $value := $flags }}
{{- if not (or (kindIs "invalid" $value) (eq (toString $value) "")) }}
{{- /* The kubelet would expand $(NAME). */}}
- {{ printf "--%s=%v" $flag $value | replace "$" "$$" | quote }}
{{- end }}
{{- end }}
{{- if .Values.preempt }}
- --preempt
{{- end }}
{{- if .Values.defrag }}
- --defrag
{{- end }}
{{- if .Values.dryRun }}
- --dry-run
{{- end }}
{{- end }}
