#include "sched/estimates/histories.h"

#include "base/containers.h"
#include "base/hash.h"
#include "base/list.h"

#include <string.h>

struct entry {
    struct run_history history; /* First, so that its id is the key. */
    struct link link;
};

struct histories {
    GHashTable *by_id;
    struct list by_last_run;
    int64_t longest_ms;
};

/* Ids are the same in every process, so a tenant could choose names whose ids collide in a table. */
static guint hash_id(gconstpointer id)
{
    return (guint)hash_fold(0, *(const uint64_t *)id);
}

struct histories *histories_create(void)
{
    struct histories histories = {g_hash_table_new_full(hash_id, g_int64_equal, g_free, NULL)};
    return g_memdup2(&histories, sizeof histories);
}

void histories_destroy(struct histories *histories)
{
    g_hash_table_unref(histories->by_id);
    g_free(histories);
}

void histories_add(struct histories *histories, uint64_t id, int64_t run_ms)
{
    struct entry *entry = g_hash_table_lookup(histories->by_id, &id);
    if (!entry) {
        entry = g_memdup2(&(struct entry){.history.id = id}, sizeof *entry);
        g_hash_table_add(histories->by_id, entry);
    }
    uint32_t *seconds = entry->history.seconds;
    memmove(seconds + 1, seconds, (HISTORY_RUNS - 1) * sizeof *seconds);
    seconds[0] = CLAMP((run_ms - 1) / SECOND_MS + 1, 1, UINT32_MAX);
    histories->longest_ms = MAX(histories->longest_ms, seconds[0] * SECOND_MS);
    list_remove(&histories->by_last_run, &entry->link);
    list_append(&histories->by_last_run, &entry->link);
    if (g_hash_table_size(histories->by_id) <= HISTORIES_MAX)
        return;
    struct entry *oldest = LIST_ITEM(histories->by_last_run.first, struct entry, link);
    list_remove(&histories->by_last_run, &oldest->link);
    g_hash_table_remove(histories->by_id, oldest);
}

int64_t histories_longest_of_ms(const struct histories *histories, uint64_t id)
{
    const struct entry *entry = g_hash_table_lookup(histories->by_id, &id);
    uint32_t longest = 0;
    for (int i = 0; entry && i < HISTORY_RUNS; i++)
        longest = MAX(longest, entry->history.seconds[i]);
    return longest * SECOND_MS;
}

int64_t histories_longest_ms(const struct histories *histories)
{
    return histories->longest_ms;
}

void histories_save(const struct histories *histories, GArray *runs)
{
    LIST_FOR_EACH (struct entry, entry, &histories->by_last_run, link)
        g_array_append_val(runs, entry->history);
}

void histories_restore(struct histories *histories, const GArray *runs)
{
    g_hash_table_remove_all(histories->by_id);
    *histories = (struct histories){histories->by_id};
    GARRAY_FOR_EACH (const struct run_history, history, runs)
        for (int i = HISTORY_RUNS; i-- > 0;)
            if (history->seconds[i])
                histories_add(histories, history->id, history->seconds[i] * SECOND_MS);
}
