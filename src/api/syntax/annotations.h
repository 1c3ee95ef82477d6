/* The annotations that Muster reads. ignored.c and snapshot.c list them too, so a new one goes in both. */
#pragma once

/* Volcano's. */
#define GROUP_NAME_ANNOTATION "scheduling.k8s.io/group-name"
#define MIN_MEMBER_ANNOTATION "scheduling.volcano.sh/group-min-member"
#define MIN_RESOURCES_ANNOTATION "scheduling.volcano.sh/group-min-resources"
#define QUEUE_ANNOTATION "scheduling.volcano.sh/queue-name"
#define GROUP_ALIAS_ANNOTATION "scheduling.volcano.sh/pod-group"
#define TASK_ANNOTATION "volcano.sh/task-spec"
#define TASK_PRIORITY_ANNOTATION "volcano.sh/task-priority"
#define PREEMPTABLE_ANNOTATION "volcano.sh/preemptable"
#define TIER_MODE_ANNOTATION "volcano.sh/network-topology-mode"
#define HIGHEST_TIER_ANNOTATION "volcano.sh/network-topology-highest-tier"
#define POOL_LIMITS_ANNOTATION "volcano.sh/nodegroup-resource-limits"
#define HIERARCHY_ANNOTATION "volcano.sh/hierarchy" /* These two only to warn of them. */
#define HIERARCHY_WEIGHTS_ANNOTATION "volcano.sh/hierarchy-weights"

/* Our own. */
#define NAMESPACES_ANNOTATION "muster.scheduler/namespaces"
#define MAX_RUNNING_ANNOTATION "muster.scheduler/max-running"
#define DEFAULT_RUNTIME_ANNOTATION "muster.scheduler/default-runtime"
#define MAX_RUNTIME_ANNOTATION "muster.scheduler/max-runtime"
#define REQUIRED_TOPOLOGY_ANNOTATION "muster.scheduler/required-topology"
#define PREFERRED_TOPOLOGY_ANNOTATION "muster.scheduler/preferred-topology"
#define RELEASE_SURVIVORS_ANNOTATION "muster.scheduler/release-survivors"
#define START_ANNOTATION "muster.scheduler/start"
#define SCALE_UP_ANNOTATION "muster.scheduler/scale-up"
#define ADOPTED_ANNOTATION "muster.scheduler/adopted"
#define CREDIT_ANNOTATION "muster.scheduler/credit"

/* Kubernetes'. */
#define COMPLETION_INDEX_ANNOTATION "batch.kubernetes.io/job-completion-index"
#define CONSUME_REQUEST_ANNOTATION "autoscaling.x-k8s.io/consume-provisioning-request"
#define PROVISIONING_CLASS_ANNOTATION "autoscaling.x-k8s.io/provisioning-class-name"
#define MIRROR_POD_ANNOTATION "kubernetes.io/config.mirror"
#define BIND_COMPLETED_ANNOTATION "pv.kubernetes.io/bind-completed"
#define SELECTED_NODE_ANNOTATION "volume.kubernetes.io/selected-node"
#define STORAGE_CLASS_ANNOTATION "volume.beta.kubernetes.io/storage-class"
#define EXTENDED_CLAIM_ANNOTATION "resource.kubernetes.io/extended-resource-claim" /* Only written. */
#define CLAIM_FINALIZER "resource.kubernetes.io/delete-protection"

/* KAI's, for a share of a GPU. Only to refuse them. */
#define GPU_FRACTION_ANNOTATIONS "gpu-fraction", "gpu-memory", "gpu-fraction-num-devices"
