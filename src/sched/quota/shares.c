#include "sched/quota/shares.h"

static int64_t weight_of(const struct queue *queue)
{
    return queue->spec ? queue->spec->weight : 1;
}

static const struct amount *stated_deserved(const struct queue *queue, symbol resource)
{
    return queue->spec ? amounts_find(queue->spec->deserved, resource) : NULL;
}

/* At least the sum of its children's. */
static int64_t guarantee_of(const struct queue *queue, symbol resource)
{
    int64_t below = 0;
    ARRAY_FOR_EACH (struct queue, child, queue->account->guaranteed)
        below = saturating_add(below, guarantee_of(child, resource));
    return MAX(below, queue->spec ? amounts_get(queue->spec->guarantee, resource) : 0);
}

static wide_int use_of(const struct queue *queue, int column)
{
    return queue->used.of[column] + queue->account->set_aside.of[column];
}

int64_t shares_dominant(const struct quota *quota, const struct queue *queue)
{
    if (queue->account->share >= 0)
        return queue->account->share;
    int64_t share = 0;
    for (int column = 0; column < quota->cluster->column_count; column++) {
        symbol resource = quota->cluster->columns[column].name;
        const struct amount *stated = stated_deserved(queue, resource);
        wide_int use = saturate(use_of(queue, column));
        if (use <= 0 || (resource == resource_pods() && !stated))
            continue;
        wide_int by_weight = quota->cluster->columns[column].total_allocatable * weight_of(queue);
        wide_int entitlement =
            stated ? stated->value : by_weight / MAX(queue->parent ? queue->parent->account->children_weight : 1, 1);
        entitlement = MAX(MAX(entitlement, guarantee_of(queue, resource)), 1);
        share = MAX(share, saturate(use * SHARE_WHOLE / entitlement));
    }
    wide_int excess = queue->account->past_excess, sum = share + excess;
    return queue->account->share = saturate(share < SHARE_WHOLE ? sum * SHARE_WHOLE / (SHARE_WHOLE + excess) : sum);
}

/* The most that weight can give the queue. */
static wide_int appetite(const struct queue *queue, int column, symbol resource)
{
    const struct amount *capability = queue->spec ? amounts_find(queue->spec->capability, resource) : NULL;
    wide_int asked = use_of(queue, column) + queue->account->waiting.of[column];
    return capability ? MIN(asked, capability->value) : asked;
}

/* Gives each child its floor or its stated amount, and returns what is left. A stated amount is taken from the others
 * only as far as the queue asks for it. `open` gets the children whose part depends on their weight. */
static wide_int give_floors(const struct queue *parent, int column, symbol resource, GPtrArray *open)
{
    wide_int left = saturate(parent->account->deserved.of[column]);
    ARRAY_FOR_EACH (struct queue, child, parent->children) {
        const struct amount *stated = stated_deserved(child, resource);
        wide_int floor = guarantee_of(child, resource), asked = appetite(child, column, resource);
        child->account->deserved.of[column] = MAX(floor, stated ? stated->value : 0);
        if (!stated && asked > floor)
            g_ptr_array_add(open, child);
        else
            left -= MAX(floor, stated ? MIN(stated->value, asked) : 0);
    }
    return MAX(left, 0);
}

/* Splits what is left by weight, and takes out of `open` the children for which that is too little or too much:
 * whichever kind weighs more, since those are sure to end at their bound. False if all can stay. */
static bool settle_bounded(GPtrArray *open, int column, symbol resource, wide_int *left)
{
    wide_int weights = 0, balance = 0, whole = *left;
    ARRAY_FOR_EACH (struct queue, child, open)
        weights += weight_of(child);
    ARRAY_FOR_EACH (struct queue, child, open) {
        wide_int part = whole * weight_of(child) / weights;
        child->account->deserved.of[column] =
            CLAMP(part, guarantee_of(child, resource), appetite(child, column, resource));
        balance += child->account->deserved.of[column] - part;
    }
    for (guint i = open->len; i-- > 0 && balance;) {
        const struct queue *child = open->pdata[i];
        wide_int given = child->account->deserved.of[column], part = whole * weight_of(child) / weights;
        if (balance > 0 ? given <= part : given >= part)
            continue;
        *left = MAX(*left - given, 0);
        g_ptr_array_remove_index_fast(open, i);
    }
    return balance != 0;
}

static void divide(const struct cluster *cluster, const struct queue *parent, int column, GPtrArray *open)
{
    symbol resource = cluster->columns[column].name;
    g_ptr_array_set_size(open, 0);
    wide_int left = give_floors(parent, column, resource, open);
    while (settle_bounded(open, column, resource, &left))
        continue;
    ARRAY_FOR_EACH (struct queue, child, parent->children)
        if (child->children->len)
            divide(cluster, child, column, open);
}

const struct totals *shares_deserved(struct quota *quota, const struct queue *queue)
{
    if (quota->deserved_is_current)
        return &queue->account->deserved;
    const struct cluster *cluster = quota->cluster;
    const struct queue *root = cluster->root_queue;
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (int column = 0; column < cluster->column_count; column++) {
        /* What other schedulers' pods take is not ours to share out. */
        const struct column *values = &cluster->columns[column];
        root->account->deserved.of[column] = MIN(values->total_free + root->used.of[column], values->total_allocatable);
        divide(cluster, root, column, open);
    }
    quota->deserved_is_current = true;
    return &queue->account->deserved;
}

int shares_compare_use(struct quota *quota, const struct queue *queue, amounts list, int extra)
{
    const struct totals *deserved = shares_deserved(quota, queue);
    int highest = -1;
    SLICE_FOR_EACH (amount, list) {
        int column = cluster_column(quota->cluster, amount->name);
        wide_int use = queue->used.of[column] + (wide_int)extra * amount->value;
        highest = MAX(highest, COMPARE(use, deserved->of[column]));
    }
    return highest;
}
