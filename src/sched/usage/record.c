/* Saves the sums, and takes up a predecessor's where they end. */
#include "sched/usage/internal.h"

#define CLOCK_SKEW_MAX_MS (10 * MINUTE_MS) /* A record from further ahead is not waited for. */

struct usage_record *usage_save(struct usage *usage)
{
    struct usage_record *record = usage_record_create();
    GARRAY_FOR_EACH (const struct usage_period, period, usage->closed->periods)
        usage_record_add(record, period);
    g_autoptr(GArray) rows = usage_rows_create();
    usage_list_open_rows(usage, rows);
    if (rows->len)
        usage_record_add(record,
                         &(struct usage_period){usage->opened_ms, MAX(usage->now_ms, usage->opened_ms + 1), rows});
    ACCOUNT_FOR_EACH (account, usage)
        SLICE_FOR_EACH (sum, account->sums)
            if (sum->recent > 0)
                usage_rows_add(record->recent, &(struct usage_row){{account_queue->name, account_namespace->name,
                                                                    account->pool, sum->resource},
                                                                   sum->recent});
    usage_rows_sum(record->recent);
    record->through_ms = usage->now_ms;
    record->window_s = usage->window_s;
    return record;
}

static int compare_starts(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(struct pod *const *)a)->placed_ms, (*(struct pod *const *)b)->placed_ms);
}

/* Those that were counted, by their start. The caller frees the array. */
static GPtrArray *take_pods(struct usage *usage)
{
    GPtrArray *pods = g_ptr_array_new();
    LIST_FOR_EACH (struct gang, gang, &usage->cluster->gangs, link)
        LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
            if (g_steal_pointer(&pod->usage_account))
                g_ptr_array_add(pods, pod);
    g_ptr_array_sort(pods, compare_starts);
    usage->pods = 0;
    return pods;
}

static void load(struct usage *usage, const struct usage_record *record)
{
    g_array_set_size(usage->closed->periods, 0);
    GARRAY_FOR_EACH (const struct usage_period, period, record->periods)
        usage_record_add(usage->closed, period);
    GARRAY_FOR_EACH (const struct usage_row, row, record->recent) {
        struct usage_account *account =
            usage_obtain_account(usage, row->key[USAGE_QUEUE], row->key[USAGE_NAMESPACE], row->key[USAGE_POOL]);
        struct usage_sum *sum = usage_obtain_sum(account, row->key[USAGE_RESOURCE]);
        if (sum)
            sum->recent += row->used;
    }
    usage->window_s = record->window_s;
    usage->window_ms = record->recent->len ? usage->now_ms : 0;
}

void usage_restore(struct usage *usage, const struct usage_record *record)
{
    int64_t now_ms = usage->cluster->now_ms;
    g_autoptr(GPtrArray) pods = take_pods(usage);
    usage_collect(usage, true);
    usage->now_ms = usage->opened_ms = record->through_ms > now_ms + CLOCK_SKEW_MAX_MS ? now_ms : record->through_ms;
    load(usage, record);
    ARRAY_FOR_EACH (struct pod, pod, pods) {
        usage_advance(usage, MIN(pod->placed_ms, now_ms));
        usage_note_pod(usage, pod, +1);
    }
    usage_advance(usage, now_ms);
    usage_close_period(usage);
    g_array_set_size(usage->totals, 0);
    usage->counted_ms = usage->judge_at_ms = 0;
}

void usage_forget_before(struct usage *usage, int64_t time_ms)
{
    while (usage->closed->periods->len && usage_period_at(usage->closed, 0)->until_ms <= time_ms)
        g_array_remove_index(usage->closed->periods, 0);
}

int64_t usage_counted_ms(const struct usage *usage)
{
    return usage->pods ? NEVER : usage->counted_ms;
}
