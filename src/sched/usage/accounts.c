/* Finds, makes and drops the accounts. */
#include "sched/usage/internal.h"

/* Past use that averages less than this, in cores, GiB or devices, is forgotten. */
#define NEGLIGIBLE 1e-5
#define GIB 0x1p30

struct usage_queue *usage_find_queue(const struct usage *usage, symbol name)
{
    return g_hash_table_lookup(usage->by_name, GUINT_TO_POINTER(name));
}

static struct usage_queue *obtain_queue(struct usage *usage, symbol name)
{
    struct usage_queue *queue = usage_find_queue(usage, name);
    if (queue)
        return queue;
    queue = g_new(struct usage_queue, 1);
    *queue = (struct usage_queue){symbol_retain(name), .by_name = g_hash_table_new(NULL, NULL)};
    list_append(&usage->queues, &queue->link);
    g_hash_table_insert(usage->by_name, GUINT_TO_POINTER(name), queue);
    return queue;
}

static struct usage_namespace *obtain_namespace(struct usage *usage, symbol queue_name, symbol name)
{
    struct usage_queue *queue = obtain_queue(usage, queue_name);
    struct usage_namespace *namespace = g_hash_table_lookup(queue->by_name, GUINT_TO_POINTER(name));
    if (namespace)
        return namespace;
    namespace = g_new(struct usage_namespace, 1);
    *namespace = (struct usage_namespace){queue, symbol_retain(name)};
    list_append(&queue->namespaces, &namespace->link);
    g_hash_table_insert(queue->by_name, GUINT_TO_POINTER(name), namespace);
    return namespace;
}

struct usage_namespace *usage_obtain_namespace(struct usage *usage, symbol queue, symbol name)
{
    if (!usage->last || usage->last->name != name || usage->last->queue->name != queue)
        usage->last = obtain_namespace(usage, queue, name);
    return usage->last;
}

static struct usage_account *obtain_account(struct usage *usage, symbol queue, symbol name, symbol pool, bool must)
{
    struct usage_namespace *namespace = usage_obtain_namespace(usage, queue, name);
    LIST_FOR_EACH (struct usage_account, account, &namespace->accounts, link)
        if (account->pool == pool)
            return account;
    if (usage->accounts >= USAGE_ACCOUNTS_MAX && !must)
        return NULL;
    usage->accounts++;
    struct usage_account *account = g_new(struct usage_account, 1);
    *account = (struct usage_account){namespace, symbol_retain(pool), .settled_ms = usage->now_ms};
    list_append(&namespace->accounts, &account->link);
    return account;
}

struct usage_account *usage_obtain_account(struct usage *usage, symbol queue, symbol namespace, symbol pool)
{
    struct usage_account *account = obtain_account(usage, queue, namespace, pool, false);
    if (account)
        return account;
    symbol other = symbol_intern(USAGE_OTHER);
    const struct queue *known = cluster_find_queue(usage->cluster, queue);
    bool exists = known && (known->spec || known == usage->cluster->default_queue);
    account = obtain_account(usage, exists ? queue : other, other, pool, true);
    symbol_release(other);
    return account;
}

struct usage_sum *usage_obtain_sum(struct usage_account *account, symbol resource)
{
    SLICE_FOR_EACH (sum, account->sums)
        if (sum->resource == resource)
            return sum;
    if (account->sums.count == RESOURCE_COLUMNS_MAX)
        return NULL;
    account->sums.items = g_renew(struct usage_sum, account->sums.items, account->sums.count + 1);
    struct usage_sum *sum = SLICE_PUSH(account->sums);
    *sum = (struct usage_sum){symbol_retain(resource)};
    return sum;
}

static bool is_forgotten(const struct usage *usage, const struct usage_account *account)
{
    if (account->pods)
        return false;
    SLICE_FOR_EACH (sum, account->sums) {
        double unit = resource_is_in_bytes(sum->resource) ? GIB : (double)resource_unit(sum->resource);
        if (sum->used > 0 || sum->lost > 0 || sum->recent > NEGLIGIBLE * unit * usage->window_s)
            return false;
    }
    return true;
}

static void drop_account(struct usage *usage, struct usage_account *account)
{
    usage->accounts--;
    list_remove(&account->namespace->accounts, &account->link);
    SLICE_FOR_EACH (sum, account->sums)
        symbol_release(sum->resource);
    symbol_release(account->pool);
    g_free(account->sums.items);
    g_free(account);
}

static void drop_namespace(struct usage_namespace *namespace)
{
    list_remove(&namespace->queue->namespaces, &namespace->link);
    g_hash_table_remove(namespace->queue->by_name, GUINT_TO_POINTER(namespace->name));
    symbol_release(namespace->name);
    g_free(namespace);
}

static void drop_queue(struct usage *usage, struct usage_queue *queue)
{
    list_remove(&usage->queues, &queue->link);
    list_remove(&usage->arrivals, &queue->arrival_link);
    g_hash_table_remove(usage->by_name, GUINT_TO_POINTER(queue->name));
    g_hash_table_unref(queue->by_name);
    symbol_release(queue->name);
    g_free(queue);
}

void usage_collect(struct usage *usage, bool everything)
{
    bool has_accounts = false;
    usage->last = NULL;
    LIST_FOR_EACH (struct usage_queue, queue, &usage->queues, link) {
        LIST_FOR_EACH (struct usage_namespace, namespace, &queue->namespaces, link) {
            LIST_FOR_EACH (struct usage_account, account, &namespace->accounts, link)
                if (everything || is_forgotten(usage, account))
                    drop_account(usage, account);
            has_accounts |= namespace->accounts.first != NULL;
            if (!namespace->accounts.first && !namespace->gangs.first)
                drop_namespace(namespace);
        }
        if (!queue->namespaces.first)
            drop_queue(usage, queue);
    }
    if (!has_accounts) {
        usage->window_s = 0;
        usage->window_ms = 0;
    }
}
