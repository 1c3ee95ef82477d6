#include "report/blockers.h"

#include "model/queue_rules.h"
#include "model/room.h"
#include "report/format.h"
#include "sched/attempt/attempt.h"

enum {
    LISTED_PER_KIND = 8,
    KIND_COUNT = BLOCKER_SET_ASIDE + 1,
    SPARING_CHECKS_MAX = 64, /* Each is a search for nodes. */
};

/* A gang's pods, or one pod of another scheduler. */
struct occupant {
    const struct pod *first;
    GPtrArray *pods;
    wide_int amount;
    int64_t ends_ms;
};

struct search {
    const struct cluster_snapshot *snapshot;
    const struct gang *gang;
    struct arena *arena;
    struct bitset eligible; /* For any waiting member. */
    symbol resource;
    symbol pool; /* Whose limit the gang has run into, if any. */
    struct blockers found;
    uint32_t counts[KIND_COUNT];
};

const char *blocker_kind_name(enum blocker_kind kind)
{
    static const char *const names[KIND_COUNT] = {[BLOCKER_HOLD] = "hold",
                                                  [BLOCKER_AHEAD] = "ahead",
                                                  [BLOCKER_RUNNING] = "running",
                                                  [BLOCKER_QUOTA] = "quota",
                                                  [BLOCKER_SET_ASIDE] = "setAside"};
    return names[kind];
}

static void note(struct search *search, struct blocker blocker, wide_int amount)
{
    if (search->counts[blocker.kind]++ >= LISTED_PER_KIND) {
        search->found.omitted++;
        return;
    }
    if (blocker.gang) {
        blocker.name = gang_full_name(search->arena, blocker.gang);
        blocker.priority = core_view_gang(search->snapshot->core, blocker.gang).priority;
    }
    blocker.amount = search->resource == resource_pods()
                         ? format_count(search->arena, (uint64_t)amount, "pod slot")
                         : arena_printf(search->arena, "%s %s", format_amount(search->arena, search->resource, amount),
                                        symbol_text(search->resource));
    *SLICE_PUSH(search->found.listed) = blocker;
}

static void find_eligible(const struct cluster_snapshot *snapshot, const struct gang *gang, struct bitset *eligible)
{
    const struct shape *last = NULL;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (pod_is_waiting(pod) && pod->spec->shape != last) {
            last = pod->spec->shape;
            bitset_unite(eligible, placer_eligible(core_placer(snapshot->core), last));
        }
}

static void find_holds(struct search *search, GHashTable *holders)
{
    g_autoptr(GArray) holds = core_list_holds(search->snapshot->core);
    GARRAY_FOR_EACH (const struct hold_view, hold, holds) {
        if (hold->is_eased && !core_is_held_up_by(search->snapshot->core, search->gang, hold->gang))
            continue;
        struct blocker blocker = {BLOCKER_HOLD, hold->gang, .until_ms = hold->expected_start_ms};
        wide_int amount = 0;
        SLICE_FOR_EACH (held, hold->pods) {
            if (!bitset_has(&search->eligible, held->node))
                continue;
            blocker.pods++;
            amount += amounts_get(held->pod.spec->shape->requests, search->resource);
        }
        if (!hold->pods.count && !hold->is_on_quota)
            amount = amounts_get(hold->total, search->resource);
        g_hash_table_add(holders, (gpointer)hold->gang);
        if (amount > 0 && hold->gang != search->gang)
            note(search, blocker, amount);
    }
}

