/* Integrates use over time, and cuts it into days. */
#include "sched/usage/internal.h"

#include <math.h>

enum { PERIODS_MAX = 48 }; /* They pile up only where they cannot be stored. */

struct usage *usage_create(const struct cluster *cluster, int64_t half_life_ms)
{
    struct usage *usage = g_new(struct usage, 1);
    *usage = (struct usage){cluster, half_life_ms, .by_name = g_hash_table_new(NULL, NULL),
                            .closed = usage_record_create(), .totals = usage_rows_create()};
    return usage;
}

void usage_destroy(struct usage *usage)
{
    usage_collect(usage, true);
    g_hash_table_unref(usage->by_name);
    usage_record_destroy(usage->closed);
    g_array_unref(usage->totals);
    g_free(usage);
}

/* Over some time, a decayed sum keeps a part of itself, and gains its rate times some seconds. */
struct decay {
    double kept, seconds;
};

static struct decay decay_over(const struct usage *usage, int64_t span_ms)
{
    if (!usage->half_life_ms)
        return (struct decay){0};
    double mean_life_ms = (double)usage->half_life_ms / G_LN2, gone = -expm1(-(double)span_ms / mean_life_ms);
    return (struct decay){1 - gone, gone * mean_life_ms / SECOND_MS};
}

void usage_settle(struct usage *usage, struct usage_account *account)
{
    int64_t span_ms = usage->now_ms - account->settled_ms;
    if (!span_ms)
        return;
    struct decay decay = decay_over(usage, span_ms);
    SLICE_FOR_EACH (sum, account->sums) {
        double rate = (double)saturate(sum->rate);
        sum->used += rate * (double)span_ms / SECOND_MS;
        sum->recent = sum->recent * decay.kept + rate * decay.seconds;
    }
    account->settled_ms = usage->now_ms;
}

void usage_settle_all(struct usage *usage)
{
    ACCOUNT_FOR_EACH (account, usage)
        usage_settle(usage, account);
    if (!usage->window_ms)
        return;
    struct decay decay = decay_over(usage, usage->now_ms - usage->window_ms);
    usage->window_s = usage->window_s * decay.kept + decay.seconds;
    usage->window_ms = usage->now_ms;
}

void usage_set_half_life(struct usage *usage, int64_t half_life_ms)
{
    usage_settle_all(usage);
    usage->half_life_ms = half_life_ms;
    usage->judge_at_ms = 0;
}

void usage_list_open_rows(struct usage *usage, GArray *rows)
{
    usage_settle_all(usage);
    ACCOUNT_FOR_EACH (account, usage)
        SLICE_FOR_EACH (sum, account->sums)
            if (sum->used > 0 || sum->lost > 0)
                usage_rows_add(rows, &(struct usage_row){
                                         {account_queue->name, account_namespace->name, account->pool, sum->resource},
                                         sum->used,
                                         sum->lost});
}

/* Queues that have gone are left out, so that the totals stay bounded. */
static void add_totals(const struct usage *usage, GArray *totals, const GArray *rows)
{
    GARRAY_FOR_EACH (const struct usage_row, row, rows) {
        struct usage_row total = *row;
        total.key[USAGE_NAMESPACE] = SYMBOL_NONE;
        if (cluster_find_queue(usage->cluster, row->key[USAGE_QUEUE]))
            usage_rows_add(totals, &total);
    }
}

static GArray *sum_totals(const struct usage *usage, const GArray *open_rows)
{
    GArray *totals = usage_rows_create();
    add_totals(usage, totals, usage->totals);
    add_totals(usage, totals, open_rows);
    usage_rows_sum(totals);
    return totals;
}

GArray *usage_totals(struct usage *usage)
{
    g_autoptr(GArray) rows = usage_rows_create();
    usage_list_open_rows(usage, rows);
    return sum_totals(usage, rows);
}

