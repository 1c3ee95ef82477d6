{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "muster.namespacedMetadata" (list . "" "scheduler") | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
{{- end }}