static void find_ahead(struct search *search, GHashTable *holders)
{
    const struct cluster_snapshot *snapshot = search->snapshot;
    int column = cluster_column(snapshot->cluster, search->resource);
    guint place = 0;
    if (!g_ptr_array_find(snapshot->line, search->gang, &place) &&
        cluster_snapshot_summarise(snapshot, search->gang).extra.count)
        place = snapshot->line->len;
    for (guint i = 0; i < place; i++) {
        const struct gang *other = snapshot->line->pdata[i];
        const struct group_status *status = core_view_gang(snapshot->core, other).status;
        enum cause cause = status->reason.cause;
        if (g_hash_table_contains(holders, other) || cause == CAUSE_NEVER_FITS || cause == CAUSE_QUEUE_LIMIT ||
            cause == CAUSE_MAX_RUNNING)
            continue;
        struct bitset theirs = {0};
        struct totals demand;
        find_eligible(snapshot, other, &theirs);
        gang_demand(snapshot->cluster, other, &demand);
        if (demand.of[column] > 0 && bitset_overlaps(&theirs, &search->eligible))
            note(search,
                 (struct blocker){BLOCKER_AHEAD, other, .pods = status->quorum, .until_ms = status->expected_start_ms},
                 demand.of[column]);
        bitset_free(&theirs);
    }
}

static void occupant_free(gpointer data)
{
    struct occupant *occupant = data;
    g_ptr_array_unref(occupant->pods);
    g_free(occupant);
}

/* Those that end soonest, and then the largest: the order in which room is likely to come. */
static int compare_occupants(gconstpointer a, gconstpointer b)
{
    const struct occupant *first = *(struct occupant *const *)a, *second = *(struct occupant *const *)b;
    if (first->ends_ms != second->ends_ms)
        return COMPARE(first->ends_ms, second->ends_ms);
    if (first->amount != second->amount)
        return COMPARE(second->amount, first->amount);
    int order = symbol_compare(first->first->node->name, second->first->node->name);
    return order ? order : object_compare_names(&first->first->spec->meta, &second->first->spec->meta);
}

/* Of the queue and those below it if one is given, and otherwise of the eligible nodes. */
static GPtrArray *list_occupants(const struct search *search, const struct queue *queue)
{
    const struct cluster *cluster = search->snapshot->cluster;
    GPtrArray *occupants = g_ptr_array_new_with_free_func(occupant_free);
    g_autoptr(GHashTable) by_owner = g_hash_table_new(NULL, NULL);
    BITSET_FOR_EACH (index, queue ? &cluster->live_nodes : &search->eligible)
        LIST_FOR_EACH (struct pod, pod, &cluster_node(cluster, index)->pods, node_link) {
            bool counts = queue ? pod->gang && queue_is_within(pod->gang->queue, queue) : !pod->spec->resident;
            if (search->pool)
                counts &= pool_is_named(cluster, pod->node->pool->labels, search->pool);
            if (!counts || pod->gang == search->gang)
                continue;
            gpointer owner = pod->gang ? (gpointer)pod->gang : pod;
            struct occupant *occupant = g_hash_table_lookup(by_owner, owner);
            if (!occupant) {
                occupant = g_memdup2(&(struct occupant){pod, g_ptr_array_new()}, sizeof *occupant);
                g_hash_table_insert(by_owner, owner, occupant);
                g_ptr_array_add(occupants, occupant);
            }
            g_ptr_array_add(occupant->pods, pod);
            occupant->amount += amounts_get(pod->spec->shape->requests, search->resource);
            int64_t ends_ms = pod->spec->meta.terminating ? pod->spec->deletion_ms : pod->ends_ms;
            occupant->ends_ms = MAX(occupant->ends_ms, ends_ms);
        }
    g_ptr_array_sort(occupants, compare_occupants);
    return occupants;
}

static void note_occupant(struct search *search, enum blocker_kind kind, const struct occupant *occupant)
{
    const struct pod_spec *pod = occupant->first->spec;
    const char *name = arena_printf(search->arena, "%s/%s", symbol_text(pod->meta.namespace), pod->meta.name);
    note(search,
         (struct blocker){kind, occupant->first->gang, name, pod->priority, occupant->pods->len,
                          .until_ms = occupant->ends_ms},
         occupant->amount);
}

static void set_removed(struct attempt *attempt, const struct occupant *occupant, bool removed)
{
    ARRAY_FOR_EACH (struct pod, pod, occupant->pods)
        if (pod->removed != removed)
            attempt_set_removed(attempt, pod, removed);
}

static void remove_first(struct attempt *attempt, const GPtrArray *occupants, guint count)
{
    for (guint i = 0; i < occupants->len; i++)
        set_removed(attempt, occupants->pdata[i], i < count);
}

