apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "muster.namespacedMetadata" (list . "" "scheduler") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "muster.selector" . | nindent 6 }}
