#include "model/txn.h"

#include "model/internal.h"

#include <assert.h>

enum change_kind { REMOVED, RESTORED, ADDED, WITHHELD, REPLACED, CREATED, COUNTED, GANGS_COUNTED };

struct change {
    enum change_kind kind;
    int column;
    union {
        struct pod *pod;
        struct node *node;
        const struct object *object; /* Retained: what was replaced, or what was created. */
        wide_int *sum;
        struct queue *queue;
    };
    wide_int value;
};

struct txn {
    struct cluster *cluster;
    struct change *changes;
    size_t count, capacity;
};

struct txn *txn_create(struct cluster *cluster)
{
    return g_memdup2(&(struct txn){cluster}, sizeof(struct txn));
}

void txn_destroy(struct txn *txn)
{
    assert(!txn->count);
    g_free(txn->changes);
    g_free(txn);
}

size_t txn_checkpoint(const struct txn *txn)
{
    return txn->count;
}

/* Before the change is made, so that it is not taken for a real one. */
static void record(struct txn *txn, struct change change)
{
    if (txn->count == txn->capacity)
        txn->changes = g_renew(struct change, txn->changes, txn->capacity = 2 * txn->capacity + 64);
    txn->changes[txn->count++] = change;
    txn->cluster->is_tentative = true;
}

static void undo(struct cluster *cluster, const struct change *change)
{
    switch (change->kind) {
    case REMOVED: room_set_removed(cluster, change->pod, false); break;
    case RESTORED: room_set_removed(cluster, change->pod, true); break;
    case ADDED:
        room_exit(cluster, change->pod);
        change->pod->held = false;
        break;
    case WITHHELD: room_withhold(cluster, change->node, change->column, -(int64_t)change->value); break;
    case REPLACED:
    case CREATED:
        (change->kind == REPLACED ? cluster_put : cluster_delete)(cluster, change->object);
        object_release(change->object);
        break;
    case GANGS_COUNTED: change->queue->running_gangs -= (int32_t)change->value; break;
    case COUNTED: *change->sum -= change->value; break;
    }
}

void txn_rollback(struct txn *txn, size_t checkpoint)
{
    while (txn->count > checkpoint)
        undo(txn->cluster, &txn->changes[--txn->count]);
    txn->cluster->is_tentative = txn->count > 0;
}

void txn_remove(struct txn *txn, struct pod *pod)
{
    assert(!pod->removed);
    record(txn, (struct change){REMOVED, .pod = pod});
    room_set_removed(txn->cluster, pod, true);
}

void txn_restore(struct txn *txn, struct pod *pod)
{
    assert(pod->removed);
    record(txn, (struct change){RESTORED, .pod = pod});
    room_set_removed(txn->cluster, pod, false);
}

void txn_add(struct txn *txn, struct pod *pod, struct node *node)
{
    record(txn, (struct change){ADDED, .pod = pod});
    room_enter(txn->cluster, pod, node);
}

void txn_hold(struct txn *txn, struct pod *pod, struct node *node, int64_t due_ms)
{
    assert(!pod->gang);
    pod->held = true;
    txn_add(txn, pod, node);
    pod->placed_ms = due_ms;
}

void txn_withhold(struct txn *txn, struct node *node, const struct totals *totals)
{
    struct cluster *cluster = txn->cluster;
    for (int column = 0; column < cluster->column_count; column++) {
        wide_int value = totals->of[column];
        /* A node that is this far overcommitted takes nothing anyway, and the amount could not be given back. */
        if (value <= 0 || cluster->columns[column].free[node->index] - value <= INT64_MIN)
            continue;
        record(txn, (struct change){WITHHELD, column, .node = node, .value = saturate(value)});
        room_withhold(cluster, node, column, saturate(value));
    }
}

void txn_set_free(struct txn *txn, struct node *node, const int64_t *free)
{
    for (int column = 0; column < txn->cluster->column_count; column++) {
        wide_int value = (wide_int)txn->cluster->columns[column].free[node->index] - free[column];
        if (!value || value <= INT64_MIN || value > INT64_MAX)
            continue;
        record(txn, (struct change){WITHHELD, column, .node = node, .value = value});
        room_withhold(txn->cluster, node, column, (int64_t)value);
    }
}

void txn_charge(struct txn *txn, struct use_key key, const wide_int *use, int32_t gangs, bool takes_room)
{
    struct cluster *cluster = txn->cluster;
    struct pool *pool = cluster->pools->pdata[key.pool];
    for (struct queue *queue = key.queue; queue && gangs; queue = queue->parent) {
        record(txn, (struct change){GANGS_COUNTED, .queue = queue, .value = gangs});
        queue->running_gangs += gangs;
    }
    for (int column = 0; column < cluster->column_count; column++) {
        if (!use[column])
            continue;
        for (struct queue *queue = key.queue; queue; queue = queue->parent) {
            txn_count(txn, &queue->used.of[column], use[column]);
            wide_int *in_pool = queue_used_in(cluster, queue, key.pool) + (key.is_usable ? 0 : cluster->column_count);
            txn_count(txn, &in_pool[column], use[column]);
        }
        if (takes_room)
            txn_count(txn, &cluster->columns[column].total_free, -use[column]);
        if (takes_room && key.is_usable) {
            txn_count(txn, &pool->free.of[column], -use[column]);
            txn_count(txn, &cluster->usable.free.of[column], -use[column]);
        }
    }
}

void txn_put(struct txn *txn, const struct object *object)
{
    const struct object *old = cluster_find_object(txn->cluster, object);
    object_retain(old ? old : object);
    record(txn, (struct change){old ? REPLACED : CREATED, .object = old ? old : object});
    cluster_put(txn->cluster, object);
}

void txn_count(struct txn *txn, wide_int *sum, wide_int delta)
{
    record(txn, (struct change){COUNTED, .sum = sum, .value = delta});
    *sum += delta;
}
