{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (include "berth.labels" . | fromYaml).labels (dict "grafana_dashboard" "1") | toJson }}
data:
  berth.json: {{ .Files.Get "dashboard/berth.json" | toJson }}
{{- end }}
