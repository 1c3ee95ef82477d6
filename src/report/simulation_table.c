#include "report/simulation.h"

#include "base/text.h"
#include "report/table.h"

enum { USERS_SHOWN = 20 };

const char *simulation_resource_name(const struct outcome *outcome, uint32_t index)
{
    return symbol_text(index ? outcome->trace->extras.items[index - 1].name : outcome->resource);
}

double simulation_use_share(const struct outcome *outcome, const struct account *account)
{
    return account->use_ms[0] / (double)outcome->capacity / (double)MAX(outcome->span_ms, 1);
}

const char *simulation_size_label(uint32_t size_class, char buffer[SIZE_LABEL_BYTES])
{
    uint32_t smallest = outcome_class_smallest(size_class);
    if (size_class == 0)
        g_strlcpy(buffer, "1", SIZE_LABEL_BYTES);
    else if (size_class == OUTCOME_SIZE_CLASSES - 1)
        g_snprintf(buffer, SIZE_LABEL_BYTES, "%u+", smallest);
    else
        g_snprintf(buffer, SIZE_LABEL_BYTES, "%u-%u", smallest, outcome_class_smallest(size_class + 1) - 1);
    return buffer;
}

const char *simulation_basis_name(enum forecast_basis basis)
{
    return basis == BASIS_DECLARED ? "declared" : basis == BASIS_GUESS ? "guess" : "unknown";
}

static void add_seconds(struct table *table, bool is_known, double seconds)
{
    if (!is_known)
        table_add(table, "-");
    else if (seconds < 100)
        table_printf(table, "%.0fs", seconds);
    else if (seconds < 6000)
        table_printf(table, "%.0fm", seconds / 60);
    else
        table_printf(table, "%.1fh", seconds / 3600);
}

static void add_wait(struct table *table, const struct wait_summary *summary, double seconds)
{
    add_seconds(table, summary->jobs, seconds);
}

static void append_forecasts(GString *out, const struct simulation *simulation)
{
    g_autoptr(owned_table) table = table_create("EXPECTED START", "POLICY", "FORECASTS", "MEDIAN WAIT LEFT",
                                                "MEDIAN ERROR", "P90 ERROR", "STARTED LATER", NULL);
    for (int basis = 0; basis < BASIS_COUNT; basis++)
        SLICE_FOR_EACH (run, simulation->runs) {
            const struct forecast_summary *summary = &run->outcome->forecasts[basis];
            if (!summary->count)
                continue;
            table_add(table, simulation_basis_name(basis));
            table_add(table, run->name);
            table_printf(table, "%u", summary->count);
            add_seconds(table, true, summary->median_wait_seconds);
            add_seconds(table, basis != BASIS_UNKNOWN, summary->median_error_seconds);
            add_seconds(table, basis != BASIS_UNKNOWN, summary->p90_error_seconds);
            if (basis == BASIS_UNKNOWN)
                table_add(table, "-");
            else
                table_printf(table, "%.0f%%", 100.0 * summary->late / summary->count);
        }
    if (table_row_count(table))
        table_append(g_string_append_c(out, '\n'), table);
}

static void append_heading(GString *out, const struct simulation *simulation)
{
    const struct outcome *outcome = simulation->runs.items[0].outcome;
    text_append_printable(out, simulation->trace_name);
    g_string_append_printf(out, ": %u jobs on %u nodes with %" G_GINT64_FORMAT " ", outcome->trace->jobs->len,
                           outcome->nodes, outcome->capacity);
    text_append_printable(out, simulation->resource);
    g_string_append_printf(out, ", estimates %s", simulation->estimates);
    if (outcome->trace->skipped)
        g_string_append_printf(out, " (rows without a run time or size: %u)", outcome->trace->skipped);
    g_string_append(out, "\n\n");
}

static void append_overview(GString *out, const struct simulation *simulation)
{
    g_autoptr(owned_table) table =
        table_create("POLICY", "UTILISATION", "SLOWDOWN", "MEAN WAIT", "WIDE JOBS' MAX", "HELD IDLE", "EVICTIONS",
                     "WORK LOST", "NEVER RAN", "WAIT WITHIN SHARE", NULL);
    SLICE_FOR_EACH (run, simulation->runs) {
        const struct outcome *outcome = run->outcome;
        table_add(table, run->name);
        table_printf(table, "%.1f%%", 100 * outcome->utilisation);
        table_printf(table, "%.2f", outcome->all.mean_bounded_slowdown);
        add_wait(table, &outcome->all, outcome->all.mean_seconds);
        add_wait(table, &outcome->wide, outcome->wide.max_seconds);
        table_printf(table, "%.1f%%", 100 * outcome->idle_held_share);
        table_printf(table, "%" G_GUINT64_FORMAT, outcome->evictions);
        table_printf(table, "%.1f%%", 100 * outcome->lost_share);
        table_printf(table, "%u", outcome->trace->jobs->len - outcome->all.jobs);
        add_wait(table, &outcome->within_share, outcome->within_share.mean_seconds);
    }
    table_append(out, table);
}

