#include "report/simulation.h"

#include "base/text.h"
#include "report/table.h"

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

static void add_wait(struct table *table, const struct wait_summary *summary, double seconds)
{
    if (!summary->jobs)
        table_add(table, "-");
    else if (seconds < 100)
        table_printf(table, "%.0fs", seconds);
    else if (seconds < 6000)
        table_printf(table, "%.0fm", seconds / 60);
    else
        table_printf(table, "%.1fh", seconds / 3600);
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
    g_autoptr(owned_table) table = table_create("POLICY", "UTILISATION", "SLOWDOWN", "MEAN WAIT", "WIDE JOBS' MAX",
                                                "HELD IDLE", "EVICTIONS", "WORK LOST", "NEVER RAN", NULL);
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
    }
    table_append(out, table);
}

static void add_waits(struct table *table, const char *label, const char *policy, const struct wait_summary *summary)
{
    if (!summary->jobs)
        return;
    table_add(table, label);
    table_add(table, policy);
    table_printf(table, "%u", summary->jobs);
    add_wait(table, summary, summary->median_seconds);
    add_wait(table, summary, summary->mean_seconds);
    add_wait(table, summary, summary->p95_seconds);
    add_wait(table, summary, summary->max_seconds);
    table_printf(table, "%.2f", summary->mean_bounded_slowdown);
}

static struct table *waits_table(const char *heading)
{
    return table_create(heading, "POLICY", "JOBS", "MEDIAN WAIT", "MEAN", "P95", "MAX", "SLOWDOWN", NULL);
}

void simulation_append_table(GString *out, const struct simulation *simulation)
{
    append_heading(out, simulation);
    append_overview(out, simulation);

    g_autoptr(owned_table) sizes = waits_table("SIZE");
    char label[SIZE_LABEL_BYTES];
    for (uint32_t i = 0; i < OUTCOME_SIZE_CLASSES; i++)
        SLICE_FOR_EACH (run, simulation->runs)
            add_waits(sizes, simulation_size_label(i, label), run->name, &run->outcome->by_size[i]);
    table_append(g_string_append_c(out, '\n'), sizes);

    const GPtrArray *names = simulation->runs.items[0].outcome->trace->queues;
    if (names->len < 2)
        return;
    g_autoptr(owned_table) queues = waits_table("QUEUE");
    for (uint32_t i = 0; i < names->len; i++)
        SLICE_FOR_EACH (run, simulation->runs)
            add_waits(queues, names->pdata[i], run->name, &run->outcome->by_queue[i]);
    table_append(g_string_append_c(out, '\n'), queues);
}
