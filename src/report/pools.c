#include "report/pools.h"

#include "model/queue_rules.h"
#include "report/figures.h"
#include "report/format.h"

#include <string.h>

enum { USERS_SHOWN_MAX = 5 };

static void pool_figures_free(gpointer data)
{
    struct pool_figures *figures = data;
    g_ptr_array_unref(figures->pools);
    g_free(figures);
}

static int compare_pools(gconstpointer a, gconstpointer b)
{
    return symbol_compare((*(struct pool_figures *const *)a)->name, (*(struct pool_figures *const *)b)->name);
}

GPtrArray *pools_gather(const struct cluster *cluster)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(pool_figures_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    ARRAY_FOR_EACH (struct pool, pool, cluster->pools) {
        uint32_t nodes = bitset_count(&pool->nodes);
        if (!nodes)
            continue;
        struct pool_figures *figures = g_hash_table_lookup(by_name, GUINT_TO_POINTER(pool->name));
        if (!figures) {
            figures = g_memdup2(&(struct pool_figures){pool->name, g_ptr_array_new()}, sizeof *figures);
            g_hash_table_insert(by_name, GUINT_TO_POINTER(pool->name), figures);
            g_ptr_array_add(all, figures);
        }
        g_ptr_array_add(figures->pools, pool);
        figures->nodes += nodes;
        for (int column = 0; column < cluster->column_count; column++) {
            figures->allocatable.of[column] += pool->allocatable.of[column];
            figures->free.of[column] += pool->free.of[column];
        }
    }
    g_ptr_array_sort(all, compare_pools);
    return all;
}

static wide_int used_in(const struct cluster *cluster, const struct queue *queue, const struct pool_figures *figures,
                        int column)
{
    wide_int used = 0;
    ARRAY_FOR_EACH (const struct pool, pool, figures->pools)
        used += queue_used_in(cluster, queue, pool->index)[column];
    return used;
}

struct user {
    symbol queue;
    wide_int amount;
};

static int compare_users(gconstpointer a, gconstpointer b)
{
    const struct user *first = a, *second = b;
    return first->amount != second->amount ? COMPARE(second->amount, first->amount)
                                           : symbol_compare(first->queue, second->queue);
}

/* "vision 16, speech 8". Each queue is given without those below it, so that the figures add up. */
static const char *describe_users(struct arena *arena, const struct cluster *cluster, const struct pool_figures *pool,
                                  int column)
{
    g_autoptr(GArray) users = g_array_new(false, false, sizeof(struct user));
    ARRAY_FOR_EACH (const struct queue, queue, cluster->queues) {
        struct user user = {queue->name, used_in(cluster, queue, pool, column)};
        ARRAY_FOR_EACH (const struct queue, child, queue->children)
            user.amount -= used_in(cluster, child, pool, column);
        if (user.amount > 0)
            g_array_append_val(users, user);
    }
    g_array_sort(users, compare_users);
    g_autoptr(GString) text = g_string_new(users->len ? NULL : "-");
    for (guint i = 0; i < MIN(users->len, USERS_SHOWN_MAX); i++) {
        const struct user *user = &g_array_index(users, struct user, i);
        g_string_append_printf(text, "%s%s %s", i ? ", " : "", symbol_text(user->queue),
                               format_amount(arena, cluster->columns[column].name, user->amount));
    }
    if (users->len > USERS_SHOWN_MAX)
        g_string_append_printf(text, " and %u more", users->len - USERS_SHOWN_MAX);
    return arena_string(arena, text->str);
}

static int compare_columns(gconstpointer a, gconstpointer b)
{
    return symbol_compare((*(struct column *const *)a)->name, (*(struct column *const *)b)->name);
}