void usage_close_period(struct usage *usage)
{
    g_autoptr(GArray) rows = usage_rows_create();
    usage_list_open_rows(usage, rows);
    if (rows->len) {
        usage_record_add(usage->closed,
                         &(struct usage_period){usage->opened_ms, MAX(usage->now_ms, usage->opened_ms + 1), rows});
        GArray *totals = sum_totals(usage, rows);
        g_array_unref(usage->totals);
        usage->totals = totals;
    }
    usage_forget_before(usage, usage_month_start_ms(usage_month_of(usage->now_ms) - USAGE_MONTHS + 1));
    if (usage->closed->periods->len > PERIODS_MAX && !usage_record_join_oldest(usage->closed))
        g_array_remove_index(usage->closed->periods, 0);
    ACCOUNT_FOR_EACH (account, usage)
        SLICE_FOR_EACH (sum, account->sums)
            sum->used = sum->lost = 0;
    usage->opened_ms = usage->now_ms;
    usage_collect(usage, false);
}

void usage_advance(struct usage *usage, int64_t now_ms)
{
    if (now_ms <= usage->now_ms)
        return;
    /* After a leap of years, only the days that are kept are told apart. */
    int64_t kept_from_ms = now_ms - now_ms % USAGE_DAY_MS - USAGE_DAY_MS * 31 * USAGE_MONTHS;
    while (now_ms >= usage_day_end_ms(usage->opened_ms) && usage->now_ms < now_ms) {
        usage->now_ms = MAX(usage_day_end_ms(usage->opened_ms), usage->pods ? kept_from_ms : 0);
        usage_close_period(usage);
        if (!usage->pods)
            usage->now_ms = usage->opened_ms = now_ms;
    }
    usage->now_ms = now_ms;
}

static void charge(struct usage *usage, struct usage_account *account, const struct pod *pod, int delta, double lost_s)
{
    usage_settle(usage, account);
    symbol pods = resource_pods();
    SLICE_FOR_EACH (request, pod->spec->shape->requests) {
        struct usage_sum *sum = request->name == pods ? NULL : usage_obtain_sum(account, request->name);
        if (!sum)
            continue;
        sum->rate += (wide_int)delta * request->value;
        sum->lost += lost_s * (double)request->value;
    }
    account->pods += delta;
    usage->pods += delta;
    usage->counted_ms = usage->now_ms;
}

/* It is counted as the pod turns to go, so a leader who finds it terminating does not count it again. */
static double take_lost_seconds(const struct usage *usage, struct pod *pod)
{
    if (pod->work_is_lost || pod->spec->meta.terminating || !(pod->evicted_ms || pod->spec->disruption))
        return 0;
    pod->work_is_lost = true;
    return (double)MAX(usage->now_ms - pod->placed_ms, 0) / SECOND_MS;
}

void usage_note_pod(struct usage *usage, struct pod *pod, int delta)
{
    if (delta < 0 && pod->usage_account) {
        charge(usage, g_steal_pointer(&pod->usage_account), pod, -1, take_lost_seconds(usage, pod));
    } else if (delta > 0 && pod->gang) {
        usage->window_ms = usage->window_ms ? usage->window_ms : usage->now_ms;
        pod->usage_account =
            usage_obtain_account(usage, pod->gang->queue->name, pod->spec->meta.namespace, pod->node->pool->name);
        charge(usage, pod->usage_account, pod, +1, 0);
    }
}

void usage_withdraw(struct usage_entry *entry)
{
    if (entry->namespace)
        list_remove(&entry->namespace->gangs, &entry->link);
    entry->namespace = NULL;
}

void usage_enroll(struct usage *usage, struct usage_entry *entry, const struct gang *gang)
{
    if (entry->namespace && entry->namespace->queue->name == gang->queue->name)
        return;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (!entry->namespace || !pod->usage_account)
            continue;
        charge(usage, pod->usage_account, pod, -1, 0);
        usage_note_pod(usage, pod, +1);
    }
    usage_withdraw(entry);
    entry->namespace = usage_obtain_namespace(usage, gang->queue->name, gang->key.namespace);
    list_append(&entry->namespace->gangs, &entry->link);
    struct usage_queue *queue = entry->namespace->queue;
    if (!entry->namespace->is_counted && !list_has(&usage->arrivals, &queue->arrival_link))
        list_append(&usage->arrivals, &queue->arrival_link);
}
