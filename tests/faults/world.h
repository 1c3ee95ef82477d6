/* One seed's world: a model API server, the people and programs that write to it, and the core, which hears of it late.
 *
 * Every name has a slot. `stored` is the truth; `told` is what the core has last been sent. Whatever the core could
 * know is judged against `told` and `promises`, and whatever must hold regardless is judged against `stored`. */
#pragma once

#include "model/catalog.h"
#include "sched/core/view.h"

#define GPU "nvidia.com/gpu"
#define CPU "cpu"
#define PRODUCT "nvidia.com/gpu.product" /* A pool label. Pool 0 has none, and the others have their number. */
#define RACK "rack"
#define HOST "kubernetes.io/hostname"
#define NAMESPACE "ml"
#define LAG_MAX_MS (15 * SECOND_MS) /* No event and no request is under way for longer. */
#define UNLIMITED INT32_MAX

enum { NODES = 6, POOLS = 3, RACKS = 2, QUEUES = 3, JOBS = 8, MEMBERS = 6, SUBGROUP_SIZE = 2, STRANGERS = 3 };
enum {
    FIRST_NODE = 0,
    FIRST_QUEUE = FIRST_NODE + NODES,
    BUDGET = FIRST_QUEUE + QUEUES, /* The one PodDisruptionBudget. */
    RESERVATION,                   /* And the one of these. */
    FIRST_GROUP,
    FIRST_POD = FIRST_GROUP + JOBS,
    FIRST_STRANGER = FIRST_POD + JOBS * MEMBERS, /* Pods of another scheduler. */
    SLOTS = FIRST_STRANGER + STRANGERS,
    NO_SLOT = -1,
};
enum { WATCHES = OBJECT_RESERVATION + 1 }; /* One for each kind, of which six are used. */

#define FOR_EACH_MEMBER(slot, job)                                                                                     \
    for (int slot = FIRST_POD + (job)*MEMBERS; slot < FIRST_POD + ((job) + 1) * MEMBERS; slot++)

typedef unsigned member_set; /* A bit for each member of one job. */

enum { GPUS, CPUS, RESOURCES };
struct load {
    int64_t of[RESOURCES];
};

#define LOAD "%d/%d" /* GPUs and CPUs. */
#define LOAD_PARTS(load) (int)(load).of[GPUS], (int)(load).of[CPUS]

/* Each seed uses about half of these, since the core has shorter paths for clusters without them. */
enum feature {
    FEATURE_CPUS,
    FEATURE_PORTS,
    FEATURE_ANTI_AFFINITY,
    FEATURE_TASKS,
    FEATURE_SUBGROUPS,
    FEATURE_BUDGET,
    FEATURE_POOLS,
    FEATURE_QUEUE_RULES
};

/* Each seed draws about half of these, so that no fault always hides behind another. */
enum fault {
    FAULT_REPEATED_EVENT,
    FAULT_RELIST,
    FAULT_LOST_REQUEST,
    FAULT_LOST_REPLY,
    FAULT_LATE_REQUEST, /* Applied after the caller has given up on it, or has crashed. */
    FAULT_REFUSAL,
    FAULT_CRASH,
    FAULT_RECORD_LOST, /* Of past use, between a crash and the next start. */
    FAULT_NODE_LOST,
    FAULT_NODE_CORDONED,
    FAULT_NODE_RELABELLED,
    FAULT_REJECTION, /* By the kubelet. */
    FAULT_POD_LOST,
    FAULT_HANGING_POD,
    FAULT_NAME_REUSED,
    FAULT_RESIZE,
    FAULT_QUEUE_EDIT,
    FAULT_RESERVATION,
    FAULT_POLICY_EDIT,
    FAULT_SECOND_SCHEDULER,
};
enum { FAULT_COUNT = FAULT_SECOND_SCHEDULER + 1 };

