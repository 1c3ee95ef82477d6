#include "sched/share/victims.h"

#include "sched/share/reclaim.h"

#include <string.h>

int victims_compare_gangs(gconstpointer a, gconstpointer b)
{
    const struct progress *first = a, *second = b;
    return first->victim_priority != second->victim_priority ? COMPARE(first->victim_priority, second->victim_priority)
                                                             : COMPARE(first->serial, second->serial);
}

void victims_enroll(struct core *core, struct progress *progress, bool possible)
{
    if (possible == progress->possible_victim && (!possible || progress->victim_priority == progress->priority))
        return;
    if (progress->possible_victim)
        g_tree_remove(progress->queue->share->victims, progress);
    progress->possible_victim = possible;
    progress->victim_priority = progress->priority;
    if (!possible)
        return;
    g_tree_insert(progress->queue->share->victims, progress, progress);
    core->changes |= CHANGE_VICTIMS;
}

/* `*scope` begins as NULL, and is found when it is first needed. */
static bool has_victims_in(struct core *core, const struct cohort *cohort, const struct queue *queue,
                           const struct queue **scope)
{
    const struct progress *lowest = tree_first(queue->share->victims);
    if (!lowest)
        return false;
    if (queue == cohort->demand.queue)
        return lowest->victim_priority < cohort->demand.priority;
    if (!reclaim_is_owed(core, cohort, queue))
        return false;
    if (!*scope)
        *scope = reclaim_scope(core, cohort, cohort->demand.want);
    return queue_is_within(queue, *scope);
}

bool victims_may_exist(struct core *core, const struct cohort *cohort)
{
    const struct queue *scope = NULL;
    ARRAY_FOR_EACH (struct queue, queue, core->cluster->queues)
        if (has_victims_in(core, cohort, queue, &scope))
            return true;
    return false;
}

static int compare_pods(gconstpointer a, gconstpointer b)
{
    const struct pod *first = *(struct pod *const *)a, *second = *(struct pod *const *)b;
    if (first->spec->rank != second->spec->rank)
        return COMPARE(first->spec->rank, second->spec->rank);
    if (first->placed_ms != second->placed_ms)
        return COMPARE(second->placed_ms, first->placed_ms);
    return strcmp(second->spec->meta.name, first->spec->meta.name);
}

static void victim_free(gpointer data)
{
    struct victim *victim = data;
    g_ptr_array_unref(victim->pods);
    g_free(victim);
}

/* Returns when its oldest member was placed. */
static int64_t describe(const struct core *core, struct victim *victim)
{
    const struct gang *gang = victim->progress->gang;
    int64_t oldest_ms = NEVER;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (!pod_is_standing(pod))
            continue;
        g_ptr_array_add(victim->pods, pod);
        oldest_ms = MIN(oldest_ms, pod->placed_ms);
        victim->may_go_whole &= !pod->spec->never_victim;
        victim->has_overrun |= pod->ends_ms <= core_now(core);
        victim->work_lost = saturating_add(victim->work_lost, MAX(core_now(core) - pod->placed_ms, 0));
    }
    g_ptr_array_sort(victim->pods, compare_pods);
    /* Which members a subgroup can spare is more than a count can tell. */
    victim->may_shrink =
        victim->pods->len > gang_quorum(gang) && !gang->spec->evicted_whole && !gang->spec->subgroups.count;
    return oldest_ms;
}

static bool has_run_for(const struct core *core, struct victim_list *list, int64_t started_ms, int64_t duration_ms)
{
    int64_t old_enough_ms = saturating_add(started_ms, duration_ms);
    if (!duration_ms || old_enough_ms <= core_now(core))
        return true;
    list->older_ms = MIN(list->older_ms, old_enough_ms);
    return false;
}

static void add_victim(const struct core *core, struct victim_list *list, struct progress *progress,
                       enum eviction_kind why)
{
    struct victim *victim = g_new(struct victim, 1);
    *victim = (struct victim){progress, why, g_ptr_array_sized_new(progress->census.standing), .may_go_whole = true};
    g_ptr_array_add(list->victims, victim);
    int64_t started_ms = describe(core, victim);
    if (!has_run_for(core, list, started_ms, core->policy.min_runtime_ms))
        return;
    if (why == EVICTION_RECLAIM && !victim->has_overrun &&
        !has_run_for(core, list, started_ms, reclaim_respite_ms(core, progress, started_ms))) {
        victim->may_go_whole = false;
        ARRAY_FOR_EACH (struct pod, pod, victim->pods) /* An overrun ends the respite. */
            list->older_ms = MIN(list->older_ms, pod->ends_ms);
    }
    if (victim->may_shrink)
        g_array_append_val(list->steps, ((struct victim_step){victim, false}));
    if (victim->may_go_whole)
        g_array_append_val(list->steps, ((struct victim_step){victim, true}));
}

static int compare_steps(gconstpointer a, gconstpointer b)
{
    const struct victim_step *step = a, *other = b;
    const struct victim *first = step->victim, *second = other->victim;
    if (first->has_overrun != second->has_overrun)
        return first->has_overrun ? -1 : 1;
    if (step->whole != other->whole)
        return step->whole ? 1 : -1;
    if (first->progress->priority != second->progress->priority)
        return COMPARE(first->progress->priority, second->progress->priority);
    if (first->work_lost != second->work_lost)
        return COMPARE(first->work_lost, second->work_lost);
    if (first->pods->len != second->pods->len)
        return COMPARE(first->pods->len, second->pods->len);
    return gang_compare_names(second->progress->gang, first->progress->gang);
}

void victims_list(struct core *core, const struct cohort *cohort, struct victim_list *list)
{
    *list = (struct victim_list){
        .victims = g_ptr_array_new_with_free_func(victim_free),
        .steps = g_array_new(false, false, sizeof(struct victim_step)),
        .older_ms = NEVER,
    };
    const struct queue *scope = NULL;
    ARRAY_FOR_EACH (struct queue, queue, core->cluster->queues) {
        bool is_own = queue == cohort->demand.queue;
        if (!has_victims_in(core, cohort, queue, &scope))
            continue;
        TREE_FOR_EACH (at, queue->share->victims) {
            struct progress *progress = g_tree_node_key(at);
            if (is_own && progress->victim_priority >= cohort->demand.priority)
                break;
            core->work += progress->census.members;
            add_victim(core, list, progress, is_own ? EVICTION_PREEMPT : EVICTION_RECLAIM);
        }
    }
    g_array_sort(list->steps, compare_steps);
}

void victims_list_clear(struct victim_list *list)
{
    g_clear_pointer(&list->victims, g_ptr_array_unref);
    g_clear_pointer(&list->steps, g_array_unref);
}
