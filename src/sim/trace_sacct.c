/* Slurm's accounting, as `sacct -P` prints it: a header, then fields between bars. Nothing is ever quoted. */
#include "sim/trace_internal.h"

#include "api/syntax/quantity.h"
#include "base/error.h"
#include "base/saturate.h"

#include <string.h>

#define ADVICE "run sacct -a -X -P -o JobID,Submit,Elapsed,Timelimit,AllocTRES,Account,User"
#define GPU_TRES "gres/gpu"

enum column { JOB_ID, SUBMIT, ELAPSED, START, END, TRES, CPUS, LIMIT, LIMIT_MINUTES, QUEUE, USER, NAME, COLUMN_COUNT };
enum { NAMES_MAX = 3, ABSENT = -1 };

/* The first that the header has counts. */
static const char *const column_names[COLUMN_COUNT][NAMES_MAX] = {
    [JOB_ID] = {"JobID", "JobIDRaw"},
    [SUBMIT] = {"Submit"},
    [ELAPSED] = {"Elapsed", "ElapsedRaw"},
    [START] = {"Start"},
    [END] = {"End"},
    [TRES] = {"AllocTRES", "ReqTRES"},
    [CPUS] = {"AllocCPUS", "NCPUS", "ReqCPUS"},
    [LIMIT] = {"Timelimit"},
    [LIMIT_MINUTES] = {"TimelimitRaw"},
    [QUEUE] = {"Account", "Partition"},
    [USER] = {"User"},
    [NAME] = {"JobName"},
};

struct layout {
    int places[COLUMN_COUNT]; /* Among a row's fields, or ABSENT. */
    uint32_t width;
};

static struct layout layout_of(const char *header)
{
    g_auto(GStrv) fields = g_strsplit(header, "|", -1);
    struct layout layout = {.width = g_strv_length(fields)};
    for (int column = 0; column < COLUMN_COUNT; column++) {
        layout.places[column] = ABSENT;
        for (int i = 0; i < NAMES_MAX && column_names[column][i] && layout.places[column] == ABSENT; i++)
            for (int place = 0; fields[place]; place++)
                if (g_ascii_strcasecmp(g_strstrip(fields[place]), column_names[column][i]) == 0)
                    layout.places[column] = place;
    }
    return layout;
}

bool sacct_recognises(const char *line)
{
    if (!strchr(line, '|'))
        return false;
    struct layout layout = layout_of(line);
    return layout.places[JOB_ID] != ABSENT || layout.places[SUBMIT] != ABSENT;
}

static const char *missing_column(const struct trace *trace, const int *places)
{
    if (places[JOB_ID] == ABSENT) /* Only that tells a job from its steps. */
        return "JobID";
    if (places[SUBMIT] == ABSENT)
        return "Submit";
    if (places[ELAPSED] == ABSENT && (places[START] == ABSENT || places[END] == ABSENT))
        return "Elapsed";
    return places[TRES] == ABSENT && (places[CPUS] == ABSENT || trace->extras.count) ? "AllocTRES" : NULL;
}

static bool is_unknown(const char *text)
{
    static const char *const words[] = {"", "Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID", NULL};
    return g_strv_contains(words, text);
}

static bool read_instant(const char *text, int64_t *ms, GError **error)
{
    double seconds; /* With SLURM_TIME_FORMAT=%s. */
    return trace_parse_number(text, &seconds) ? trace_convert_seconds(seconds, ms, error)
                                              : trace_parse_date(text, ms, error);
}

/* [[DAYS-]HOURS:]MINUTES:SECONDS, or a plain number of `unit_s`. */
static bool read_span(const char *text, double unit_s, int64_t *ms, GError **error)
{
    static const double units_s[] = {1, 60, 3600, 86400};
    g_auto(GStrv) parts = g_strsplit_set(text, "-:", -1);
    guint count = g_strv_length(parts);
    double seconds = 0, number;
    bool is_sound = count <= G_N_ELEMENTS(units_s) && (count == G_N_ELEMENTS(units_s)) == (strchr(text, '-') != NULL);
    for (guint i = 0; is_sound && i < count; i++) {
        is_sound = trace_parse_number(parts[count - 1 - i], &number);
        seconds += number * (count == 1 ? unit_s : units_s[i]);
    }
    return is_sound ? trace_convert_seconds(seconds, ms, error) : error_set(error, "not a time such as 1-02:03:04");
}

/* Slurm's K, M, G and T are powers of 1024. */
static bool add_amount(const char *text, symbol resource, int64_t *sum, GError **error)
{
    g_autofree char *spelt = g_strconcat(text, *text && strchr("KMGTP", text[strlen(text) - 1]) ? "i" : "", NULL);
    quantity amount;
    const char *problem = quantity_parse(spelt, &amount);
    if (problem)
        return error_set(error, "%s", problem);
    *sum = saturating_add(*sum, quantity_amount(MAX(amount, 0), resource));
    return true;
}

