#include "sched/preempt/victims.h"

#include "base/hash.h"
#include "sched/preempt/reclaim.h"
#include "sched/preempt/spares.h"
#include "sched/quota/deserved.h"

#include <stdlib.h>
#include <string.h>

/* A queue with possible victims, and the pools in which it has more than it deserves of anything. */
struct borrower {
    const struct queue *queue;
    pool_set pools;
};

struct victims {
    const struct holds *holds;
    GHashTable *by_queue; /* Trees of entries, lowest priority first. Its order decides nothing. */
    struct arena *arena;  /* Of the list, or NULL. */
    struct victim_list list;
    GArray *borrowers; /* Or NULL. */
    uint64_t borrowers_version;
    uint64_t list_digest;
};

struct victims *victims_create(const struct holds *holds)
{
    struct victims victims = {holds, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_tree_destroy)};
    return g_memdup2(&victims, sizeof victims);
}

void victims_destroy(struct victims *victims)
{
    victims_note_change(victims);
    g_hash_table_unref(victims->by_queue);
    g_free(victims);
}

void victims_note_change(struct victims *victims)
{
    g_clear_pointer(&victims->arena, arena_destroy);
    g_clear_pointer(&victims->borrowers, g_array_unref);
}

static int compare_entries(gconstpointer a, gconstpointer b)
{
    const struct victim_entry *first = a, *second = b;
    return first->priority != second->priority ? COMPARE(first->priority, second->priority)
                                               : COMPARE(first->serial, second->serial);
}

bool victims_enroll(struct victims *victims, struct victim_entry *entry, bool possible, int32_t priority)
{
    struct queue *queue = possible ? entry->gang->queue : NULL;
    if (queue == entry->queue && (!queue || entry->priority == priority))
        return false;
    victims_note_change(victims);
    GTree *tree = g_hash_table_lookup(victims->by_queue, entry->queue);
    if (tree && g_tree_remove(tree, entry) && !g_tree_nnodes(tree))
        g_hash_table_remove(victims->by_queue, entry->queue);
    entry->queue = queue;
    entry->priority = priority;
    if (queue && !g_hash_table_contains(victims->by_queue, queue))
        g_hash_table_insert(victims->by_queue, queue, g_tree_new(compare_entries));
    if (queue)
        g_tree_insert(g_hash_table_lookup(victims->by_queue, queue), entry, entry);
    return possible;
}

void victim_set_reclaimed(struct victim_entry *entry, int64_t at_ms)
{
    entry->reclaimed_ms = entry->reclaimed_ms && at_ms ? entry->reclaimed_ms : at_ms;
}

static const GArray *list_borrowers(struct victims *victims, uint64_t *work)
{
    struct quota *quota = victims->holds->quota;
    const struct cluster *cluster = quota->cluster;
    column_set columns = columns_ever_judged(cluster);
    deserved_refresh(quota, columns);
    if (victims->borrowers && victims->borrowers_version == quota->version)
        return victims->borrowers;
    victims_note_change(victims);
    victims->borrowers = g_array_new(false, false, sizeof(struct borrower));
    victims->borrowers_version = quota->version;
    *work += (uint64_t)cluster->queues->len * cluster->pools->len;
    ARRAY_FOR_EACH (struct queue, queue, cluster->queues) {
        struct borrower borrower = {queue};
        if (!g_hash_table_contains(victims->by_queue, queue))
            continue;
        POOLS_FOR_EACH (pool, cluster, cluster->present_pools)
            borrower.pools |= reclaim_is_over(quota, queue, pool, columns) ? pool_bit(pool->index) : 0;
        if (borrower.pools)
            g_array_append_val(victims->borrowers, borrower);
    }
    return victims->borrowers;
}

static bool has_lower_in_queue(const struct victims *victims, const struct request *request)
{
    GTree *own = g_hash_table_lookup(victims->by_queue, request->queue);
    return own && victims->holds->policy->preemption_in_queue &&
           ((struct victim_entry *)tree_first(own))->priority < request->priority;
}

static bool has_other_queues(const struct victims *victims, const struct request *request)
{
    return victims->holds->policy->reclaim &&
           g_hash_table_size(victims->by_queue) > (guint)g_hash_table_contains(victims->by_queue, request->queue);
}

