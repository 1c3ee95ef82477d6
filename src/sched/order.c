#include "sched/order.h"

#include "sched/share/fairness.h"

static void count_awake(const struct queue *queue, int delta)
{
    for (; queue; queue = queue->parent)
        queue->share->awake_count += delta;
}

void order_add(struct core *core, struct cohort *cohort)
{
    cohort->line = cohort->demand.urgent ? core->urgent : cohort->demand.queue->share->awake;
    g_tree_insert(cohort->line, cohort, cohort);
    count_awake(cohort->demand.queue, !cohort->demand.urgent);
}

void order_remove(struct cohort *cohort)
{
    g_tree_remove(g_steal_pointer(&cohort->line), cohort);
    count_awake(cohort->demand.queue, -!cohort->demand.urgent);
}

void order_recount(struct core *core)
{
    ARRAY_FOR_EACH (struct queue, queue, core->cluster->queues)
        queue->share->awake_count = 0;
    ARRAY_FOR_EACH (struct queue, queue, core->cluster->queues)
        count_awake(queue, g_tree_nnodes(queue->share->awake));
}

int order_compare(const struct core *core, const struct progress *a, const struct progress *b)
{
    const struct queue *first = a->gang->queue, *second = b->gang->queue;
    if (!a->cohort->demand.urgent && !b->cohort->demand.urgent && fairness_find_rivals(&first, &second)) {
        int order = COMPARE(queue_priority(second), queue_priority(first));
        if (!order)
            order = COMPARE(fairness_share(core, first), fairness_share(core, second));
        if (order)
            return order;
    }
    return cohort_compare_gangs(a, b);
}

static struct cohort *next_below(const struct core *core, const struct queue *queue)
{
    struct cohort *best = NULL;
    ARRAY_FOR_EACH (struct queue, child, queue->children) {
        struct cohort *next = child->share->awake_count ? next_below(core, child) : NULL;
        if (next && (!best || order_compare(core, next->head, best->head) < 0))
            best = next;
    }
    struct cohort *own = tree_first(queue->share->awake);
    return own && (!best || cohort_compare(own, best) < 0) ? own : best;
}

struct cohort *order_next(const struct core *core)
{
    struct cohort *urgent = tree_first(core->urgent);
    return urgent ? urgent : next_below(core, core->cluster->root_queue);
}

bool order_is_contested(const struct core *core, const struct queue *queue)
{
    return core->cluster->root_queue->share->awake_count > (uint32_t)g_tree_nnodes(queue->share->awake);
}
