/* One seed's world: a model API server, the people and programs that write to it, and the core, which hears of it late.
 *
 * Every name has a slot. `stored` is the truth; `told` is what the core has last been sent. Whatever the core could
 * know is judged against `told` and `promises`, and whatever must hold regardless is judged against `stored`. */
#pragma once

#include "sched/core/view.h"

#define GPU "nvidia.com/gpu"
#define RACK "rack"
#define NAMESPACE "ml"
#define LAG_MAX_MS (15 * SECOND_MS) /* No event and no request is under way for longer. */

enum { NODES = 6, QUEUES = 3, JOBS = 8, MEMBERS = 6, STRANGERS = 3 };
enum {
    FIRST_NODE = 0,
    FIRST_QUEUE = FIRST_NODE + NODES,
    FIRST_GROUP = FIRST_QUEUE + QUEUES,
    FIRST_POD = FIRST_GROUP + JOBS,
    FIRST_STRANGER = FIRST_POD + JOBS * MEMBERS, /* Pods of another scheduler. */
    SLOTS = FIRST_STRANGER + STRANGERS,
    NO_SLOT = -1,
};
enum { WATCHES = OBJECT_QUEUE + 1 }; /* One each for nodes, pods, groups and queues. */

#define FOR_EACH_MEMBER(slot, job)                                                                                     \
    for (int slot = FIRST_POD + (job)*MEMBERS; slot < FIRST_POD + ((job) + 1) * MEMBERS; slot++)

/* Each seed draws about half of these, so that no fault always hides behind another. */
enum fault {
    FAULT_REPEATED_EVENT,
    FAULT_RELIST,
    FAULT_LOST_REQUEST,
    FAULT_LOST_REPLY,
    FAULT_LATE_REQUEST, /* Applied after the caller has given up on it, or has crashed. */
    FAULT_REFUSAL,
    FAULT_CRASH,
    FAULT_NODE_LOST,
    FAULT_NODE_CORDONED,
    FAULT_REJECTION, /* By the kubelet. */
    FAULT_POD_LOST,
    FAULT_HANGING_POD,
    FAULT_NAME_REUSED,
    FAULT_RESIZE,
    FAULT_QUEUE_EDIT,
    FAULT_POLICY_EDIT,
    FAULT_SECOND_SCHEDULER,
};
enum { FAULT_COUNT = FAULT_SECOND_SCHEDULER + 1 };

/* What a user asked for. Its controller makes pods from it. */
struct job {
    bool exists, finishing, resized;
    bool lone, has_controller, has_group_yet, never_victim, in_one_rack, releases_survivors;
    bool has_min_resources, awaits_admission; /* The latter makes no pods while its group is Pending. */
    uint32_t run;                             /* Names its controller, which is a new one for each submission. */
    uint32_t replicas, min_member;
    uint32_t made; /* A bit for each member that has been made once. */
    int64_t leader_gpus, worker_gpus;
    int64_t max_runtime_ms;
    int32_t priority;
    int queue; /* A slot, or NO_SLOT for the default queue. */
};

struct watch_event {
    int slot;
    const struct object *object; /* Retained. */
    bool is_deletion;
    int64_t made_ms;
};

struct request {
    enum effect_kind kind;
    int slot;
    const struct object *object; /* Retained: the pod or group as the core knew it. */
    int node;
    char *annotation; /* The start mark of a binding, or a group's credit. */
    enum group_phase phase;
    int64_t sent_ms;
    bool is_applied, is_abandoned; /* Abandoned: nobody waits for its answer. */
    enum bind_outcome outcome;
};

/* A binding that the core has sent and must assume may hold, for the pod that it was last told of in this slot. */
struct promise {
    bool is_made;
    bool is_refused; /* The last request was, and no earlier one can still be applied. */
    int node;
    int64_t doubted_ms; /* When an answer was last unknown, or 0. */
};

/* What has befallen a job since its latest start. After some of it, nobody can know that it never had its quorum. */
struct mishaps {
    bool stale_group;    /* The start was planned for a group that had been replaced or resized. */
    bool lost_bound_pod; /* Which may have been the last that the quorum needed. */
    bool lost_any_pod, refused_eviction;
    bool gap; /* A crash, a relist or an unknown answer. */
};

