apiVersion: v1
kind: Service
metadata: {{- include "berth.metadata" . | nindent 2 }}
spec:
  # Each replica has its own metrics, and they matter most while it is not ready.
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "berth.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