/* The trees of the queues that the gang may take from, but no more than `most`. The caller frees the array. */
static GPtrArray *list_trees(struct victims *victims, const struct waiter *waiter, const struct queue **scopes,
                             uint32_t most, uint64_t *work)
{
    const struct holds *holds = victims->holds;
    const struct request *request = waiter->request;
    GPtrArray *trees = g_ptr_array_new();
    if (has_lower_in_queue(victims, request))
        g_ptr_array_add(trees, g_hash_table_lookup(victims->by_queue, request->queue));
    if (trees->len == most || !has_other_queues(victims, request))
        return trees;
    deserved_refresh(holds->quota, request->contest.columns);
    pool_set pools = reclaim_find_scopes(holds, waiter, scopes);
    const GArray *borrowers = pools ? list_borrowers(victims, work) : NULL;
    for (guint i = 0; pools && i < borrowers->len && trees->len < most; i++, ++*work) {
        const struct borrower *borrower = &g_array_index(borrowers, struct borrower, i);
        bool is_owed = false;
        POOLS_FOR_EACH (pool, holds->cluster, borrower->pools & pools)
            is_owed = is_owed || (queue_is_within(borrower->queue, scopes[pool->index]) &&
                                  reclaim_is_owed(holds->quota, request, borrower->queue, pool,
                                                  columns_ever_judged(holds->cluster)));
        if (is_owed)
            g_ptr_array_add(trees, g_hash_table_lookup(victims->by_queue, borrower->queue));
    }
    return trees;
}

bool victims_may_exist(struct victims *victims, const struct waiter *waiter, bool *is_unsure, uint64_t *work)
{
    const struct holds *holds = victims->holds;
    const struct request *request = waiter->request;
    if (has_lower_in_queue(victims, request))
        return true;
    if (!has_other_queues(victims, request))
        return false;
    g_autofree const struct queue **scopes = g_new0(const struct queue *, holds->cluster->pools->len);
    if (is_unsure && deserved_refresh_roughly(holds->quota, request->contest.columns) &&
        !reclaim_find_scopes(holds, waiter, scopes)) {
        *is_unsure = true;
        return false;
    }
    g_autoptr(GPtrArray) trees = list_trees(victims, waiter, scopes, 1, work);
    return trees->len;
}

bool victim_owes(const struct victim_list *list, const struct quota *quota, const struct request *request,
                 const struct victim *victim, const struct pod *pod)
{
    const struct queue *queue = victim->entry->queue;
    return victim->why != EVICTION_RECLAIM ||
           (pod->node->is_usable && queue_is_within(queue, list->scopes[pod->node->pool->index]) &&
            reclaim_is_owed(quota, request, queue, pod->node->pool, victim->columns));
}

static bool has_run_for(struct victims *victims, int64_t started_ms, int64_t duration_ms)
{
    struct deadline deadline = {victims->holds->cluster->now_ms, victims->list.older_ms};
    bool has = !duration_ms || deadline_has_come(&deadline, saturating_add(started_ms, duration_ms));
    victims->list.older_ms = deadline.next_ms;
    return has;
}

static void count_as_free(struct victims *victims, const struct pod *pod)
{
    const struct cluster *cluster = victims->holds->cluster;
    room_add_requests(cluster, victims->list.most_free + (size_t)pod->node->index * cluster->column_count,
                      pod->spec->shape);
}

/* Each respite at least doubles the time since the first reclaim, so a gang is reclaimed only a few times. */
static bool is_in_respite(struct victims *victims, const struct victim *victim, int64_t started_ms)
{
    int64_t reclaimed_ms = victim->entry->reclaimed_ms;
    if (victim->why != EVICTION_RECLAIM || victim->has_overrun || !reclaimed_ms ||
        has_run_for(victims, started_ms, CLAMP(started_ms - reclaimed_ms, 0, victims->holds->policy->max_respite_ms)))
        return false;
    SLICE_FOR_EACH (pod, victim->pods) /* An overrun ends it. */
        victims->list.older_ms = MIN(victims->list.older_ms, (*pod)->ends_ms);
    return true;
}

static bool owes_anything(const struct victims *victims, const struct request *request, const struct victim *victim)
{
    const struct pool *refused = NULL;
    SLICE_FOR_EACH (pod, victim->pods) {
        if ((*pod)->node->pool != refused && victim_owes(&victims->list, victims->holds->quota, request, victim, *pod))
            return true;
        refused = (*pod)->node->is_usable ? (*pod)->node->pool : refused;
    }
    return false;
}