/* What a user asked for. Its controller makes pods from it. */
struct job {
    bool exists, finishing;
    bool lone, has_controller, has_group_yet, never_victim, in_one_rack, releases_survivors;
    bool has_min_resources, awaits_admission; /* The latter makes no pods while its group is Pending. */
    uint32_t run;                             /* Names its controller, which is a new one for each submission. */
    uint32_t replicas, min_member;
    uint32_t made; /* A bit for each member that has been made once. */
    struct load leader, worker;
    bool has_port, has_tasks, has_subgroups, is_guarded;
    enum { REPELS_NONE, REPELS_OWN_ON_HOST, REPELS_GUARDED_ON_HOST, REPELS_GUARDED_IN_RACK } repels;
    uint32_t overruns; /* How many of its pods were evicted for one. */
    int64_t max_runtime_ms;
    int32_t priority;
    int pool;  /* That its pods select, or 0. */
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
    int64_t sent_ms, planned_ms;
    uint32_t core_number;
    bool is_for_overrun;
    bool is_applied, is_abandoned; /* Abandoned: nobody waits for its answer. */
    enum bind_outcome outcome;
};

/* A binding that the core has sent and must assume may hold, for the pod that it was last told of in this slot. */
struct promise {
    bool is_made;
    bool is_refused; /* The last request was, and no earlier one can still be applied. */
    bool is_confirmed;
    int node;
    int64_t made_ms;
    int64_t doubted_ms; /* When an answer was last unknown, or 0. */
};

/* Every case in which a check lets something pass. README.md says why each is needed. */
enum excuse {
    EXCUSE_NONE,
    EXCUSE_GROUP_CHANGED,
    EXCUSE_LOST_ONCE_BOUND,
    EXCUSE_LOST_IN_DOUBT,
    EXCUSE_LATE_REJECTION,
    EXCUSE_RESTART_AFTER_LOSS,
    EXCUSE_RESTART_ONCE_BOUND,
    EXCUSE_SURVIVORS_OF_RESTART,
    EXCUSE_UNDO_UNDER_OLD_QUORUM,
    EXCUSE_UNDO_AS_NODE_RETURNS,
    EXCUSE_RACE,
    EXCUSE_NODE_GONE,
    EXCUSE_REST_OF_VICTIM,
};
enum { EXCUSE_COUNT = EXCUSE_REST_OF_VICTIM + 1 };

/* What has befallen a job since its latest start. */
struct start_record {
    int64_t begun_ms, newest_ms; /* The latter is when its newest pod was made. Both are whole seconds. */
    int64_t whole_ms;            /* When Muster learnt that the quorum was bound, or 0. */
    member_set lost_in_doubt, sent_since_loss;
    bool is_whole, group_changed, mark_is_void, awaits_successor, outlived_core, refused_eviction;
    enum excuse left_because; /* Why Muster need not undo it any more. */
};

/* How a stored pod came to its node. */
struct arrival {
    int64_t at_ms;
    uint32_t core_number; /* Of the core that has counted it there all along, or 0. */
};

/* Requests times milliseconds, by queue and pool. The default queue is the last. */
struct ledger {
    struct load of[QUEUES + 1][POOLS];
    int64_t through_ms;
};

/* What happened, over all seeds. A run in which one of these never happens has not tested it. */
struct tally {
    uint64_t steps, bindings, evictions[EVICTION_KIND_COUNT], passes_with_holds, jobs_finished, rebuilds;
    uint64_t bindings_beside_holds, bindings_beside_scale_ups, backfills, evictions_under_budget, waits_judged, records;
    uint64_t reclaims_among_pools, preemptions_for_extras, eased_holds;
    uint64_t faults[FAULT_COUNT], excuses[EXCUSE_COUNT];
};

enum { RUNS = 1024 };

struct world {
    uint32_t seed;
    GRand *random;
    bool verbose;
    struct tally *tally;
    uint32_t faults; /* A bit for each that may strike now. */
    uint32_t features;
    int64_t now_ms;
    uint64_t history; /* A digest of all effects. */

    const struct object *stored[SLOTS];
    uint32_t uids;
    GQueue watches[WATCHES]; /* struct watch_event */
    GPtrArray *requests;
    struct job jobs[JOBS];
    struct start_record starts[JOBS];
    int64_t ran_whole_ms[SLOTS]; /* When the stored pod first ran as part of a quorum, or 0. */
    struct arrival arrivals[SLOTS];

    struct policy policy;
    struct core *core;
    uint32_t core_number;
    int64_t wake_at_ms;
    bool core_stepped; /* Since the invariants were last checked. */
    const struct object *told[SLOTS];
    struct promise promises[SLOTS];
    int64_t evicted_ms[SLOTS];   /* When the core asked for it, or 0. */
    uint64_t evicted_for[SLOTS]; /* The serial of its preemptor's hold, or 0. */
    int told_pools[NODES];
    int told_queues[JOBS];               /* The slot of the queue that its group last named, or 0. */
    uint64_t reclaiming_holds[2 * JOBS]; /* The serial of each gang's last hold on room that it has reclaimed. */
    bool was_reclaimed[JOBS];            /* Whole, since its group was made. */
    bool has_news;                       /* `told` or `promises` has changed since the cluster was last rebuilt. */

