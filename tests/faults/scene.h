/* The manual's rules, written a second time. Nothing here calls the core or its model. */
#pragma once

#include "world.h"

/* A job's group has the job's number. Its pod without a group is a gang of its own. */
enum { GANGS = 2 * JOBS, NO_GANG = -1 };
/* Queues are numbered from 0, and these two follow. */
enum { DEFAULT_QUEUE = QUEUES, ROOT_QUEUE };
/* So are pools, and these two stand for several. A node that is cordoned or gone is only ANYWHERE. */
enum { ANYWHERE = POOLS, USABLE };

#define FOR_EACH_RESOURCE(resource) for (int resource = 0; resource < RESOURCES; resource++)
#define FOR_EACH_POD(slot) for (int slot = FIRST_POD; slot < SLOTS; slot++)

/* The cluster as someone sees it, or might. It borrows the objects, and may be copied and changed. */
struct scene {
    const struct object *of[SLOTS];
    int node[SLOTS]; /* Where the pod takes room, or NO_SLOT. */
    bool is_leaving[SLOTS];
    int64_t ends_ms[SLOTS]; /* By its declared run time or its grace period, or NEVER. */
    int pool[NODES];        /* A node that has gone is still in its last. */
    int queue[GANGS];
    member_set succeeded[GANGS];
    int64_t now_ms;
};

/* What a gang may add in each pool, and anywhere. */
struct allowance {
    struct load in[ANYWHERE + 1];
};

/* scene.c */
struct scene scene_told(const struct world *world);
struct scene scene_stored(const struct world *world);
/* Takes out the pods that leave, or end by then; but not those so long overdue that nobody expects it any more. */
void scene_advance(struct scene *scene, const struct world *world, int64_t until_ms);

int gang_of(const struct scene *scene, int slot); /* NO_GANG for another scheduler's pod, or none. */
int gang_named(const struct gang *gang);
int gang_slot(int gang, int member);
const struct group_spec *gang_group(const struct scene *scene, int gang); /* Or NULL. */
member_set gang_standing(const struct scene *scene, int gang);
member_set gang_waiting(const struct scene *scene, int gang);
int32_t gang_priority(const struct scene *scene, int gang);
int64_t gang_declared_ms(const struct scene *scene, int gang); /* Or NEVER. */
struct load gang_load(const struct scene *scene, int gang, member_set members);
struct load gang_unused_minimum(const struct scene *scene, int gang);
struct load gang_most_wanted(const struct scene *scene, int gang); /* Beyond what it has. */
bool gang_is_quorum(const struct scene *scene, int gang, member_set members);
int gang_judged_in(const struct scene *scene, int gang, member_set members); /* GPUS if they ask for any. */
bool gang_is_short(const struct scene *scene, int gang);                     /* It has members standing, but too few. */

member_set subgroup_of(const struct scene *scene, int slot); /* With the pod itself; none if it is in none. */
bool pods_clash(const struct pod_spec *a, int a_node, const struct pod_spec *b, int b_node);
bool node_is_usable(const struct scene *scene, int node);
bool node_is_in(const struct scene *scene, int node, int pool); /* False for NO_SLOT. */
bool pod_may_use_pool(const struct scene *scene, int slot, int pool);
struct load node_free(const struct scene *scene, int node);
/* The rule by which the pod may not be on that node beside the others, or NULL. */
const char *scene_refuses_pod(const struct scene *scene, int slot, int node);
/* The rule by which these members may not be the ones to have joined their gang, or NULL. */
const char *scene_refuses_members(const struct scene *scene, int gang, member_set joined);
/* Whether some of its waiting members could join it, within the allowance. It tries every way. */
bool scene_has_room(const struct scene *scene, int gang, struct allowance allowance);

/* reservation.c */
bool window_refuses(const struct scene *scene, int gang, int node); /* If it started there now. */
member_set window_overlap(const struct scene *scene, int gang);     /* The members that it asks to be evicted now. */
void check_window_is_clear(const struct world *world);

/* shares.c */
const struct queue_spec *queue_spec_of(const struct scene *scene, int queue); /* Or NULL. */
int queue_parent(const struct scene *scene, int queue);
bool queue_contains(const struct scene *scene, int ancestor, int queue);
bool queue_is_open(const struct scene *scene, int queue);
bool queue_allows_pool(const struct scene *scene, int queue, int pool);
struct load queue_use(const struct scene *scene, int queue, int pool);
struct load queue_left(const struct scene *scene, int queue, int pool); /* Under its limit; all nodes count. */
int queue_slots_left(const struct scene *scene, int queue, int gang);   /* Under its max-running, beside other gangs. */
int64_t queue_guaranteed(const struct scene *scene, int queue, int resource);
struct allowance gang_allowance(const struct scene *scene, int gang);          /* By the limits of all its queues. */
bool allowance_spend(struct allowance *allowance, struct load cost, int pool); /* False if it is too much. */

/* Of one resource, on usable nodes. */
struct use {
    int64_t in_pool, in_all;
};

struct use use_of(const struct scene *scene, int queue, int pool, int resource);
bool may_be_above_share(const struct scene *scene, int queue, int pool, int resource, struct use use);
bool may_be_within_share(const struct scene *scene, int queue, int pool, int resource, struct use use);
/* `asks`: it is known to want more of the pool, and to be allowed more. */
bool may_have_its_share(const struct scene *scene, int queue, int pool, int resource, bool asks);

static inline const struct pod_spec *scene_pod(const struct scene *scene, int slot)
{
    return (const void *)scene->of[slot];
}

/* What the core says that it keeps for one gang. */
struct kept_room {
    uint64_t serial; /* 0 if the gang has no hold. */
    enum hold_kind kind;
    int64_t start_ms, since_ms;
    bool is_eased;
    int64_t promise_ms;
    int count;
    const struct pod_spec *pods[2 * MEMBERS]; /* Retained. */
    int nodes[2 * MEMBERS];
};

typedef struct {
    struct kept_room of[GANGS];
} kept_rooms;

/* holds.c */
void kept_rooms_read(const struct world *world, kept_rooms *rooms);
void kept_rooms_clear(kept_rooms *rooms);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(kept_rooms, kept_rooms_clear)
/* Whether it must be, since it is eased. */
bool kept_is_open_to(const struct world *world, const struct scene *scene, const kept_rooms *rooms, int holder,
                     int gang);
struct load kept_load(const struct kept_room *room, int node); /* NO_SLOT for all nodes. */

/* One decision of a pass: a gang's bindings, or the evictions that are made for one reason. */
struct decision {
    const kept_rooms *held_before; /* NULL if the pass made several attempts, which may have planned holds anew. */
    const kept_rooms *held_after;
    struct scene before, after;
    int gang; /* That is bound, or that the evictions make room for; or NO_GANG. */
    const struct effect *effects, *end;
};

#define FOR_EACH_EFFECT(effect, decision)                                                                              \
    for (const struct effect *effect = (decision)->effects; effect < (decision)->end; effect++)

void check_holds(struct world *world, const struct decision *bindings);
void check_evictions(struct world *world, const struct decision *evictions); /* evictions.c */
void check_effects(struct world *world, const struct effects *effects,
                   const kept_rooms *held_before); /* invariants.c */
