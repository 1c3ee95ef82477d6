/* The JSON that `-o json` prints, and the page, which draws the same JSON with a timeline added. */
#include "report/simulation.h"

#include "base/containers.h"
#include "report/asset.h"
#include "json/writer.h"

#include <math.h>

enum { LARGEST_JOBS = 400 };
enum { DOT_COLUMNS = 400, DOT_ROWS = 50 }; /* A cell is about the radius of a dot. */

static void write_rounded(struct json_writer *writer, const char *key, double number, int decimals)
{
    json_write_double(writer, key, round(number * pow(10, decimals)) / pow(10, decimals));
}

static void write_waits(struct json_writer *writer, const struct wait_summary *summary)
{
    write_rounded(writer, "mean_bounded_slowdown", summary->mean_bounded_slowdown, 3);
    write_rounded(writer, "mean_wait_seconds", summary->mean_seconds, 3);
    write_rounded(writer, "median_wait_seconds", summary->median_seconds, 3);
    write_rounded(writer, "p95_wait_seconds", summary->p95_seconds, 3);
    write_rounded(writer, "max_wait_seconds", summary->max_seconds, 3);
}

static void write_size(struct json_writer *writer, const char *label, const struct wait_summary *summary)
{
    if (!summary->jobs)
        return;
    json_begin_object(writer, NULL);
    json_write_string(writer, "size", label);
    json_write_integer(writer, "jobs", summary->jobs);
    write_waits(writer, summary);
    json_end_object(writer);
}

