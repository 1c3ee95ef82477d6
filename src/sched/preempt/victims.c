#include "sched/preempt/victims.h"

#include "base/hash.h"
#include "sched/preempt/reclaim.h"

#include <stdlib.h>
#include <string.h>

struct victims {
    const struct holds *holds;
    GHashTable *by_queue; /* Trees of entries, lowest priority first. Its order decides nothing. */
    struct arena *arena;  /* Of the list, or NULL. */
    struct victim_list list;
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

/* The trees of the queues that the gang may take from. The caller frees the array. */
static GPtrArray *list_trees(const struct victims *victims, const struct waiter *waiter)
{
    const struct request *request = waiter->request;
    const struct queue *scope = NULL;
    GPtrArray *trees = g_ptr_array_new();
    GHashTableIter at;
    g_hash_table_iter_init(&at, victims->by_queue);
    for (gpointer queue, tree; g_hash_table_iter_next(&at, &queue, &tree);) {
        bool is_owed = reclaim_is_owed(victims->holds->quota, request, queue);
        scope = scope || !is_owed ? scope : reclaim_scope(victims->holds, waiter, request->want);
        if (queue == request->queue ? ((struct victim_entry *)tree_first(tree))->priority < request->priority
                                    : is_owed && queue_is_within(queue, scope))
            g_ptr_array_add(trees, tree);
    }
    return trees;
}

bool victims_may_exist(const struct victims *victims, const struct waiter *waiter)
{
    g_autoptr(GPtrArray) trees = list_trees(victims, waiter);
    return trees->len;
}

static int compare_pods(const void *a, const void *b)
{
    const struct pod *first = *(struct pod *const *)a, *second = *(struct pod *const *)b;
    if (first->spec->rank != second->spec->rank)
        return COMPARE(first->spec->rank, second->spec->rank);
    if (first->placed_ms != second->placed_ms)
        return COMPARE(second->placed_ms, first->placed_ms);
    return strcmp(second->spec->meta.name, first->spec->meta.name);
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

static uint32_t add_victim(struct victims *victims, struct victim_entry *entry, enum eviction_kind why)
{
    const struct gang *gang = entry->gang;
    int64_t now_ms = victims->holds->cluster->now_ms, started_ms = NEVER;
    struct victim *victim = ARENA_NEW(victims->arena, struct victim, 1);
    *victim = (struct victim){entry, why};
    bool may_go_whole = true;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (!pod_is_allocated(pod))
            continue;
        *SLICE_APPEND(victims->arena, victim->pods) = pod;
        started_ms = MIN(started_ms, pod->placed_ms);
        may_go_whole &= !pod->spec->never_victim;
        victim->has_overrun |= pod->ends_ms <= now_ms;
        victim->work_lost = saturating_add(victim->work_lost, MAX(now_ms - pod->placed_ms, 0));
    }
    if (!victim->pods.count || !has_run_for(victims, started_ms, victims->holds->policy->min_runtime_ms))
        return victim->pods.count;
    qsort(victim->pods.items, victim->pods.count, sizeof *victim->pods.items, compare_pods);
    /* Which members a subgroup can spare is more than a count can tell. */
    victim->may_shrink =
        victim->pods.count > gang_quorum(gang) && !gang->spec->evicted_whole && !gang->spec->subgroups.count;
    may_go_whole &= !is_in_respite(victims, victim, started_ms);
    if (victim->may_shrink)
        *SLICE_APPEND(victims->arena, victims->list.steps) = (struct victim_step){victim, false};
    if (may_go_whole)
        *SLICE_APPEND(victims->arena, victims->list.steps) = (struct victim_step){victim, true};
    SLICE_FOR_EACH (pod, victim->pods)
        if (may_go_whole || (victim->may_shrink && !(*pod)->spec->never_victim))
            count_as_free(victims, *pod);
    return victim->pods.count;
}

static int compare_steps(const void *a, const void *b)
{
    const struct victim_step *step = a, *other = b;
    const struct victim *first = step->victim, *second = other->victim;
    if (first->has_overrun != second->has_overrun)
        return first->has_overrun ? -1 : 1;
    if (step->whole != other->whole)
        return step->whole ? 1 : -1;
    if (first->entry->priority != second->entry->priority)
        return COMPARE(first->entry->priority, second->entry->priority);
    if (first->work_lost != second->work_lost)
        return COMPARE(first->work_lost, second->work_lost);
    if (first->pods.count != second->pods.count)
        return COMPARE(first->pods.count, second->pods.count);
    return gang_compare_names(second->entry->gang, first->entry->gang);
}

static void begin_list(struct victims *victims)
{
    const struct cluster *cluster = victims->holds->cluster;
    victims_note_change(victims);
    victims->arena = arena_create();
    victims->list = (struct victim_list){.older_ms = NEVER};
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
    g_autoptr(GPtrArray) trees = list_trees(victims, waiter);
    uint64_t digest = hash_fold(hash_fold(victims->holds->cluster->now_ms, request->priority), request->queue->name);
    ARRAY_FOR_EACH (GTree, tree, trees)
        digest += hash_fold(0, (uintptr_t)tree);
    if (victims->arena && digest == victims->list_digest)
        return &victims->list;
    begin_list(victims);
    victims->list_digest = digest;
    ARRAY_FOR_EACH (GTree, tree, trees) {
        TREE_FOR_EACH (at, tree) {
            struct victim_entry *entry = g_tree_node_key(at);
            if (entry->queue == request->queue && entry->priority >= request->priority)
                break;
            *work += add_victim(victims, entry, entry->queue == request->queue ? EVICTION_PREEMPT : EVICTION_RECLAIM);
        }
    }
    if (victims->list.steps.count)
        qsort(victims->list.steps.items, victims->list.steps.count, sizeof(struct victim_step), compare_steps);
    return &victims->list;
}
