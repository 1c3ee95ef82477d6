/* core_audit: recounts all that the model and the core keep by increments. */
#include "sched/share/fairness.h"
#include "sched/share/hold.h"
#include "sched/slots.h"

#include <string.h>

static bool totals_differ(const struct cluster *cluster, const struct totals *a, const struct totals *b)
{
    return memcmp(a->of, b->of, cluster->column_count * sizeof *a->of) != 0;
}

static char *audit_nodes(const struct cluster *cluster)
{
    struct totals all_free, free;
    totals_clear(&all_free, cluster);
    ARRAY_FOR_EACH (struct node, node, cluster->nodes) {
        if (!node)
            continue;
        totals_clear(&free, cluster);
        if (node->spec)
            totals_add(&free, cluster, node->spec->allocatable, 1);
        LIST_FOR_EACH (struct pod, pod, &node->pods, node_link)
            totals_add(&free, cluster, pod->spec->shape->requests, -1);
        for (int column = 0; column < cluster->column_count; column++) {
            if (saturate(free.of[column]) != cluster->columns[column].free[node->index])
                return g_strdup_printf("free %s on node %s", symbol_text(cluster->columns[column].name),
                                       symbol_text(node->name));
            all_free.of[column] += MAX(free.of[column], 0);
        }
    }
    for (int column = 0; column < cluster->column_count; column++)
        if (all_free.of[column] != cluster->columns[column].total_free)
            return g_strdup_printf("the cluster's free %s", symbol_text(cluster->columns[column].name));
    return NULL;
}

static const char *audit_queue(const struct core *core, const struct queue *queue)
{
    const struct cluster *cluster = core->cluster;
    struct totals used, set_aside, waiting;
    totals_clear(&used, cluster);
    totals_clear(&set_aside, cluster);
    totals_clear(&waiting, cluster);
    uint32_t awake = 0;
    LIST_FOR_EACH (struct cohort, cohort, &core->cohorts, link)
        awake += !cohort->parked && !cohort->demand.urgent && queue_is_within(cohort->demand.queue, queue);
    LIST_FOR_EACH (struct gang, gang, &cluster->gangs, link) {
        if (!gang->progress || !queue_is_within(gang->queue, queue))
            continue;
        LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
            totals_add(&used, cluster, pod->spec->shape->requests, pod->node != NULL);
        totals_add(&set_aside, cluster, gang->progress->set_aside, 1);
        totals_add(&waiting, cluster, gang->progress->waiting, 1);
    }
    if (totals_differ(cluster, &used, &queue->used))
        return "use";
    if (awake != queue->share->awake_count)
        return "awake cohorts";
    if (core->all_dirty) /* The next pass counts the rest anew. */
        return NULL;
    if (totals_differ(cluster, &set_aside, &queue->share->set_aside))
        return "set-aside";
    return totals_differ(cluster, &waiting, &queue->share->waiting) ? "waiting amounts" : NULL;
}

static char *audit_gangs(const struct core *core)
{
    LIST_FOR_EACH (struct gang, gang, &core->cluster->gangs, link) {
        const struct progress *progress = gang->progress;
        if (!progress || !progress->ours || list_has(&core->dirty, &progress->dirty_link))
            continue;
        struct census census = census_take(gang);
        if (memcmp(&census, &progress->census, sizeof census) != 0)
            return g_strdup_printf("the members of %s", gang->key.name);
    }
    return NULL;
}

char *core_audit(struct core *core)
{
    char *difference = audit_nodes(core->cluster);
    ARRAY_FOR_EACH (struct queue, queue, core->cluster->queues) {
        const char *what = difference ? NULL : audit_queue(core, queue);
        if (what)
            difference = g_strdup_printf("the %s of queue %s", what, symbol_text(queue->name));
    }
    if (!difference)
        difference = audit_gangs(core);
    return difference ? difference : g_strdup(slots_audit(core));
}
