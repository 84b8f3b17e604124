{{- if .Values.queueFile -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "berth.name" . }}.queues
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "berth.labels" . | nindent 4 }}
data:
  queues.yaml: {{ quote .Values.queueFile }}
{{- end }}
