/* Order: which awake cohort is tried next. Urgent ones go first. Then, at each level of the queue tree, the higher
 * queue priority and the lower share; within a queue, see cohort_compare_gangs. */
#pragma once

#include "sched/cohort.h"

void order_add(struct core *core, struct cohort *cohort);
void order_remove(struct cohort *cohort);
void order_recount(struct core *core); /* After the queue tree has changed. */

struct cohort *order_next(const struct core *core); /* NULL if none is awake. */
int order_compare(const struct core *core, const struct progress *a, const struct progress *b);
bool order_is_contested(const struct core *core, const struct queue *queue); /* Another queue has a cohort awake. */

static inline bool order_has_awake(const struct core *core)
{
    return core->cluster->root_queue->share->awake_count || g_tree_nnodes(core->urgent);
}
