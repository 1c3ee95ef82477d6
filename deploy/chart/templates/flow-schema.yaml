{{- if and .Values.flowSchema.create (not .Values.dryRun) }}
# Outside kube-system, all requests of a service account share one priority level, where a burst of bindings
# could hold up the renewal of the lease.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  {{- include "muster.metadata" (list . "-lease" "access") | nindent 2 }}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 250
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [{{ .Release.Namespace }}]
          verbs: [get, create, update]
{{- end }}
