# Made from deploy/chart by `make manifest`. It holds no CRDs: those are in deploy/crds.
apiVersion: v1
kind: Namespace
metadata:
  name: muster-system
  labels:
    app.kubernetes.io/component: access
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: muster-system
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: scheduler
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
      app.kubernetes.io/instance: muster
---
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: muster-system
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
---
# All that `muster run --dry-run` needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-read
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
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
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-schedule
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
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
    verbs: [create]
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
# For preemption, and for undoing a gang that could only half start.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-evict
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
---
# These two are for people. Kubernetes adds their rules to its own view, edit and admin roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-podgroup-view
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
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
  name: muster-podgroup-edit
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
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
  name: muster-status-view
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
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
  name: muster-queue-edit
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
rules:
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues, queues/status]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# A Reservation can take every node and evict every gang, so the same goes for those.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-reservation-edit
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
rules:
  - apiGroups: [muster.scheduler]
    resources: [reservations]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-read
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-read}
subjects:
  - {kind: ServiceAccount, name: muster, namespace: muster-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-schedule
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-schedule}
subjects:
  - {kind: ServiceAccount, name: muster, namespace: muster-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-evict
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-evict}
subjects:
  - {kind: ServiceAccount, name: muster, namespace: muster-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: muster-system
  name: muster-lease
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update]
---
# Past use is kept in ConfigMaps. A role cannot limit creation to their names.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: muster-system
  name: muster-usage
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames:
      - muster-usage
      - muster-usage-0
      - muster-usage-1
      - muster-usage-2
      - muster-usage-3
      - muster-usage-4
      - muster-usage-5
      - muster-usage-6
      - muster-usage-7
      - muster-usage-8
      - muster-usage-9
      - muster-usage-10
      - muster-usage-11
      - muster-usage-12
      - muster-usage-13
      - muster-usage-14
    verbs: [get, update]
---
# For those who may run `muster usage`, which shows every team's use.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: muster-system
  name: muster-usage-view
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames:
      - muster-usage
      - muster-usage-0
      - muster-usage-1
      - muster-usage-2
      - muster-usage-3
      - muster-usage-4
      - muster-usage-5
      - muster-usage-6
      - muster-usage-7
      - muster-usage-8
      - muster-usage-9
      - muster-usage-10
      - muster-usage-11
      - muster-usage-12
      - muster-usage-13
      - muster-usage-14
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: muster-system
  name: muster-lease
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: muster-lease}
subjects:
  - {kind: ServiceAccount, name: muster, namespace: muster-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: muster-system
  name: muster-usage
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: muster-usage}
subjects:
  - {kind: ServiceAccount, name: muster, namespace: muster-system}
---
apiVersion: v1
kind: Service
metadata:
  namespace: muster-system
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: scheduler
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: muster-system
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: scheduler
spec:
  # A shadow takes no lease, so a second one would only repeat the first.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
      app.kubernetes.io/instance: muster
  template:
    metadata:
      labels:
        app.kubernetes.io/name: muster
        app.kubernetes.io/instance: muster
    spec:
      serviceAccountName: muster
      priorityClassName: system-cluster-critical
      imagePullSecrets: []
      nodeSelector: {}
      tolerations: []
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: muster
              app.kubernetes.io/instance: muster
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: muster
          image: "muster:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --listen=:8080
            - --scheduler-name=muster
            - --leader-elect=true
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
# Outside kube-system, all requests of a service account share one priority level, where a burst of bindings
# could hold up the renewal of the lease.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: muster-lease
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: muster
    app.kubernetes.io/component: access
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 250
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: muster, namespace: muster-system}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [muster-system]
          verbs: [get, create, update]