static void append_node_hours(GString *out, const struct simulation *simulation)
{
    if (!simulation->runs.items[0].outcome->autoscales)
        return;
    g_autoptr(owned_table) table = table_create("POLICY", "NODE-HOURS BOUGHT", "IDLE", NULL);
    SLICE_FOR_EACH (run, simulation->runs) {
        table_add(table, run->name);
        table_printf(table, "%.1f", run->outcome->node_ms / HOUR_MS);
        table_printf(table, "%.1f", run->outcome->idle_node_ms / HOUR_MS);
    }
    table_append(g_string_append_c(out, '\n'), table);
}

static void add_waits(struct table *table, const char *label, const char *policy, const struct wait_summary *summary)
{
    table_add(table, label);
    table_add(table, policy);
    table_printf(table, "%u", summary->jobs);
    add_wait(table, summary, summary->median_seconds);
    add_wait(table, summary, summary->mean_seconds);
    add_wait(table, summary, summary->p95_seconds);
    add_wait(table, summary, summary->max_seconds);
    table_printf(table, "%.2f", summary->mean_bounded_slowdown);
}

static struct table *waits_table(const char *heading, uint32_t more_columns)
{
    const char *const headings[] = {heading, "POLICY", "JOBS", "MEDIAN WAIT", "MEAN", "P95", "MAX", "SLOWDOWN"};
    struct table *table = table_create_bare(G_N_ELEMENTS(headings) + more_columns);
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        table_add(table, headings[i]);
    return table;
}

static bool is_in_bytes(const struct outcome *outcome, uint32_t index)
{
    return resource_is_in_bytes(symbol_find(simulation_resource_name(outcome, index)));
}

static int compare_most_use_first(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(struct account *const *)b)->use_ms[0], (*(struct account *const *)a)->use_ms[0]);
}

static void append_accounts(GString *out, const struct simulation *simulation, enum account_kind kind)
{
    static const char *const headings[] = {"QUEUE", "USER", "POOL"};
    const struct outcome *first = simulation->runs.items[0].outcome;
    if (first->by[kind].count < 2)
        return;
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    SLICE_FOR_EACH (account, first->by[kind])
        g_ptr_array_add(shown, account);
    if (kind == BY_USER) {
        g_ptr_array_sort(shown, compare_most_use_first);
        g_ptr_array_set_size(shown, (int)MIN(shown->len, USERS_SHOWN));
    }

    uint32_t resources = 1 + first->trace->extras.count;
    g_autoptr(owned_table) table = waits_table(headings[kind], 1 + resources);
    table_add(table, "USE");
    for (uint32_t i = 0; i < resources; i++)
        table_printf(table, "%s %sHOURS", simulation_resource_name(first, i), is_in_bytes(first, i) ? "GiB-" : "");
    ARRAY_FOR_EACH (const struct account, row, shown) {
        SLICE_FOR_EACH (run, simulation->runs) {
            const struct account *account = &run->outcome->by[kind].items[row - first->by[kind].items];
            if (!account_is_used(account))
                continue;
            add_waits(table, *account->name ? account->name : "<none>", run->name, &account->waits);
            table_printf(table, "%.1f%%", 100 * simulation_use_share(run->outcome, account));
            for (uint32_t i = 0; i < resources; i++)
                table_printf(table, "%.0f", account->use_ms[i] / HOUR_MS / (is_in_bytes(first, i) ? 1 << 30 : 1));
        }
    }
    table_append(g_string_append_c(out, '\n'), table);
    if (shown->len < first->by[kind].count)
        g_string_append_printf(out, "These %u of %u users used most; -o json has all.\n", shown->len,
                               first->by[kind].count);
}

void simulation_append_table(GString *out, const struct simulation *simulation)
{
    append_heading(out, simulation);
    append_overview(out, simulation);
    append_node_hours(out, simulation);

    g_autoptr(owned_table) sizes = waits_table("SIZE", 0);
    char label[SIZE_LABEL_BYTES];
    for (uint32_t i = 0; i < OUTCOME_SIZE_CLASSES; i++)
        SLICE_FOR_EACH (run, simulation->runs)
            if (run->outcome->by_size[i].jobs)
                add_waits(sizes, simulation_size_label(i, label), run->name, &run->outcome->by_size[i]);
    table_append(g_string_append_c(out, '\n'), sizes);
    for (int kind = 0; kind < ACCOUNT_KINDS; kind++)
        append_accounts(out, simulation, kind);
    append_forecasts(out, simulation);
}