/* Removes the shortest run of occupants that makes room. False if it needs none, or all are not enough. */
static bool remove_enough(struct attempt *attempt, const GPtrArray *occupants)
{
    if (!try_fit(attempt).kind)
        return false;
    guint too_few = 0, enough = occupants->len + 1;
    while (enough - too_few > 1) {
        guint count = too_few + (enough - too_few) / 2;
        remove_first(attempt, occupants, count);
        *(try_fit(attempt).kind ? &too_few : &enough) = count;
    }
    remove_first(attempt, occupants, enough);
    return enough <= occupants->len;
}

/* Puts back those on nodes that the gang would not take, unless a rule between pods needs them gone. */
static void spare_bystanders(struct attempt *attempt, const GPtrArray *occupants)
{
    struct bitset taken = {0};
    GARRAY_FOR_EACH (struct assignment, assignment, attempt->assignments)
        bitset_put(&taken, assignment->node->index, true);

    g_autoptr(GPtrArray) spared = g_ptr_array_new();
    ARRAY_FOR_EACH (struct occupant, occupant, occupants) {
        bool is_bystander = occupant->first->removed;
        ARRAY_FOR_EACH (struct pod, pod, occupant->pods)
            is_bystander &= !bitset_has(&taken, pod->node->index);
        if (is_bystander)
            g_ptr_array_add(spared, occupant);
    }
    bitset_free(&taken);
    remove_first(attempt, spared, 0);
    if (try_fit(attempt).kind)
        remove_first(attempt, spared, spared->len);
}

static void find_running(struct search *search)
{
    struct attempt attempt;
    if (!core_begin_attempt(search->snapshot->core, search->gang, &attempt))
        return;
    g_autoptr(GPtrArray) occupants = list_occupants(search, NULL);
    if (remove_enough(&attempt, occupants)) {
        spare_bystanders(&attempt, occupants);
        for (guint i = occupants->len, checks = 0; i-- > 0 && checks < SPARING_CHECKS_MAX;) {
            const struct occupant *occupant = occupants->pdata[i];
            if (!occupant->first->removed)
                continue;
            checks++;
            set_removed(&attempt, occupant, false);
            set_removed(&attempt, occupant, try_fit(&attempt).kind);
        }
        ARRAY_FOR_EACH (struct occupant, occupant, occupants)
            if (occupant->first->removed)
                note_occupant(search, BLOCKER_RUNNING, occupant);
    }
    attempt_end(&attempt);
}

/* The first of the limits that the demand would exceed: of the capability, or with `pool` of that. */
static const struct amount *find_exceeded(const struct cluster_snapshot *snapshot, const struct queue *queue,
                                          const struct pool_limit *pool, const struct totals *demand)
{
    const struct cluster *cluster = snapshot->cluster;
    struct queue_view view = core_view_queue(snapshot->core, queue);
    amounts limits = pool ? pool->limit : queue->spec->capability;
    SLICE_FOR_EACH (limit, limits) {
        int column = cluster_column(cluster, limit->name);
        if (column == NO_COLUMN || demand->of[column] <= 0)
            continue;
        wide_int used = pool ? pool_limit_used(cluster, queue, pool, limit->name)
                             : queue->used.of[column] + view.held.of[column] + view.set_aside->of[column];
        if (used + demand->of[column] > limit->value)
            return limit;
    }
    return NULL;
}

/* The nearest queue with a limit that the demand would exceed, and in which resource and pool; else the gang's own. */
static const struct queue *find_full_queue(struct search *search, const struct totals *demand)
{
    const struct cluster *cluster = search->snapshot->cluster;
    for (const struct queue *queue = search->gang->queue; queue; queue = queue->parent) {
        if (!queue->spec)
            continue;
        const struct amount *limit = find_exceeded(search->snapshot, queue, NULL, demand);
        SLICE_FOR_EACH (pool, queue->spec->pool_limits)
            if (!limit && snapshot_may_use_pool(search->snapshot, search->gang, pool->value) &&
                (limit = find_exceeded(search->snapshot, queue, pool, demand)))
                search->pool = pool->value;
        if (limit) {
            search->resource = limit->name;
            /* Otherwise nobody's end would be enough. */
            return demand->of[cluster_column(cluster, limit->name)] <= limit->value ? queue : NULL;
        }
    }
    return search->gang->queue;
}

