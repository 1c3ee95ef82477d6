{{- /*
A CRD that exists may be Volcano's, and deleting one deletes every group. So these are hooks, which no upgrade,
rollback or uninstall touches afterwards, and each is rendered only when the cluster is seen to lack it. Without a
cluster to ask, as in `helm template`, none is. Helm's own crds/ folder won't do: Helm 4 applies it over what exists.
*/}}
{{- if and .Values.crds.create (lookup "v1" "Namespace" "" "kube-system") }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- if not (lookup $crd.apiVersion $crd.kind "" $crd.metadata.name) }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/hook" "pre-install,pre-upgrade") }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
