# These two are for people. Kubernetes adds their rules to its own view, edit and admin roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "muster.metadata" (list . "-podgroup-view" "access") | nindent 2 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, queues]
    verbs: [get, list, watch]
  - apiGroups: [muster.scheduler]
    resources: [reservations]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "muster.metadata" (list . "-podgroup-edit" "access") | nindent 2 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# For researchers: `muster status` and `explain` then show the queues' use and limits, and which nodes have failed.
# It shows no pod and no job of any namespace. Bind it with a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "muster.metadata" (list . "-status-view" "access") | nindent 2 }}
rules:
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
---
# Queues divide the whole cluster, so the right to edit them is not added to any other role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "muster.metadata" (list . "-queue-edit" "access") | nindent 2 }}
rules:
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues, queues/status]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# A Reservation can take every node and evict every gang, so the same goes for those.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "muster.metadata" (list . "-reservation-edit" "access") | nindent 2 }}
rules:
  - apiGroups: [muster.scheduler]
    resources: [reservations]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# For those who may run `muster usage`, which shows every team's use.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "muster.namespacedMetadata" (list . "-usage-view" "access") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    {{- include "muster.usageNames" . | nindent 4 }}
    verbs: [get]
