#include "sched/quota/quota.h"

#include <string.h>

#define SUM(field) offsetof(struct queue_account, field)

static struct totals *sum_of(const struct queue *queue, size_t offset)
{
    return (struct totals *)(void *)((char *)queue->account + offset);
}

static void count(const struct cluster *cluster, const struct queue *queue, size_t sum, amounts list, int sign)
{
    for (; queue && list.count; queue = queue->parent)
        totals_add(sum_of(queue, sum), cluster, list, sign);
}

void quota_open(struct queue *queue)
{
    if (queue->account)
        return;
    queue->account = g_new(struct queue_account, 1);
    *queue->account = (struct queue_account){queue, .guaranteed = g_ptr_array_new(), .share = -1};
}

void quota_close(struct quota *quota, struct queue *queue)
{
    if (!queue->account)
        return;
    list_remove(&quota->changed, &queue->account->link);
    g_ptr_array_unref(queue->account->guaranteed);
    g_clear_pointer(&queue->account, g_free);
}

void quota_note_use(struct quota *quota, const struct queue *queue)
{
    quota->deserved_is_current = false;
    for (; queue; queue = queue->parent) {
        struct queue_account *account = queue->account;
        if (!account || account->share < 0)
            continue;
        account->share = -1;
        if (!list_has(&quota->changed, &account->link))
            list_append(&quota->changed, &account->link);
    }
}

void quota_set_past_use(struct quota *quota, struct queue *queue, int64_t excess)
{
    if (queue->account->past_excess != excess)
        quota_note_use(quota, queue);
    queue->account->past_excess = excess;
}

struct queue *quota_take_changed(struct quota *quota)
{
    struct queue_account *account = LIST_ITEM(quota->changed.first, struct queue_account, link);
    if (account)
        list_remove(&quota->changed, &account->link);
    return account ? account->queue : NULL;
}

/* Whether there is a guarantee in or below the queue. */
static bool list_guaranteed(const struct queue *queue)
{
    g_ptr_array_set_size(queue->account->guaranteed, 0);
    ARRAY_FOR_EACH (struct queue, child, queue->children)
        if (list_guaranteed(child))
            g_ptr_array_add(queue->account->guaranteed, child);
    return queue->account->guaranteed->len || (queue->spec && queue->spec->guarantee.count);
}

void quota_recount(struct quota *quota)
{
    const struct cluster *cluster = quota->cluster;
    ARRAY_FOR_EACH (struct queue, queue, cluster->queues) {
        quota_open(queue);
        totals_clear(&queue->account->set_aside, cluster);
        totals_clear(&queue->account->waiting, cluster);
        queue->account->share = -1;
        queue->account->children_weight = 0;
        ARRAY_FOR_EACH (struct queue, child, queue->children)
            queue->account->children_weight += child->spec ? child->spec->weight : child == cluster->default_queue;
    }
    list_guaranteed(cluster->root_queue);
    LIST_FOR_EACH (struct quota_entry, entry, &quota->entries, link) {
        count(cluster, entry->queue, SUM(set_aside), entry->set_aside, +1);
        count(cluster, entry->queue, SUM(waiting), entry->waiting, +1);
    }
    quota->deserved_is_current = false;
}

static bool has_less(amounts now, amounts before)
{
    SLICE_FOR_EACH (amount, before)
        if (amounts_get(now, amount->name) < amount->value)
            return true;
    return false;
}

static enum quota_change replace(struct quota *quota, struct quota_entry *entry, struct queue *queue, size_t sum,
                                 amounts *list, const struct totals *totals)
{
    struct amount buffer[RESOURCE_COLUMNS_MAX];
    amounts fresh = totals ? amounts_in(buffer, quota->cluster, totals) : (amounts){0};
    enum quota_change change = has_less(fresh, *list) ? QUOTA_LESS : has_less(*list, fresh) ? QUOTA_MORE : QUOTA_SAME;
    if (!change)
        return change;
    count(quota->cluster, queue, sum, *list, -1);
    count(quota->cluster, queue, sum, fresh, +1);
    g_free(list->items);
    *list = amounts_copy(fresh);
    entry->queue = queue;
    list_remove(&quota->entries, &entry->link);
    if (entry->set_aside.count || entry->waiting.count)
        list_append(&quota->entries, &entry->link);
    quota_note_use(quota, sum == SUM(set_aside) ? queue : NULL);
    return change;
}

enum quota_change quota_set_aside(struct quota *quota, struct quota_entry *entry, struct queue *queue,
                                  const struct totals *totals)
{
    return replace(quota, entry, queue, SUM(set_aside), &entry->set_aside, totals);
}

enum quota_change quota_set_waiting(struct quota *quota, struct quota_entry *entry, struct queue *queue,
                                    const struct totals *totals)
{
    return replace(quota, entry, queue, SUM(waiting), &entry->waiting, totals);
}

static void count_tentatively(const struct cluster *cluster, struct txn *txn, const struct queue *queue, size_t sum,
                              amounts list, int sign)
{
    for (; queue; queue = queue->parent)
        SLICE_FOR_EACH (amount, list)
            if (cluster_column(cluster, amount->name) != NO_COLUMN)
                txn_count(txn, &sum_of(queue, sum)->of[cluster_column(cluster, amount->name)],
                          (wide_int)sign * amount->value);
}

void quota_count_aside(const struct quota *quota, struct txn *txn, struct queue *queue, amounts list, int sign)
{
    count_tentatively(quota->cluster, txn, queue, SUM(set_aside), list, sign);
}

void quota_count_freed(const struct quota *quota, struct txn *txn, const struct pod *pod, int sign)
{
    count_tentatively(quota->cluster, txn, pod->gang->queue, SUM(freed), pod->spec->shape->requests, sign);
}

const char *quota_audit(const struct quota *quota)
{
    const struct cluster *cluster = quota->cluster;
    size_t bytes = cluster->column_count * sizeof(wide_int);
    ARRAY_FOR_EACH (struct queue, queue, cluster->queues) {
        struct totals set_aside, waiting;
        totals_clear(&set_aside, cluster);
        totals_clear(&waiting, cluster);
        LIST_FOR_EACH (struct quota_entry, entry, &quota->entries, link) {
            totals_add(&set_aside, cluster, entry->set_aside, queue_is_within(entry->queue, queue));
            totals_add(&waiting, cluster, entry->waiting, queue_is_within(entry->queue, queue));
        }
        if (memcmp(&set_aside, &queue->account->set_aside, bytes) != 0)
            return "what is set aside in a queue";
        if (memcmp(&waiting, &queue->account->waiting, bytes) != 0)
            return "what waits in a queue";
    }
    return NULL;
}