/* What is held for a gang counts toward its queue's limits, whether or not the hold has nodes. */
static void find_holds_in(struct search *search, const struct queue *queue)
{
    g_autoptr(GArray) holds = core_list_holds(search->snapshot->core);
    GARRAY_FOR_EACH (const struct hold_view, hold, holds) {
        int64_t amount = amounts_get(hold->total, search->resource);
        uint32_t pods = core_view_gang(search->snapshot->core, hold->gang).status->quorum;
        if (amount > 0 && hold->gang != search->gang && queue_is_within(hold->gang->queue, queue))
            note(search, (struct blocker){BLOCKER_HOLD, hold->gang, .pods = pods, .until_ms = hold->expected_start_ms},
                 amount);
    }
}

static void find_set_aside_in(struct search *search, const struct queue *queue)
{
    LIST_FOR_EACH (const struct gang, gang, &search->snapshot->cluster->gangs, link) {
        struct gang_view view = core_view_gang(search->snapshot->core, gang);
        int64_t amount = amounts_get(view.set_aside, search->resource);
        if (amount > 0 && gang != search->gang && queue_is_within(gang->queue, queue))
            note(search, (struct blocker){BLOCKER_SET_ASIDE, gang, .pods = view.status->members, .until_ms = NEVER},
                 amount);
    }
}

static void find_quota_users(struct search *search, const struct totals *demand)
{
    const struct queue *queue = find_full_queue(search, demand);
    if (!queue)
        return;
    find_holds_in(search, queue);
    find_set_aside_in(search, queue);
    g_autoptr(GPtrArray) occupants = list_occupants(search, queue);
    ARRAY_FOR_EACH (struct occupant, occupant, occupants)
        if (occupant->amount > 0)
            note_occupant(search, BLOCKER_QUOTA, occupant);
}

static void find_running_in_queue(struct search *search)
{
    const struct queue *queue = search->gang->queue;
    while (queue &&
           !(queue->spec && queue->spec->max_running && queue->running_gangs >= (uint32_t)queue->spec->max_running))
        queue = queue->parent;
    find_holds_in(search, queue ? queue : search->gang->queue);
    g_autoptr(GPtrArray) occupants = queue ? list_occupants(search, queue) : NULL;
    ARRAY_FOR_EACH (struct occupant, occupant, occupants)
        note_occupant(search, BLOCKER_QUOTA, occupant);
}

struct blockers blockers_find(const struct cluster_snapshot *snapshot, const struct gang *gang, struct arena *arena)
{
    struct search search = {snapshot, gang, arena};
    SLICE_RESERVE(arena, search.found.listed, LISTED_PER_KIND * KIND_COUNT);
    struct totals demand;
    gang_demand(snapshot->cluster, gang, &demand);
    int column = dominant_column(snapshot->cluster, &demand);
    if (column == NO_COLUMN)
        return search.found;
    search.resource = snapshot->cluster->columns[column].name;

    enum cause cause = core_view_gang(snapshot->core, gang).status->reason.cause;
    if (cause == CAUSE_QUEUE_LIMIT) {
        find_quota_users(&search, &demand);
    } else if (cause == CAUSE_MAX_RUNNING) {
        find_running_in_queue(&search);
    } else if ((cause_lacks_nodes(cause) && cause != CAUSE_NEVER_FITS) || cause == CAUSE_PREEMPTING) {
        g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
        find_eligible(snapshot, gang, &search.eligible);
        find_holds(&search, holders);
        if (!g_hash_table_contains(holders, gang))
            find_ahead(&search, holders);
        find_running(&search);
        if (!search.counts[BLOCKER_RUNNING])
            find_set_aside_in(&search, snapshot->cluster->root_queue);
        bitset_free(&search.eligible);
    }
    return search.found;
}
