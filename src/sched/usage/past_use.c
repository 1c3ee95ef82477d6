/* Judges past use: a queue's against its share, and a namespace's against the others in its queue. Both are taken as
 * averages over the window, so a young record counts as much as an old one. */
#include "sched/usage/internal.h"

#include <math.h>
#include <string.h>

enum {
    JUDGEMENTS_PER_WINDOW = 256,
    EXCESS_STEPS = 32, /* To a whole share. Finer differences would only make the order churn. */
};
#define EXCESS_MAX 1e6
#define HEAVY_MARGIN 1.05 /* Over the mean, to become heavy. It stays so until it is back at the mean. */
#define DEVICES_MIN 0.01  /* A queue that averaged fewer is judged in CPU and memory. */
#define NOT_STATED (-1.0)

struct judgement {
    struct usage *usage;
    const struct past_use_observer *observer;
    int columns;
    GHashTable *slots; /* By a pool's name: its first cell, plus one. */
    size_t cells;
    double *capacity; /* By pool and column. */
    bool is_extended[RESOURCE_COLUMNS_MAX], is_basic[RESOURCE_COLUMNS_MAX];
};

/* What a queue is entitled to in one resource. */
struct share {
    double part;   /* Of each pool, by weight; */
    double stated; /* or else an amount in all, from its `deserved` or that of a queue above it. */
    double guarantee;
};

static void list_pools(struct judgement *judgement)
{
    const struct cluster *cluster = judgement->usage->cluster;
    judgement->cells = (size_t)cluster->pools->len * judgement->columns;
    judgement->capacity = g_new0(double, judgement->cells + 1);
    ARRAY_FOR_EACH (const struct pool, pool, cluster->pools) {
        size_t slot = GPOINTER_TO_SIZE(g_hash_table_lookup(judgement->slots, GUINT_TO_POINTER(pool->name)));
        slot = slot ? slot : (size_t)pool->index * judgement->columns + 1;
        g_hash_table_insert(judgement->slots, GUINT_TO_POINTER(pool->name), GSIZE_TO_POINTER(slot));
        for (int column = 0; column < judgement->columns; column++)
            judgement->capacity[slot - 1 + column] += (double)saturate(pool->allocatable.of[column]);
    }
    for (int column = 0; column < judgement->columns; column++) {
        symbol name = cluster->columns[column].name;
        judgement->is_extended[column] = strchr(symbol_text(name), '/');
        judgement->is_basic[column] = name == resource_cpu() || name == resource_memory();
    }
}

/* Adds its average use to sums by column, and unless they are NULL, by cell. Room that has gone is left out. */
static void add_namespace(const struct judgement *judgement, const struct usage_namespace *namespace, double *by_column,
                          double *by_cell)
{
    LIST_FOR_EACH (struct usage_account, account, &namespace->accounts, link) {
        size_t slot = GPOINTER_TO_SIZE(g_hash_table_lookup(judgement->slots, GUINT_TO_POINTER(account->pool)));
        SLICE_FOR_EACH (sum, account->sums) {
            int column = cluster_column(judgement->usage->cluster, sum->resource);
            if (!slot || column == NO_COLUMN || judgement->capacity[slot - 1 + column] <= 0)
                continue;
            by_column[column] += sum->recent / judgement->usage->window_s;
            if (by_cell)
                by_cell[slot - 1 + column] += sum->recent / judgement->usage->window_s;
        }
    }
}

static const bool *judged_columns(const struct judgement *judgement, const double *by_column)
{
    for (int column = 0; column < judgement->columns; column++)
        if (judgement->is_extended[column] && by_column[column] >= DEVICES_MIN)
            return judgement->is_extended;
    return judgement->is_basic;
}

static void mark_heavy(struct usage_queue *queue, const struct past_use_observer *observer)
{
    double sum = 0, count = 0;
    LIST_FOR_EACH (struct usage_namespace, namespace, &queue->namespaces, link) {
        namespace->is_counted = namespace->gangs.first;
        sum += namespace->is_counted ? namespace->part : 0;
        count += namespace->is_counted;
    }
    LIST_FOR_EACH (struct usage_namespace, namespace, &queue->namespaces, link) {
        bool was_heavy = namespace->is_heavy;
        namespace->is_heavy = namespace->is_counted && namespace->part * count > sum * (was_heavy ? 1 : HEAVY_MARGIN);
        if (namespace->is_heavy != was_heavy)
            LIST_FOR_EACH (struct usage_entry, entry, &namespace->gangs, link)
                observer->namespace_flipped(observer->context, entry);
    }
}

/* Adds the use of the queue's own gangs to the cells. */
static void weigh_namespaces(const struct judgement *judgement, const struct usage_queue *queue, double *by_cell)
{
    double all[RESOURCE_COLUMNS_MAX] = {0}, own[RESOURCE_COLUMNS_MAX];
    LIST_FOR_EACH (struct usage_namespace, namespace, &queue->namespaces, link)
        add_namespace(judgement, namespace, all, by_cell);
    const bool *is_judged = judged_columns(judgement, all);
    LIST_FOR_EACH (struct usage_namespace, namespace, &queue->namespaces, link) {
        memset(own, 0, judgement->columns * sizeof *own);
        add_namespace(judgement, namespace, own, NULL);
        for (int column = 0; column < judgement->columns; column++)
            if (is_judged[column] && all[column] > 0)
        namespace->part = MAX(namespace->part, own[column] / all[column]);
    }
}

/* What it borrowed, over what it used within its share. With one pool that is its use over its share, less one; and a
 * pool that it left alone does not make up for one that it filled. */