/* Of "cpu=8,gres/gpu:a100=2,gres/gpu=2,mem=64G". Amounts by type count only where their sum is not given. */
static bool find_tres(const char *list, const char *name, symbol resource, int64_t *amount, GError **error)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    *amount = 0;
    for (char **item = items; *item; item++) {
        const char *equals = strchr(*item, '=');
        if (!equals)
            return error_set(error, "not a list such as cpu=8,gres/gpu=1");
        const char *rest = g_str_has_prefix(*item, name) ? *item + strlen(name) : "";
        if (*rest == '=') {
            *amount = 0;
            return add_amount(equals + 1, resource, amount, error);
        }
        if (*rest == ':' && !add_amount(equals + 1, resource, amount, error))
            return false;
    }
    return true;
}

static bool read_tres(const struct trace *trace, const char *list, struct trace_job *job, int64_t *extras,
                      GError **error)
{
    for (uint32_t i = 0; i < trace->extras.count; i++) {
        symbol resource = trace->extras.items[i].name;
        if (!find_tres(list, resource == resource_memory() ? "mem" : "cpu", resource, &extras[i], error))
            return false;
    }
    int64_t size; /* In whole units, as pods are counted. */
    return find_tres(list, g_str_equal(trace->resource, "cpu") ? "cpu" : GPU_TRES, resource_pods(), &size, error) &&
           trace_convert_count((double)size, &job->size, error);
}

struct row {
    struct trace_job job;
    int64_t start_ms, end_ms, extras[TRACE_EXTRAS_MAX];
};

static bool read_field(const struct trace *trace, enum column column, const char *text, struct row *row, GError **error)
{
    double number;
    if (is_unknown(text))
        return column != SUBMIT || error_set(error, "every job needs one");
    switch (column) {
    case SUBMIT: return read_instant(text, &row->job.submit_ms, error);
    case START: return read_instant(text, &row->start_ms, error);
    case END: return read_instant(text, &row->end_ms, error);
    case ELAPSED: return read_span(text, 1, &row->job.run_ms, error);
    case LIMIT:
    case LIMIT_MINUTES: return read_span(text, 60, &row->job.estimate_ms, error);
    case TRES: return read_tres(trace, text, &row->job, row->extras, error);
    case CPUS:
        return trace_parse_number(text, &number) ? trace_convert_count(number, &row->job.size, error)
                                                 : error_set(error, "not a number; give sacct --noconvert");
    default: return true;
    }
}

static bool read_row(struct trace *trace, const struct layout *layout, const char *line, GError **error)
{
    g_auto(GStrv) fields = g_strsplit(line, "|", -1);
    if (g_strv_length(fields) != layout->width)
        return error_set(
            error, "%u fields, where the header has %u%s", g_strv_length(fields), layout->width,
            g_strv_length(fields) > layout->width ? "; leave out columns that may hold a |, such as JobName" : "");
    const char *texts[COLUMN_COUNT];
    for (int column = 0; column < COLUMN_COUNT; column++)
        texts[column] = layout->places[column] == ABSENT ? "" : g_strstrip(fields[layout->places[column]]);
    if (strchr(texts[JOB_ID], '.') || g_ascii_strcasecmp(texts[SUBMIT], "Submit") == 0)
        return true; /* A step runs within its job's allocation; the header comes again in files that were joined. */

    struct row row = {.job.extras = row.extras};
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (!read_field(trace, column, texts[column], &row, error)) {
            trace_prefix_field(error, column_names[column][0], texts[column]);
            return false;
        }
    }
    if (layout->places[ELAPSED] == ABSENT && row.start_ms)
        row.job.run_ms = MAX(row.end_ms - row.start_ms, 0);
    return trace_add_job(trace, row.job, (struct job_names){texts[QUEUE], texts[USER], "", "", texts[NAME]}, error);
}

bool sacct_read(struct trace *trace, struct trace_text *text, GError **error)
{
    struct layout layout = layout_of(trace_next_line(text));
    const char *missing = missing_column(trace, layout.places);
    if (missing)
        return error_set(error, "the header has no column %s; " ADVICE, missing);
    SLICE_FOR_EACH (extra, trace->extras)
        if (extra->name != resource_memory() && extra->name != resource_cpu())
            return error_set(error, "sacct gives cpu and memory, but no %s", symbol_text(extra->name));
    if (layout.places[TRES] != ABSENT) {
        layout.places[CPUS] = ABSENT;
        if (strstr(text->at, GPU_TRES "=") || strstr(text->at, GPU_TRES ":"))
            trace->resource = TRACE_GPU_RESOURCE;
    }
    for (char *line; (line = trace_next_line(text));)
        if (*g_strstrip(line) && !read_row(trace, &layout, line, error))
            return false;
    return true;
}
