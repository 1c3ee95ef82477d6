#include "model/usage.h"

#include "base/containers.h"

enum { EPOCH_YEAR = 1970, EPOCH_JULIAN_DAY = 719163, DAYS_MAX = 2900000, MONTHS_IN_YEAR = 12 };

static void row_clear(gpointer data)
{
    const struct usage_row *row = data;
    for (int key = 0; key < USAGE_KEY_COUNT; key++)
        symbol_release(row->key[key]);
}

GArray *usage_rows_create(void)
{
    GArray *rows = g_array_new(false, false, sizeof(struct usage_row));
    g_array_set_clear_func(rows, row_clear);
    return rows;
}

void usage_rows_add(GArray *rows, const struct usage_row *row)
{
    for (int key = 0; key < USAGE_KEY_COUNT; key++)
        symbol_retain(row->key[key]);
    g_array_append_vals(rows, row, 1);
}

void usage_rows_add_all(GArray *rows, const GArray *more)
{
    GARRAY_FOR_EACH (const struct usage_row, row, more)
        usage_rows_add(rows, row);
}

static int compare_keys(gconstpointer a, gconstpointer b)
{
    const struct usage_row *first = a, *second = b;
    for (int key = 0; key < USAGE_KEY_COUNT; key++)
        if (first->key[key] != second->key[key])
            return symbol_compare(first->key[key], second->key[key]);
    return 0;
}

void usage_rows_sum(GArray *rows)
{
    g_array_sort(rows, compare_keys);
    struct usage_row *items = (void *)rows->data;
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        struct usage_row row = items[i];
        items[i] = (struct usage_row){0};
        if (kept && compare_keys(&items[kept - 1], &row) == 0) {
            items[kept - 1].used += row.used;
            items[kept - 1].lost += row.lost;
            row_clear(&row);
        } else {
            items[kept++] = row;
        }
    }
    g_array_set_size(rows, kept);
}

static void period_clear(gpointer data)
{
    g_array_unref(((struct usage_period *)data)->rows);
}

struct usage_record *usage_record_create(void)
{
    struct usage_record *record = g_new(struct usage_record, 1);
    *record = (struct usage_record){
        .periods = g_array_new(false, false, sizeof(struct usage_period)),
        .recent = usage_rows_create(),
        .gangs = g_array_new(false, false, sizeof(struct gang_memory)),
        .runs = g_array_new(false, false, sizeof(struct run_history)),
    };
    g_array_set_clear_func(record->periods, period_clear);
    return record;
}

void usage_record_destroy(struct usage_record *record)
{
    if (!record)
        return;
    g_array_unref(record->periods);
    g_array_unref(record->recent);
    g_array_unref(record->gangs);
    g_array_unref(record->runs);
    g_free(record);
}

static void join(struct usage_period *period, const struct usage_period *other)
{
    period->from_ms = MIN(period->from_ms, other->from_ms);
    period->until_ms = MAX(period->until_ms, other->until_ms);
    usage_rows_add_all(period->rows, other->rows);
}

void usage_record_add(struct usage_record *record, const struct usage_period *period)
{
    guint at = record->periods->len;
    while (at && usage_period_at(record, at - 1)->from_ms >= usage_day_end_ms(period->from_ms))
        at--;
    if (!at || usage_day_end_ms(usage_period_at(record, at - 1)->until_ms - 1) <= period->from_ms) {
        struct usage_period empty = {period->from_ms, period->until_ms, usage_rows_create()};
        g_array_insert_val(record->periods, at++, empty);
    }
    join(usage_period_at(record, at - 1), period);
    usage_rows_sum(usage_period_at(record, at - 1)->rows);
}

bool usage_record_overlaps(const struct usage_record *record, const struct usage_period *period)
{
    GARRAY_FOR_EACH (const struct usage_period, other, record->periods)
        if (other->from_ms < period->until_ms && period->from_ms < other->until_ms)
            return true;
    return false;
}

static bool join_next(struct usage_record *record, guint at)
{
    struct usage_period *period = usage_period_at(record, at);
    if (usage_month_of(period[0].from_ms) != usage_month_of(period[1].from_ms))
        return false;
    join(period, period + 1);
    usage_rows_sum(period->rows);
    g_array_remove_index(record->periods, at + 1);
    return true;
}

bool usage_record_join_oldest(struct usage_record *record)
{
    for (guint at = 0; at + 1 < record->periods->len; at++)
        if (join_next(record, at))
            return true;
    return false;
}

static int compare_use(gconstpointer a, gconstpointer b)
{
    const struct usage_row *first = a, *second = b;
    int order = symbol_compare(first->key[USAGE_RESOURCE], second->key[USAGE_RESOURCE]);
    return order ? order : COMPARE(first->used, second->used);
}

/* In each resource, the lesser half of the rows lose their name under that key. */
static void fold(GArray *rows, enum usage_key key)
{
    guint before = rows->len;
    g_array_sort(rows, compare_use);
    struct usage_row *items = (void *)rows->data;
    for (guint first = 0, end = 0; first < before; first = end) {
        while (end < before &&
               (key == USAGE_RESOURCE || items[end].key[USAGE_RESOURCE] == items[first].key[USAGE_RESOURCE]))
            end++;
        for (guint i = first; i < (first + end + 1) / 2; i++) {
            symbol_release(items[i].key[key]);
            items[i].key[key] = symbol_intern(USAGE_OTHER);
        }
    }
    usage_rows_sum(rows);
}

/* Names are given up, the least telling first, until a quarter of the rows have gone. */
static bool thin_out(GArray *rows)
{
    static const enum usage_key keys[] = {USAGE_NAMESPACE, USAGE_POOL, USAGE_QUEUE, USAGE_RESOURCE};
    guint before = rows->len;
    for (size_t i = 0; i < G_N_ELEMENTS(keys) && rows->len > before - before / 4; i++)
        fold(rows, keys[i]);
    return rows->len < before;
}

bool usage_record_shrink(struct usage_record *record)
{
    bool has_shrunk = false;
    for (guint at = 0; at + 1 < record->periods->len; at++)
        has_shrunk |= join_next(record, at);
    if (has_shrunk)
        return true;
    GArray *longest = record->recent;
    GARRAY_FOR_EACH (struct usage_period, period, record->periods)
        longest = period->rows->len > longest->len ? period->rows : longest;
    return thin_out(longest);
}

int usage_month_of(int64_t time_ms)
{
    GDate date = {0};
    g_date_set_julian(&date, EPOCH_JULIAN_DAY + CLAMP(time_ms / USAGE_DAY_MS, 0, DAYS_MAX));
    return (g_date_get_year(&date) - EPOCH_YEAR) * MONTHS_IN_YEAR + (int)g_date_get_month(&date) - 1;
}

int64_t usage_month_start_ms(int month)
{
    GDate date = {0};
    g_date_set_dmy(&date, 1, MAX(month, 0) % MONTHS_IN_YEAR + 1, EPOCH_YEAR + MAX(month, 0) / MONTHS_IN_YEAR);
    return (g_date_get_julian(&date) - EPOCH_JULIAN_DAY) * USAGE_DAY_MS;
}
