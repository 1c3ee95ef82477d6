/* core_audit: recounts all that the model and the core keep by increments. */
#include "sched/core/internal.h"

#include <string.h>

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

static char *audit_queues(const struct cluster *cluster)
{
    ARRAY_FOR_EACH (struct queue, queue, cluster->queues) {
        struct totals used;
        totals_clear(&used, cluster);
        uint32_t running = 0;
        LIST_FOR_EACH (struct gang, gang, &cluster->gangs, link) {
            bool runs = false;
            LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
                bool counts = pod->node && queue_is_within(gang->queue, queue);
                totals_add(&used, cluster, pod->spec->shape->requests, counts);
                runs |= counts;
            }
            running += runs;
        }
        if (running != queue->running_gangs ||
            memcmp(&used, &queue->used, cluster->column_count * sizeof *used.of) != 0)
            return g_strdup_printf("the use of queue %s", symbol_text(queue->name));
    }
    return NULL;
}

static char *audit_gangs(const struct core *core)
{
    LIST_FOR_EACH (struct gang, gang, &core->cluster->gangs, link) {
        const struct gang_record *record = gang->record;
        if (!record || !record->is_ours || list_has(&core->work_queue, &record->work_link))
            continue;
        struct member_counts counts = members_count(gang);
        if (memcmp(&counts, &record->state.counts, sizeof counts) != 0)
            return g_strdup_printf("the members of %s", gang->key.name);
    }
    return NULL;
}

char *core_audit(struct core *core)
{
    char *difference = audit_nodes(core->cluster);
    difference = difference ? difference : audit_queues(core->cluster);
    difference = difference ? difference : audit_gangs(core);
    if (difference || core->must_recount || core->must_reconcile_all) /* The next pass counts the rest anew. */
        return difference;
    const char *what = quota_audit(&core->quota);
    what = what ? what : fit_counts_audit(core->attempts.fit_counts);
    return g_strdup(what ? what : wake_audit(&core->pending));
}