    struct ledger ledger, stored_ledger;
    struct usage_record *stored_usage; /* Or NULL. */

    uint32_t last_run;
    uint8_t succeeded[RUNS]; /* The members that were not being deleted, by job.run. */
};

/* world.c */
uint64_t world_run(uint32_t seed, bool verbose, struct tally *tally); /* Returns the history. */
void world_note(const struct world *world, const char *format, ...) G_GNUC_PRINTF(2, 3);
G_NORETURN void world_fail(const struct world *world, const char *format, ...) G_GNUC_PRINTF(2, 3);
int draw(struct world *world, int count); /* 0 to count - 1. */
int draw_watch(struct world *world);
bool chance(struct world *world, int percent);
bool uses(struct world *world, enum feature feature, int percent);
bool strikes(struct world *world, enum fault fault, int percent);   /* If the fault is on; then it is counted. */
bool excuse(struct world *world, enum excuse excuse, bool applies); /* Returns `applies`, and counts it. */
void world_calm(struct world *world, int64_t duration_ms);          /* Lets that time pass, with everyone prompt. */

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
member_set member_bit(int pod_slot);
uint32_t member_count(member_set members);
bool group_is_quorum(const struct group_spec *group, member_set members);
void add_label(struct arena *arena, labels *list, const char *key, const char *value);
struct selector select_label(struct arena *arena, const char *key, const char *value);
amounts load_amounts(struct arena *arena, struct load load); /* Without zeros. */
int resource_named(symbol name);
int pool_named(symbol name);
int pool_of(const struct node_spec *node); /* 0 for NULL. */
struct load load_of(amounts list);
struct load pod_load(const struct pod_spec *pod);
void load_add(struct load *sum, struct load load, int64_t times);
struct load load_max(struct load a, struct load b);
struct load load_min(struct load a, struct load b);
bool load_fits(struct load load, struct load room); /* In each resource that it asks for. */
bool is_guarded(const struct pod_spec *pod);        /* The budget selects it. */
uint32_t run_of(const struct pod_spec *pod);
bool spec_has_finished(const struct pod_spec *pod);

/* server.c */
void server_put(struct world *world, void *spec); /* Takes over the caller's reference. */
void server_remove(struct world *world, int slot);
void server_delete_pod(struct world *world, int slot); /* Gracefully, if it is on a node. */
void server_apply(struct world *world, struct request *request);
struct load server_free(const struct world *world, int node, bool counts_unadmitted);
void watch_event_free(gpointer event);
void request_free(gpointer request);

/* admin.c */
void admin_build_cluster(struct world *world);
void admin_disturb_node(struct world *world, int slot);
void admin_disturb_queue(struct world *world, int queue);
void admin_disturb_reservation(struct world *world);

/* people.c: users, controllers, kubelets and the other scheduler. The last three tell whether they did anything. */
void people_submit(struct world *world, int job);
void people_finish(struct world *world, int job); /* If its quorum runs. */
void people_withdraw(struct world *world, int job);
void people_disturb(struct world *world);
bool controller_step(struct world *world, int job);
bool budget_step(struct world *world);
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
int told_queue(const struct world *world, int job); /* Its number, as in scene.h. */
void check_state(struct world *world);
void check_cluster(struct world *world); /* Against one rebuilt from scratch. Slow, so only before a pass. */

/* starts.c */
void starts_begin(struct world *world, int job);
void starts_note_write(struct world *world, int slot, const struct object *next); /* Just before; NULL to remove. */
void starts_note_loss(struct world *world, int slot);  /* Just before Muster learns that the pod is gone. */
void starts_follow(struct world *world, bool is_pass); /* Once it has learnt anything, and before each pass. */
void check_no_half_gang(struct world *world);

/* usage.c */
void ledger_advance(struct world *world); /* Before the core hears of anything. */
void ledger_restore(struct world *world); /* As the core takes up the stored record. */
void ledger_save(struct world *world);    /* Stores the core's record, which must agree with the ledger. */
void ledger_save_if_due(struct world *world);

/* liveness.c */
void check_liveness(struct world *world);