static void write_accounts(struct json_writer *writer, const struct outcome *outcome, enum account_kind kind)
{
    static const char *const lists[] = {"by_queue", "by_user", "by_pool"}, *const keys[] = {"queue", "user", "pool"};
    json_begin_array(writer, lists[kind]);
    SLICE_FOR_EACH (account, outcome->by[kind]) {
        if (!account_is_used(account))
            continue;
        json_begin_object(writer, NULL);
        json_write_string(writer, keys[kind], account->name);
        json_write_integer(writer, "jobs", account->waits.jobs);
        write_waits(writer, &account->waits);
        write_rounded(writer, "use_share", simulation_use_share(outcome, account), 5);
        json_begin_object(writer, "resource_hours");
        for (uint32_t i = 0; i <= outcome->trace->extras.count; i++)
            write_rounded(writer, simulation_resource_name(outcome, i), account->use_ms[i] / HOUR_MS, 3);
        json_end_object(writer);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void write_forecasts(struct json_writer *writer, const struct outcome *outcome)
{
    json_begin_object(writer, "forecasts");
    for (int basis = 0; basis < BASIS_COUNT; basis++) {
        const struct forecast_summary *summary = &outcome->forecasts[basis];
        json_begin_object(writer, simulation_basis_name(basis));
        json_write_integer(writer, "count", summary->count);
        write_rounded(writer, "median_wait_left_seconds", summary->median_wait_seconds, 3);
        if (basis != BASIS_UNKNOWN) {
            write_rounded(writer, "median_error_seconds", summary->median_error_seconds, 3);
            write_rounded(writer, "p90_error_seconds", summary->p90_error_seconds, 3);
            json_write_integer(writer, "started_later", summary->late);
        }
        json_end_object(writer);
    }
    json_end_object(writer);
}

static void write_run(struct json_writer *writer, const struct simulation *simulation, const struct simulation_run *run)
{
    const struct outcome *outcome = run->outcome;
    json_write_string(writer, "policy", run->name);
    json_write_string(writer, "trace", simulation->trace_name);
    json_write_string(writer, "estimates", simulation->estimates);
    json_write_string(writer, "resource", simulation->resource);
    json_write_integer(writer, "nodes", outcome->nodes);
    json_write_integer(writer, "capacity", outcome->capacity);
    json_write_integer(writer, "jobs", outcome->trace->jobs->len);
    json_write_integer(writer, "jobs_never_run", outcome->trace->jobs->len - outcome->all.jobs);
    json_write_integer(writer, "rows_skipped", outcome->trace->skipped);
    json_write_double(writer, "span_seconds", (double)outcome->span_ms / SECOND_MS);
    write_rounded(writer, "utilisation", outcome->utilisation, 5);
    write_rounded(writer, "held_idle_share", outcome->idle_held_share, 5);
    write_rounded(writer, "lost_work_share", outcome->lost_share, 5);
    json_write_integer(writer, "evictions", (int64_t)outcome->evictions);
    if (outcome->autoscales) {
        write_rounded(writer, "node_hours_bought", outcome->node_ms / HOUR_MS, 3);
        write_rounded(writer, "node_hours_idle", outcome->idle_node_ms / HOUR_MS, 3);
    }
    write_waits(writer, &outcome->all);
    json_write_integer(writer, "wide_jobs", outcome->wide.jobs);
    write_rounded(writer, "wide_job_mean_wait_seconds", outcome->wide.mean_seconds, 3);
    write_rounded(writer, "wide_job_max_wait_seconds", outcome->wide.max_seconds, 3);
    json_write_integer(writer, "within_share_jobs", outcome->within_share.jobs);
    write_rounded(writer, "within_share_mean_wait_seconds", outcome->within_share.mean_seconds, 3);
    write_rounded(writer, "within_share_max_wait_seconds", outcome->within_share.max_seconds, 3);

    char label[SIZE_LABEL_BYTES];
    json_begin_array(writer, "by_size");
    for (uint32_t i = 0; i < OUTCOME_SIZE_CLASSES; i++)
        write_size(writer, simulation_size_label(i, label), &outcome->by_size[i]);
    json_end_array(writer);
    for (int kind = 0; kind < ACCOUNT_KINDS; kind++)
        write_accounts(writer, outcome, kind);
    write_forecasts(writer, outcome);
}

void simulation_append_json(GString *out, const struct simulation *simulation)
{
    struct json_writer writer = {.out = out, .indented = true};
    bool is_list = simulation->runs.count > 1;
    if (is_list) {
        json_begin_object(&writer, NULL);
        json_begin_array(&writer, "runs");
    }
    SLICE_FOR_EACH (run, simulation->runs) {
        json_begin_object(&writer, NULL);
        write_run(&writer, simulation, run);
        json_end_object(&writer);
    }
    if (is_list) {
        json_end_array(&writer);
        json_end_object(&writer);
    }
}

/* Each step is [waiting jobs, held idle, used by each size class...]. */
static void write_timeline(struct json_writer *writer, const struct timeline *timeline)
{
    json_write_double(writer, "step_seconds", (double)timeline->step_ms / SECOND_MS);
    json_begin_array(writer, "steps");
    for (uint32_t i = 0; i < timeline->steps->len; i++) {
        const struct load *load = &g_array_index(timeline->steps, struct load, i);
        json_begin_array(writer, NULL);
        write_rounded(writer, NULL, load->waiting_jobs, 1);
        write_rounded(writer, NULL, load->idle_held, 2);
        for (int size_class = 0; size_class < OUTCOME_SIZE_CLASSES; size_class++)
            write_rounded(writer, NULL, load->used[size_class], 2);
        json_end_array(writer);
    }
    json_end_array(writer);
}

static int compare_sizes(gconstpointer a, gconstpointer b)
{
    const struct trace_job *first = *(struct trace_job *const *)a, *second = *(struct trace_job *const *)b;
    return COMPARE(second->size, first->size);
}

/* The least size in the chart of the largest jobs: that of a wide job, so that the chart agrees with the table, or with
 * none of those, the size that the largest tenth reach. */
static int64_t least_size_charted(const struct outcome *outcome)
{
    const struct trace *trace = outcome->trace;
    if (outcome->wide.jobs || !trace->jobs->len)
        return (outcome->capacity + 1) / 2;
    g_autoptr(GPtrArray) jobs = g_ptr_array_sized_new(trace->jobs->len);
    for (uint32_t i = 0; i < trace->jobs->len; i++)
        g_ptr_array_add(jobs, (gpointer)trace_job(trace, i));
    g_ptr_array_sort(jobs, compare_sizes);
    const struct trace_job *last = jobs->pdata[MIN(jobs->len / 10, LARGEST_JOBS)];
    return last->size;
}

/* Each is [submitted, wait, size]. Of jobs whose dots would cover each other, the one that waited longest is kept. */
static void write_jobs(struct json_writer *writer, const struct outcome *outcome, int64_t least_size)
{
    const struct trace *trace = outcome->trace;
    g_autoptr(GArray) charted = g_array_new(false, false, sizeof(uint32_t));
    int64_t longest_ms = 0, last_ms = 0;
    for (uint32_t i = 0; i < trace->jobs->len; i++)
        if (trace_job(trace, i)->size >= least_size && outcome->jobs[i].wait_ms != NEVER) {
            g_array_append_val(charted, i);
            longest_ms = MAX(longest_ms, outcome->jobs[i].wait_ms);
            last_ms = MAX(last_ms, trace_job(trace, i)->submit_ms);
        }
    g_autofree const uint32_t **cells = g_new0(const uint32_t *, (size_t)DOT_COLUMNS *DOT_ROWS);
    GARRAY_FOR_EACH (const uint32_t, job, charted) {
        int64_t wait_ms = outcome->jobs[*job].wait_ms;
        int64_t column = trace_job(trace, *job)->submit_ms / (last_ms / DOT_COLUMNS + 1);
        const uint32_t **cell = &cells[column * DOT_ROWS + wait_ms / (longest_ms / DOT_ROWS + 1)];
        if (!*cell || outcome->jobs[**cell].wait_ms < wait_ms)
            *cell = job;
    }
    json_begin_array(writer, "largest");
    for (int i = 0; i < DOT_COLUMNS * DOT_ROWS; i++) {
        if (!cells[i])
            continue;
        json_begin_array(writer, NULL);
        json_write_integer(writer, NULL, trace_job(trace, *cells[i])->submit_ms / SECOND_MS);
        json_write_double(writer, NULL, (double)outcome->jobs[*cells[i]].wait_ms / SECOND_MS);
        json_write_integer(writer, NULL, trace_job(trace, *cells[i])->size);
        json_end_array(writer);
    }
    json_end_array(writer);
}

static void append_page_data(GString *out, const struct simulation *simulation)
{
    struct json_writer writer = {.out = out};
    int64_t least_size = least_size_charted(simulation->runs.items[0].outcome);
    char label[SIZE_LABEL_BYTES];
    json_begin_object(&writer, NULL);
    json_write_integer(&writer, "leastSize", least_size);
    json_begin_array(&writer, "sizes");
    for (uint32_t i = 0; i < OUTCOME_SIZE_CLASSES; i++)
        json_write_string(&writer, NULL, simulation_size_label(i, label));
    json_end_array(&writer);
    json_begin_array(&writer, "runs");
    SLICE_FOR_EACH (run, simulation->runs) {
        json_begin_object(&writer, NULL);
        write_run(&writer, simulation, run);
        write_timeline(&writer, &run->outcome->timeline);
        write_jobs(&writer, run->outcome, least_size);
        json_end_object(&writer);
    }
    json_end_array(&writer);
    json_end_object(&writer);
}

void simulation_append_page(GString *out, const struct simulation *simulation)
{
    g_string_append_printf(out, "%s<style>\n%s%s</style>\n", asset_text("simulation.html"), asset_text("theme.css"),
                           asset_text("simulation.css"));
    g_string_append(out, "<script type=\"application/json\" id=\"data\">");
    append_page_data(out, simulation);
    g_string_append_printf(out, "</script>\n<script>\n%s</script>\n", asset_text("simulation.js"));
}
