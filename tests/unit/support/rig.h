/* The core, with a small and obliging API server around it. Each helper that changes the cluster runs the core until it
 * has nothing left to do, unless the rig is paused, and the core is audited after every pass. Sizes are in GPUs. */
#pragma once

#include "sched/core/view.h"
#include "support/scene.h"
#include "support/test.h"

#define GPU "nvidia.com/gpu"
#define RIG_EPOCH_MS (1000 * HOUR_MS)

struct rig {
    struct policy policy; /* Takes effect with rig_restart or rig_tell_policy. */
    struct core *core;
    int64_t now_ms, wake_at_ms;
    GPtrArray *stored; /* The specs, in order of arrival. */
    uint32_t last_uid;
    bool paused;

    /* How the server behaves. */
    const char *troubled_pod; /* Its bindings get `outcome`. */
    enum bind_outcome outcome;
    bool silent_on_bindings, silent_on_rereads;
    bool victims_linger, evictions_fail;
    const char *undeletable_pod;
    const char *refused_claim, *unanswered_claim; /* Writes to its status fail, or are lost. */
    bool claims_linger;                           /* The claim controller does not run. */

    /* What the core has sent. */
    uint32_t effects[EFFECT_QUEUE_STATUS + 1];
    GString *evicted; /* The pods' names, each with a space after it. */
};

struct policy policy_with_preemption(void);

struct rig *rig_create(struct policy policy);
void rig_destroy(struct rig *rig);
typedef struct rig owned_rig;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_rig, rig_destroy)
#define RIG(name, policy) g_autoptr(owned_rig) name = rig_create(policy)

void rig_run(struct rig *rig); /* Ends a pause. */
void rig_wait(struct rig *rig, int64_t duration_ms);
void rig_restart(struct rig *rig); /* A new core lists what is stored. */
void rig_tell(struct rig *rig, enum event_kind kind, const void *spec);
void rig_tell_policy(struct rig *rig);

void rig_put(struct rig *rig, void *spec); /* And releases it. */
void rig_delete(struct rig *rig, enum object_kind kind, const char *name);
const void *rig_find(const struct rig *rig, enum object_kind kind, const char *name); /* NULL if it is not stored. */
void *rig_edit(const struct rig *rig, enum object_kind kind, const char *name);       /* A copy, for rig_put. */

void rig_free_claims(struct rig *rig); /* As the claim controller does, for pods that have gone or ended. */

void rig_nodes(struct rig *rig, int count, int64_t gpus); /* n0, n1 and so on. */
void rig_node(struct rig *rig, const char *name, int64_t gpus, const char *label_text);
amounts rig_gpus(struct arena *arena, int64_t gpus); /* None for 0. */

struct job {
    const char *name; /* Its pods are NAME-0, NAME-1 and so on. */
    uint32_t pods, first;
    uint32_t min; /* All its pods, if 0. */
    int64_t gpus; /* For each pod; 1 if 0. */
    int64_t min_gpus, runtime_ms;
    int32_t priority;
    const char *queue, *task, *node, *selector;
    const char *controller;  /* Its name, if NULL. */
    uint32_t devices;        /* In place of GPUs, each pod has a claim of its own name for so many, */
    const char *device_kind; /* of this kind; */
    const char *claim;       /* or all name this one. */
    bool lone, bare, never_victim, never_preempts;
};

struct group_spec *job_group(const struct job *job);
struct pod_spec *job_pod(const struct job *job, uint32_t index);
void rig_add_pods(struct rig *rig, struct job job);
void rig_submit(struct rig *rig, struct job job); /* Its group and its pods. A second passes. */
#define SUBMIT(rig, ...) rig_submit(rig, (struct job){__VA_ARGS__})
#define ADD_PODS(rig, ...) rig_add_pods(rig, (struct job){__VA_ARGS__})
void rig_end(struct rig *rig, const char *job); /* Deletes its pods and its group. */
void rig_set_phase(struct rig *rig, const char *pod, enum pod_phase phase);

struct queue_terms {
    const char *name, *parent;
    int32_t weight, priority;
    int64_t capability, guarantee, deserved;
    bool closed, not_reclaimable;
};
void rig_queue(struct rig *rig, struct queue_terms terms);
#define QUEUE(rig, ...) rig_queue(rig, (struct queue_terms){__VA_ARGS__})

uint32_t rig_bound(const struct rig *rig, const char *job); /* Its pods that have a node and are not terminating. */
const char *rig_node_of(const struct rig *rig, const char *pod);
const struct group_status *rig_status(const struct rig *rig, const char *job);
uint32_t rig_holds(const struct rig *rig);

#define assert_bound(rig, job, count) assert_int_equal(rig_bound(rig, job), count)
#define assert_phase(rig, job, wanted) assert_string_equal(group_phase_name(rig_status(rig, job)->phase), wanted)
#define assert_waits(rig, job, wanted, words)                                                                          \
    do {                                                                                                               \
        assert_contains(rig_status(rig, job)->reason.message, words);                                                  \
        assert_string_equal(cause_name(rig_status(rig, job)->reason.cause), cause_name(wanted));                       \
    } while (0)
#define assert_evicted(rig, names) assert_string_equal((rig)->evicted->str, names)
