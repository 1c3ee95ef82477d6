apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "muster.namespacedMetadata" (list . "" "access") | nindent 2 }}
---
# All that `muster run --dry-run` needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "muster.metadata" (list . "-read" "access") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes, namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [workloads]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io, scheduling.k8s.io]
    resources: [podgroups]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [list, watch]
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [list, watch]
  - apiGroups: [muster.scheduler]
    resources: [reservations]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaims, devicetaintrules]
    verbs: [list, watch]
  # Only for `muster plan --live` and `muster snapshot`.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [list]
  # A pod's owner may carry the annotations of its group.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
  - apiGroups: [apps]
    resources: [statefulsets, replicasets]
    verbs: [get]
  # Which phases the installed CRD accepts.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [podgroups.scheduling.volcano.sh]
    verbs: [get]
---
{{ include "muster.clusterRoleBinding" (list . "-read") }}
{{- if not .Values.dryRun }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "muster.metadata" (list . "-schedule" "access") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  # A pod itself is patched only to add the name of the group that was made for it.
  - apiGroups: [""]
    resources: [pods, pods/status, persistentvolumes, persistentvolumeclaims]
    verbs: [patch]
  # To set blockOwnerDeletion on the groups that loose pods own.
  - apiGroups: [""]
    resources: [pods/finalizers]
    verbs: [update]
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io, scheduling.k8s.io]
    resources: [podgroups, podgroups/status]
    verbs: [patch]
  # To note on a Workload which of its pods have succeeded.
  - apiGroups: [scheduling.k8s.io]
    resources: [workloads]
    verbs: [patch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [create{{ if .Values.rbac.ownerReferencesEnforced }}, delete{{ end }}]
  # Only `default`, which Volcano's webhooks need. A role cannot limit creation to one name.
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [create]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues/status]
    verbs: [patch]
  - apiGroups: [muster.scheduler]
    resources: [reservations/status]
    verbs: [patch]
  # A claim is created only for a pod's extended resources.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create, patch]
  # From Kubernetes 1.36 on, a write to a claim's allocation or reservations needs both.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status, resourceclaims/binding]
    verbs: [patch]
  # Only with a provisioningClassName, and only its own.
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [list, watch, create, delete]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [create, deletecollection]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
{{ include "muster.clusterRoleBinding" (list . "-schedule") }}
{{- if .Values.rbac.eviction }}
---
# For preemption, and for undoing a gang that could only half start.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "muster.metadata" (list . "-evict" "access") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
---
{{ include "muster.clusterRoleBinding" (list . "-evict") }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "muster.namespacedMetadata" (list . "-lease" "access") | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "muster.namespacedMetadata" (list . "-lease" "access") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-lease}
{{ include "muster.subjects" . }}
---
# Past use is kept in ConfigMaps. A role cannot limit creation to their names.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "muster.namespacedMetadata" (list . "-usage" "access") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    {{- include "muster.usageNames" . | nindent 4 }}
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "muster.namespacedMetadata" (list . "-usage" "access") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-usage}
{{ include "muster.subjects" . }}
{{- end }}