static uint32_t add_victim(struct victims *victims, const struct request *request, struct victim_entry *entry)
{
    const struct gang *gang = entry->gang;
    const struct cluster *cluster = victims->holds->cluster;
    int64_t now_ms = cluster->now_ms, started_ms = NEVER;
    struct victim *victim = ARENA_NEW(victims->arena, struct victim, 1);
    *victim = (struct victim){entry, entry->queue == request->queue ? EVICTION_PREEMPT : EVICTION_RECLAIM};
    bool may_go_whole = true;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (!pod_is_allocated(pod))
            continue;
        *SLICE_APPEND(victims->arena, victim->pods) = pod;
        victim->columns |= columns_asked(cluster, pod->spec->shape->requests);
        started_ms = MIN(started_ms, pod->placed_ms);
        may_go_whole &= !pod->spec->never_victim;
        victim->has_overrun |= pod->ends_ms <= now_ms;
        victim->work_lost = saturating_add(victim->work_lost, MAX(now_ms - pod->placed_ms, 0));
    }
    victim->columns = columns_judged(cluster, victim->columns);
    if (!owes_anything(victims, request, victim) ||
        !has_run_for(victims, started_ms, victims->holds->policy->min_runtime_ms))
        return victim->pods.count;
    spares_find(victims->arena, victim);
    may_go_whole &= !is_in_respite(victims, victim, started_ms);
    if (victim->spares.count)
        *SLICE_APPEND(victims->arena, victims->list.steps) = (struct victim_step){victim, false};
    if (may_go_whole)
        *SLICE_APPEND(victims->arena, victims->list.steps) = (struct victim_step){victim, true};
    SLICE_FOR_EACH (pod, victim->pods)
        if (may_go_whole || (victim->spares.count && !(*pod)->spec->never_victim))
            count_as_free(victims, *pod);
    return victim->pods.count;
}

static int compare_steps(const void *a, const void *b)
{
    const struct victim_step *step = a, *other = b;
    const struct victim *first = step->victim, *second = other->victim;
    if (first->has_overrun != second->has_overrun)
        return first->has_overrun ? -1 : 1;
    if (first->entry->priority != second->entry->priority)
        return COMPARE(first->entry->priority, second->entry->priority);
    if (step->whole != other->whole)
        return step->whole ? 1 : -1;
    if (first->work_lost != second->work_lost)
        return COMPARE(first->work_lost, second->work_lost);
    if (first->pods.count != second->pods.count)
        return COMPARE(first->pods.count, second->pods.count);
    return gang_compare_names(second->entry->gang, first->entry->gang);
}

static void begin_list(struct victims *victims, const struct queue *const *scopes)
{
    const struct cluster *cluster = victims->holds->cluster;
    arena_destroy(victims->arena);
    victims->arena = arena_create();
    victims->list = (struct victim_list){.older_ms = NEVER};
    victims->list.scopes = ARENA_NEW(victims->arena, const struct queue *, cluster->pools->len);
    memcpy(victims->list.scopes, scopes, cluster->pools->len * sizeof(const struct queue *));
    victims->list.most_free = ARENA_NEW(victims->arena, int64_t, (size_t)cluster->nodes->len * cluster->column_count);
    BITSET_FOR_EACH (node, &cluster->live_nodes)
        room_copy_free(cluster, node, victims->list.most_free + (size_t)node * cluster->column_count);
    SEQUENCE_FOR_EACH (at, cluster->endings)
        if (pod_is_leaving(g_sequence_get(at)))
            count_as_free(victims, g_sequence_get(at));
}

const struct victim_list *victims_list(struct victims *victims, const struct waiter *waiter, uint64_t *work)
{
    const struct request *request = waiter->request;
    const struct cluster *cluster = victims->holds->cluster;
    g_autofree const struct queue **scopes = g_new0(const struct queue *, cluster->pools->len);
    g_autoptr(GPtrArray) trees = list_trees(victims, waiter, scopes, UINT32_MAX, work);
    uint64_t digest = hash_fold(hash_fold(cluster->now_ms, request->priority), request->queue->name);
    digest = hash_fold(digest, hash_bytes(scopes, cluster->pools->len * sizeof(const struct queue *)));
    ARRAY_FOR_EACH (GTree, tree, trees)
        digest += hash_fold(0, (uintptr_t)tree);
    if (victims->arena && digest == victims->list_digest)
        return &victims->list;
    begin_list(victims, scopes);
    victims->list_digest = digest;
    ARRAY_FOR_EACH (GTree, tree, trees) {
        TREE_FOR_EACH (at, tree) {
            struct victim_entry *entry = g_tree_node_key(at);
            if (entry->queue == request->queue && entry->priority >= request->priority)
                break;
            *work += add_victim(victims, request, entry);
        }
    }
    if (victims->list.steps.count)
        qsort(victims->list.steps.items, victims->list.steps.count, sizeof(struct victim_step), compare_steps);
    return &victims->list;
}