static double excess_of(const struct judgement *judgement, const struct share *shares, const double *by_cell)
{
    double used[RESOURCE_COLUMNS_MAX] = {0}, by_weight[RESOURCE_COLUMNS_MAX] = {0}, excess = 0;
    for (size_t first = 0; first < judgement->cells; first += judgement->columns) {
        for (int column = 0; column < judgement->columns; column++) {
            used[column] += by_cell[first + column];
            by_weight[column] +=
                MIN(by_cell[first + column], shares[column].part * judgement->capacity[first + column]);
        }
    }
    const bool *is_judged = judged_columns(judgement, used);
    for (int column = 0; column < judgement->columns; column++) {
        const struct share *share = &shares[column];
        double within = MAX(share->stated >= 0 ? MAX(share->stated, 1) : by_weight[column], share->guarantee);
        if (is_judged[column] && within > 0)
            excess = MAX(excess, used[column] / within - 1);
    }
    return round(MIN(excess, EXCESS_MAX) * EXCESS_STEPS) / EXCESS_STEPS;
}

static double weight_of(const struct cluster *cluster, const struct queue *queue)
{
    return queue->spec ? queue->spec->weight : queue == cluster->default_queue;
}

static void inherit(const struct judgement *judgement, const struct queue *queue, double part,
                    const struct share *above, struct share *shares)
{
    for (int column = 0; column < judgement->columns; column++) {
        symbol resource = judgement->usage->cluster->columns[column].name;
        const struct amount *stated = queue->spec ? amounts_find(queue->spec->deserved, resource) : NULL;
        double inherited = above[column].stated >= 0 ? above[column].stated * part : NOT_STATED;
        shares[column] = (struct share){above[column].part * part, stated ? (double)stated->value : inherited};
    }
}

static bool has_past(const struct usage *usage)
{
    return usage->half_life_ms && usage->window_s > 0;
}

/* Returns its use with that of the queues below, by cell, which the caller frees; NULL for none. It also fills in the
 * guarantees of `shares`. */
static double *judge_queue(const struct judgement *judgement, struct queue *queue, struct share *shares)
{
    const struct cluster *cluster = judgement->usage->cluster;
    const struct usage_queue *own = usage_find_queue(judgement->usage, queue->name);
    double *by_cell = own && has_past(judgement->usage) ? g_new0(double, judgement->cells + 1) : NULL;
    if (by_cell)
        weigh_namespaces(judgement, own, by_cell);

    double weights = 0;
    ARRAY_FOR_EACH (struct queue, child, queue->children)
        weights += weight_of(cluster, child);
    g_autofree struct share *below = queue->children->len ? g_new0(struct share, judgement->columns + 1) : NULL;
    ARRAY_FOR_EACH (struct queue, child, below ? queue->children : NULL) {
        inherit(judgement, child, weight_of(cluster, child) / MAX(weights, 1), shares, below);
        g_autofree double *more = judge_queue(judgement, child, below);
        for (int column = 0; column < judgement->columns; column++)
            shares[column].guarantee += below[column].guarantee;
        if (!by_cell)
            by_cell = g_steal_pointer(&more);
        for (size_t i = 0; more && i < judgement->cells; i++)
            by_cell[i] += more[i];
    }
    for (int column = 0; column < judgement->columns && queue->spec; column++)
        shares[column].guarantee =
            MAX(shares[column].guarantee, (double)amounts_get(queue->spec->guarantee, cluster->columns[column].name));
    double excess = by_cell && queue->parent ? excess_of(judgement, shares, by_cell) : 0;
    judgement->observer->queue_judged(judgement->observer->context, queue, excess);
    return by_cell;
}

static void judge_all(struct usage *usage, const struct past_use_observer *observer)
{
    usage_settle_all(usage);
    usage_collect(usage, false);
    LIST_FOR_EACH (struct usage_queue, queue, &usage->queues, link)
        LIST_FOR_EACH (struct usage_namespace, namespace, &queue->namespaces, link)
    namespace->part = 0;
    g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);
    struct judgement judgement = {usage, observer, usage->cluster->column_count, slots};
    list_pools(&judgement);
    struct share whole[RESOURCE_COLUMNS_MAX];
    for (int column = 0; column < RESOURCE_COLUMNS_MAX; column++)
        whole[column] = (struct share){1, NOT_STATED};
    g_free(judge_queue(&judgement, usage->cluster->root_queue, whole));
    g_free(judgement.capacity);
    LIST_FOR_EACH (struct usage_queue, queue, &usage->queues, link)
        mark_heavy(queue, observer);
}

void usage_judge(struct usage *usage, const struct past_use_observer *observer)
{
    if (usage->now_ms >= usage->judge_at_ms) {
        judge_all(usage, observer);
        double step_ms = MIN(usage->window_s * SECOND_MS / JUDGEMENTS_PER_WINDOW, (double)HOUR_MS);
        usage->judged_ms = usage->now_ms;
        usage->judge_at_ms =
            usage->half_life_ms ? saturating_add(usage->now_ms, MAX((int64_t)step_ms, SECOND_MS)) : NEVER;
    }
    LIST_FOR_EACH (struct usage_queue, queue, &usage->arrivals, arrival_link) {
        list_remove(&usage->arrivals, &queue->arrival_link);
        mark_heavy(queue, observer);
    }
}

void usage_note_shares(struct usage *usage)
{
    if (usage->half_life_ms)
        usage->judge_at_ms = MIN(usage->judge_at_ms, usage->judged_ms + SECOND_MS);
}

bool usage_is_heavy(const struct usage_entry *entry)
{
    return entry->namespace && entry->namespace->is_heavy;
}
