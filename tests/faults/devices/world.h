/* One seed's world of devices: a model API server, Kubernetes' claim controller, drivers and kubelets, and the core,
 * which hears of them late. Every invariant is judged on what the server stores. */
#pragma once

#include "sched/core/view.h"
#include "support/devices.h"
#include "support/scene.h"

#define GPU "nvidia.com/gpu"
#define PLUGIN_NODE "n0"            /* Has a device plugin, and no slice. */
#define LAG_MAX_MS (15 * SECOND_MS) /* No event and no request is under way for longer. */

enum { NODES = 4, JOBS = 5, MEMBERS = 4, MEMORY = 4, COUNTER = 2 };

/* Each seed draws about half of these. */
enum fault {
    FAULT_RELIST,
    FAULT_LOST_REQUEST,
    FAULT_LATE_REQUEST, /* Applied after it has been sent again, or its sender has crashed. */
    FAULT_REFUSAL,
    FAULT_CRASH,
    FAULT_POD_LOST,
    FAULT_SLICE_CHANGED,
    FAULT_ATTACH_FAILED,
    FAULT_COUNT,
};

enum asking { BY_TEMPLATE, BY_SHARE, BY_SHARED_CLAIM, BY_EXTENDED_RESOURCE, ASKING_COUNT };

struct job {
    bool exists;
    uint32_t run, replicas, min_member, count;
    enum asking asking;
    bool is_picky; /* It takes only devices of kind a. */
    int32_t priority;
};

struct watch_event {
    const struct object *object; /* Retained. */
    bool is_deletion;
    int64_t made_ms;
};

struct request {
    struct effect effect; /* Its pod and claim are retained. Its start_mark is owned, and it has no gang. */
    const struct object *group;
    int64_t sent_ms;
    bool is_abandoned, is_applied;
    enum bind_outcome outcome;
};

struct tally_of_faults {
    uint64_t steps, bindings, allocations, releases, adoptions, evictions, late_clashes, faults[FAULT_COUNT];
};

struct world {
    uint32_t seed;
    GRand *random;
    bool verbose;
    struct tally_of_faults *tally;
    uint32_t faults; /* A bit for each that may strike now. */
    int64_t now_ms, wake_at_ms, core_began_ms;
    uint32_t last_uid, last_version;
    bool clashes; /* Some device is allocated twice. */

    GPtrArray *stored, *told; /* The specs, retained. */
    GQueue watches[OBJECT_KIND_COUNT];
    GPtrArray *requests;
    GHashTable *late_claims; /* The uids of those that a dead core has allocated. */
    struct job jobs[JOBS];
    struct policy policy;
    struct core *core;
};

#define STORED_FOR_EACH(type, item, world, object_kind)                                                                \
    ARRAY_FOR_EACH (const type, item, (world)->stored)                                                                 \
        if (item->meta.kind == (object_kind))

/* world.c */
void world_note(const struct world *world, const char *format, ...) G_GNUC_PRINTF(2, 3);
G_NORETURN void world_fail(const struct world *world, const char *format, ...) G_GNUC_PRINTF(2, 3);
int draw(struct world *world, int count); /* 0 to count - 1. */
bool strikes(struct world *world, enum fault fault, int percent);

/* server.c: the store, and what `muster run` does for the core. The last three tell whether they did anything. */
const void *server_find(const struct world *world, enum object_kind kind, const char *name);
void server_put(struct world *world, void *spec); /* Takes over the caller's reference. */
void server_remove(struct world *world, const void *spec);
void server_delete_pod(struct world *world, const struct pod_spec *pod);
void request_free(gpointer request);
void driver_start(struct world *world);
void driver_stop(struct world *world);
void driver_disturb(struct world *world);
bool driver_deliver(struct world *world, enum object_kind kind);
bool driver_advance_request(struct world *world, guint index);
bool driver_pass(struct world *world);

/* actors.c. The last three tell whether they did anything. */
void build_cluster(struct world *world);
void submit_job(struct world *world, int job);
void withdraw_job(struct world *world, int job);
void disturb_cluster(struct world *world);
bool job_controller_step(struct world *world, int job);
bool claim_controller_step(struct world *world);
bool kubelet_step(struct world *world);

/* invariants.c */
const struct resource_claim_spec *claim_of_pod(const struct world *world, const struct pod_spec *pod); /* Or NULL. */
bool is_reserved_for(const struct resource_claim_spec *claim, const struct pod_spec *pod);
void check_binding(struct world *world, const struct effect *binding); /* As the core sends it. */
void check_devices(struct world *world);
void check_at_rest(struct world *world);
