{{- define "muster.selector" -}}
app.kubernetes.io/name: muster
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{/* The metadata of a cluster-wide object. Takes the root context, a suffix for the name, and a component. */}}
{{- define "muster.metadata" -}}
{{- $root := index . 0 -}}
name: {{ $root.Release.Name }}{{ index . 1 }}
labels:
  {{- include "muster.selector" $root | nindent 2 }}
  app.kubernetes.io/component: {{ index . 2 }}
{{- end }}

{{/* The same for an object in the release's namespace. */}}
{{- define "muster.namespacedMetadata" -}}
namespace: {{ (index . 0).Release.Namespace }}
{{ include "muster.metadata" . }}
{{- end }}

{{- define "muster.subjects" -}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
{{- end }}

{{/* Gives the service account a ClusterRole. Takes the root context and the suffix of the role's name. */}}
{{- define "muster.clusterRoleBinding" -}}
{{- $root := index . 0 -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "muster.metadata" (append . "access") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $root.Release.Name }}{{ index . 1 }}}
{{ include "muster.subjects" $root }}
{{- end }}

{{/* The ConfigMaps that hold past use: the present one, and one for each month. They are named after the lease. */}}
{{- define "muster.usageNames" -}}
{{- $flag := regexFind "--leader-elect-resource-name[= ][^ ]+" (join " " .Values.extraArgs) -}}
{{- $lease := regexReplaceAll "^[^= ]+[= ]" $flag "" | default "muster" -}}
resourceNames:
  - {{ $lease }}-usage
  {{- range until 15 }}
  - {{ $lease }}-usage-{{ . }}
  {{- end }}
{{- end }}