/* What happened, over all seeds. A run in which one of these never happens has not tested it. */
struct tally {
    uint64_t steps, bindings, evictions[EVICTION_KIND_COUNT], passes_with_holds, jobs_finished, rebuilds;
    uint64_t faults[FAULT_COUNT];
};

enum { RUNS = 1024 };

struct world {
    uint32_t seed;
    GRand *random;
    bool verbose;
    struct tally *tally;
    uint32_t faults; /* A bit for each that may strike now. */
    int64_t now_ms;
    uint64_t history; /* A digest of all effects. */

    const struct object *stored[SLOTS];
    uint32_t uids;
    GQueue watches[WATCHES]; /* struct watch_event */
    GPtrArray *requests;
    struct job jobs[JOBS];
    struct mishaps mishaps[JOBS];
    bool ran_whole[SLOTS]; /* The stored pod has run as part of a quorum. */
    bool raced;            /* Something that the core could not know of may have taken a node's room. */

    struct policy policy;
    struct core *core;
    int64_t wake_at_ms;
    bool core_stepped; /* Since the invariants were last checked. */
    const struct object *told[SLOTS];
    struct promise promises[SLOTS];
    bool evicting[SLOTS];
    struct cluster *rebuilt; /* From `told` and `promises`; NULL once either has changed. */

    uint32_t last_run;
    uint8_t successes[RUNS]; /* Of pods that were not being deleted, by job.run. */
};

/* world.c */
uint64_t world_run(uint32_t seed, bool verbose, struct tally *tally); /* Returns the history. */
void world_note(const struct world *world, const char *format, ...) G_GNUC_PRINTF(2, 3);
G_NORETURN void world_fail(const struct world *world, const char *format, ...) G_GNUC_PRINTF(2, 3);
int draw(struct world *world, int count); /* 0 to count - 1. */
bool chance(struct world *world, int percent);
bool strikes(struct world *world, enum fault fault, int percent); /* If the fault is on; then it is counted. */
void world_calm(struct world *world, int64_t duration_ms);        /* Lets that time pass, with everyone prompt. */

/* objects.c */
int slot_of(const struct object *object);
int slot_of_node(symbol name);
bool is_member(int slot); /* A pod of one of the jobs. */
int job_of(int pod_slot);
const char *slot_name(int slot);
void *object_make(struct world *world, int slot); /* A zeroed spec with a new uid. */
void *object_edit(const struct object *old);      /* A copy to change, and then to store. */
void object_assign(const struct object **place, const struct object *object);
bool object_is_same(const struct object *a, const struct object *b); /* Both exist, with one uid. */
amounts gpu_amounts(struct arena *arena, int64_t gpus);
int64_t gpus_in(amounts list);
uint32_t run_of(const struct pod_spec *pod);
bool spec_has_finished(const struct pod_spec *pod);
symbol node_rack(const struct node_spec *node);

/* server.c */
void server_put(struct world *world, void *spec); /* Takes over the caller's reference. */
void server_remove(struct world *world, int slot);
void server_delete_pod(struct world *world, int slot); /* Gracefully, if it is on a node. */
enum bind_outcome server_bind(struct world *world, const struct object *pod, int node, const char *start_mark);
void server_apply(struct world *world, struct request *request);
int64_t server_free_gpus(const struct world *world, int node, bool counts_unadmitted);
void watch_event_free(gpointer event);
void request_free(gpointer request);

/* people.c: users, controllers, kubelets and the other scheduler. The last two tell whether they did anything. */
void people_build_cluster(struct world *world);
void people_submit(struct world *world, int job);
void people_finish(struct world *world, int job); /* If its quorum runs. */
void people_withdraw(struct world *world, int job);
void people_disturb(struct world *world);
bool controller_step(struct world *world, int job);
bool kubelet_step(struct world *world, int slot);

/* driver.c: does for the core what `muster run` does. */
void driver_draw_policy(struct world *world);
void driver_start(struct world *world);
void driver_stop(struct world *world);
void driver_relist(struct world *world, int watch);
void driver_disturb(struct world *world);
bool driver_deliver(struct world *world, int watch);
void driver_advance_request(struct world *world, guint index);
bool driver_pass(struct world *world); /* If one is due. */

/* invariants.c */
int told_node(const struct world *world, int slot); /* Where the core must count the pod, or NO_SLOT. */
void check_effects(struct world *world, const struct effects *effects); /* Also records promises and evictions. */
void check_state(struct world *world);

/* liveness.c */
void check_liveness(struct world *world);