/* What is contested in the pool: its extended resources, or else CPU and memory. By name. */
static GPtrArray *list_main_columns(const struct cluster *cluster, const struct pool_figures *pool)
{
    GPtrArray *columns = g_ptr_array_new();
    for (int i = 0; i < cluster->column_count; i++)
        if (pool->allocatable.of[i] > 0 && strchr(symbol_text(cluster->columns[i].name), '/'))
            g_ptr_array_add(columns, (gpointer)&cluster->columns[i]);
    bool has_extended = columns->len;
    for (int i = 0; i < cluster->column_count && !has_extended; i++)
        if (cluster->columns[i].name == resource_cpu() || cluster->columns[i].name == resource_memory())
            g_ptr_array_add(columns, (gpointer)&cluster->columns[i]);
    g_ptr_array_sort(columns, compare_columns);
    return columns;
}

void pools_write_text(struct page page, const struct cluster *cluster)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GPtrArray) pools = pools_gather(cluster);
    g_autoptr(owned_table) table = table_create("POOL", "NODES", "RESOURCE", "TOTAL", "FREE", "USED BY", NULL);
    bool has_named = false;
    ARRAY_FOR_EACH (const struct pool_figures, pool, pools) {
        has_named |= pool->name != SYMBOL_NONE;
        const char *name = pool->name ? symbol_text(pool->name) : "<none>";
        g_autoptr(GPtrArray) columns = list_main_columns(cluster, pool);
        for (guint row = 0; row < columns->len; row++) {
            const struct column *column = columns->pdata[row];
            int index = (int)(column - cluster->columns);
            table_add(table, row ? NULL : name);
            table_add(table, row ? NULL : arena_printf(arena, "%u", pool->nodes));
            table_add(table, symbol_text(column->name));
            table_add(table, format_amount(arena, column->name, pool->allocatable.of[index]));
            table_add(table, format_amount(arena, column->name, pool->free.of[index]));
            table_add(table, describe_users(arena, cluster, pool, index));
        }
    }
    if (has_named) {
        page_break(page);
        page_table(page, "", table, NULL);
    }
}

static void write_totals(struct json_writer *writer, const char *key, const struct cluster *cluster,
                         const struct totals *totals, const struct pool_figures *pool)
{
    json_begin_object(writer, key);
    for (int i = 0; i < cluster->column_count; i++)
        if (pool->allocatable.of[i] > 0)
            json_write_double(writer, symbol_text(cluster->columns[i].name),
                              amount_in_units(cluster->columns[i].name, totals->of[i]));
    json_end_object(writer);
}

void pools_write_json(struct json_writer *writer, const struct cluster *cluster)
{
    g_autoptr(GPtrArray) pools = pools_gather(cluster);
    json_begin_array(writer, "pools");
    ARRAY_FOR_EACH (const struct pool_figures, pool, pools) {
        json_begin_object(writer, NULL);
        json_write_string(writer, "name", symbol_text(pool->name));
        json_write_integer(writer, "nodes", pool->nodes);
        write_totals(writer, "allocatable", cluster, &pool->allocatable, pool);
        write_totals(writer, "free", cluster, &pool->free, pool);
        json_begin_object(writer, "usedByQueue");
        ARRAY_FOR_EACH (const struct queue, queue, cluster->queues) {
            struct totals used;
            bool uses = false;
            for (int i = 0; i < cluster->column_count; i++)
                uses |= (used.of[i] = used_in(cluster, queue, pool, i)) > 0;
            if (uses && queue != cluster->root_queue)
                write_totals(writer, symbol_text(queue->name), cluster, &used, pool);
        }
        json_end_object(writer);
        json_end_object(writer);
    }
    json_end_array(writer);
}

void pool_limits_write_json(struct json_writer *writer, const struct cluster *cluster, const struct queue *queue)
{
    json_begin_array(writer, "poolLimits");
    if (queue->spec)
        SLICE_FOR_EACH (pool, queue->spec->pool_limits)
            SLICE_FOR_EACH (limit, pool->limit) {
                json_begin_object(writer, NULL);
                json_write_string(writer, "pool", symbol_text(pool->value));
                json_write_string(writer, "resource", symbol_text(limit->name));
                json_write_double(writer, "used",
                                  amount_in_units(limit->name, pool_limit_used(cluster, queue, pool, limit->name)));
                json_write_double(writer, "limit", amount_in_units(limit->name, limit->value));
                json_end_object(writer);
            }
    json_end_array(writer);
}
