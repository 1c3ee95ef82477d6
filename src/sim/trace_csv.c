/* Traces as tables with a header, the way spreadsheets and scripts save them. */
#include "sim/trace_internal.h"

#include "api/syntax/quantity.h"
#include "api/syntax/times.h"
#include "base/containers.h"
#include "base/error.h"

#include <csv.h>
#include <math.h>
#include <string.h>

#define DELIMITERS ",;\t"
#define FORMULA_STARTS "=+-@" /* A spreadsheet keeps such a cell as text only after an apostrophe. */

enum column { SUBMIT, DURATION, GPUS, CPUS, ESTIMATE, PODS, PRIORITY, QUEUE, NAMESPACE, USER, POOL, NAME, JOB_NAME };
enum { COLUMN_COUNT = JOB_NAME + 1, NAMES_MAX = 4, ABSENT = -1 };

static const char *const column_names[COLUMN_COUNT][NAMES_MAX] = {
    [SUBMIT] = {"submit", "submit_time", "timestamp"},
    [DURATION] = {"duration", "run_time", "runtime"},
    [GPUS] = {"gpus", "num_gpus"},
    [CPUS] = {"cpus", "num_cpus", "processors"},
    [ESTIMATE] = {"estimate", "max_runtime", "time_limit"},
    [PODS] = {"pods"},
    [PRIORITY] = {"priority"},
    [QUEUE] = {"queue", "tenant", "cluster"},
    [NAMESPACE] = {"namespace"},
    [USER] = {"user"},
    [POOL] = {"pool"},
    [NAME] = {"name"},
    [JOB_NAME] = {"job_name", "jobname"},
};

struct layout {
    char delimiter;
    int places[COLUMN_COUNT];     /* Among a row's fields, or ABSENT. */
    int extras[TRACE_EXTRAS_MAX]; /* The same, for the trace's extras. */
    int known;                    /* How many fields of the header name a column. */
    int repeated;                 /* A column that is named twice, or ABSENT. */
    uint32_t width;
    bool has_dates, has_offsets; /* How the rows so far gave their submit times. */
    bool has_units;
    double least_submit, most_submit; /* Of those that are plain numbers. */
};

struct row {
    GPtrArray *fields;
    bool has_ended;
};

static void take_field(void *text, size_t length, void *data)
{
    const struct row *row = data;
    g_ptr_array_add(row->fields, g_strstrip(g_strndup(length ? text : "", length)));
}

static void end_row(int terminator G_GNUC_UNUSED, void *data)
{
    struct row *row = data;
    row->has_ended = true;
}

/* Gives the trimmed fields of the next row. libcsv is fed by the line, so that an error can name one. */
static GPtrArray *split_row(struct trace_text *text, char delimiter, GError **error)
{
    g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
    struct row row = {fields};
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, delimiter);
    uint32_t first_line = text->line + 1;
    for (const char *line; !row.has_ended && !csv_error(&parser) && (line = trace_next_line(text));) {
        if (csv_parse(&parser, line, strlen(line), take_field, end_row, &row) == strlen(line))
            csv_parse(&parser, "\n", 1, take_field, end_row, &row);
        csv_set_opts(&parser, CSV_REPALL_NL | CSV_STRICT); /* Or a stray quote could swallow rows unnoticed. */
    }
    csv_free(&parser);
    if (row.has_ended || text->line < first_line)
        return g_steal_pointer(&fields);
    text->line = first_line;
    error_set(error, "a quote is never closed, or text follows it in its field");
    return NULL;
}

static GPtrArray *split_line(const char *line, char delimiter)
{
    g_autofree char *copy = g_strdup(line);
    GPtrArray *fields = split_row(&(struct trace_text){.at = copy}, delimiter, NULL);
    return fields ? fields : g_ptr_array_new();
}

static bool names_column(const char *field, enum column column)
{
    g_autofree char *name = g_strdelimit(g_ascii_strdown(field, -1), " -", '_');
    for (int i = 0; i < NAMES_MAX && column_names[column][i]; i++)
        if (strcmp(name, column_names[column][i]) == 0)
            return true;
    return false;
}

static struct layout layout_with(const char *line, char delimiter)
{
    struct layout layout = {.delimiter = delimiter, .repeated = ABSENT, .least_submit = INFINITY};
    g_autoptr(GPtrArray) fields = split_line(line, delimiter);
    layout.width = fields->len;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        layout.places[column] = ABSENT;
        for (uint32_t place = 0; place < fields->len; place++) {
            if (!names_column(fields->pdata[place], column))
                continue;
            if (layout.places[column] != ABSENT)
                layout.repeated = column;
            layout.places[column] = (int)place;
            layout.known++;
        }
    }
    return layout;
}

/* The delimiter is the one under which the header makes most sense. */
static struct layout layout_of(const char *line)
{
    struct layout best = layout_with(line, *DELIMITERS);
    for (const char *delimiter = &DELIMITERS[1]; *delimiter; delimiter++) {
        struct layout layout = layout_with(line, *delimiter);
        if (layout.known > best.known)
            best = layout;
    }
    return best;
}

static const char *missing_column(const struct layout *layout)
{
    if (layout->places[SUBMIT] == ABSENT)
        return "\"submit\"";
    if (layout->places[DURATION] == ABSENT)
        return "\"duration\"";
    return layout->places[GPUS] == ABSENT && layout->places[CPUS] == ABSENT ? "\"gpus\" or \"cpus\"" : NULL;
}

bool csv_recognises(const char *line)
{
    struct layout layout = layout_of(line);
    return !missing_column(&layout);
}

bool csv_check_title(const char *line, GError **error)
{
    struct layout layout = layout_of(line);
    const char *missing = missing_column(&layout);
    return !layout.known || layout.width < 2 || !missing || error_set(error, "the header has no column %s", missing);
}

/* Where commas do not part the fields, a spreadsheet may have used one as the decimal mark. */
static bool parse_number(const struct layout *layout, const char *text, double *number)
{
    if (layout->delimiter == ',' || !strchr(text, ','))
        return trace_parse_number(text, number);
    g_autofree char *pointed = g_strdelimit(g_strdup(text), ",", '.');
    return trace_parse_number(pointed, number);
}

/* "1,500" is fifteen hundred to some and one and a half to others. */
static bool may_group_thousands(const char *text, char mark)
{
    size_t digits = strspn(text, "0123456789");
    return digits >= 1 && digits <= 3 && *text != '0' && text[digits] == mark && strlen(text + digits + 1) == 3 &&
           strspn(text + digits + 1, "0123456789") == 3;
}

static bool read_number(const struct layout *layout, const char *text, double *number, GError **error)
{
    /* Spreadsheets part fields with semicolons in the countries that write 3.600 for 3600. */
    if (layout->delimiter == ';' && may_group_thousands(text, '.'))
        return error_set(error, "between semicolons the point may mark decimals or thousands; write no mark for "
                                "thousands, or a fourth decimal");
    if (may_group_thousands(text, ','))
        return error_set(error, "the comma may mark decimals or thousands; write a point, or no mark");
    return parse_number(layout, text, number) || error_set(error, "not a number");
}

static bool read_duration(const struct layout *layout, const char *text, int64_t *ms, GError **error)
{
    double seconds;
    if (!g_ascii_isalpha(text[strlen(text) - 1]))
        return read_number(layout, text, &seconds, error) && trace_convert_seconds(seconds, ms, error);
    if (!duration_parse(text, ms, NULL))
        return error_set(error, "neither seconds nor a duration such as 1h30m");
    return trace_convert_seconds((double)*ms / SECOND_MS, ms, error);
}

static bool read_submit(struct layout *layout, const char *text, int64_t *ms, GError **error)
{
    if (*text == '-')
        return error_set(error, "below 0");
    bool is_date = strpbrk(text, ":/");
    *(is_date ? &layout->has_dates : &layout->has_offsets) = true;
    if (!(is_date ? trace_parse_date(text, ms, error) : read_duration(layout, text, ms, error)))
        return false;
    double number;
    if (parse_number(layout, text, &number)) {
        layout->least_submit = fmin(layout->least_submit, number);
        layout->most_submit = fmax(layout->most_submit, number);
    } else {
        layout->has_units = true;
    }
    return !layout->has_dates || !layout->has_offsets || error_set(error, "the column mixes dates and seconds");
}

static bool read_count(const struct layout *layout, const char *text, uint32_t *count, GError **error)
{
    double number;
    return read_number(layout, text, &number, error) && trace_convert_count(number, count, error);
}

static bool read_priority(const struct layout *layout, const char *text, int32_t *priority, GError **error)
{
    double number;
    if (!read_number(layout, text, &number, error))
        return false;
    if (number != floor(number) || fabs(number) > INT32_MAX)
        return error_set(error, "not a whole number of 32 bits");
    *priority = (int32_t)number;
    return true;
}

static bool read_field(struct layout *layout, enum column column, const char *text, struct trace_job *job,
                       GError **error)
{
    if (!*text)
        return column != SUBMIT || error_set(error, "every job needs one");
    switch (column) {
    case SUBMIT: return read_submit(layout, text, &job->submit_ms, error);
    case DURATION: return read_duration(layout, text, &job->run_ms, error);
    case ESTIMATE: return read_duration(layout, text, &job->estimate_ms, error);
    case GPUS:
    case CPUS: return read_count(layout, text, &job->size, error);
    case PODS: return read_count(layout, text, &job->pods, error);
    case PRIORITY: return read_priority(layout, text, &job->priority, error);
    case QUEUE:
    case NAMESPACE:
    case USER:
    case POOL:
    case NAME:
    case JOB_NAME: break;
    }
    return true;
}

static bool read_extra(const struct layout *layout, const char *text, symbol resource, int64_t *value, GError **error)
{
    if (!*text)
        return true;
    double number;
    if ((strchr(text, ',') || may_group_thousands(text, '.')) && !read_number(layout, text, &number, error))
        return false;
    g_autofree char *pointed = g_strdelimit(g_strdup(text), ",", '.');
    quantity amount;
    const char *problem = quantity_parse(pointed, &amount);
    if (problem)
        return error_set(error, "%s", problem);
    *value = quantity_amount(MAX(amount, 0), resource);
    return true;
}

static const char *field_of(const struct layout *layout, const GPtrArray *fields, enum column column)
{
    return layout->places[column] == ABSENT ? "" : fields->pdata[layout->places[column]];
}

static const char *name_of(const struct layout *layout, const GPtrArray *fields, enum column column)
{
    const char *text = field_of(layout, fields, column);
    return text + (*text == '\'' && text[1] && strchr(FORMULA_STARTS, text[1]));
}

/* Spreadsheets pad rows with empty fields. */
static uint32_t filled_width(const GPtrArray *fields)
{
    uint32_t width = fields->len;
    while (width && !*(const char *)fields->pdata[width - 1])
        width--;
    return width;
}

/* Not what a spreadsheet shows in a cell that it cannot fill: #N/A, #DIV/0!, #WERT!, or #### in a narrow one. */
static bool is_comment(const GPtrArray *fields, uint32_t width)
{
    const char *first = fields->pdata[0];
    if (*first != '#')
        return false;
    return width == 1 || !first[1] || g_ascii_isdigit(first[1]) || strpbrk(first, " " G_CSET_a_2_z);
}

static bool read_row(struct trace *trace, struct layout *layout, GPtrArray *fields, GError **error)
{
    uint32_t width = filled_width(fields);
    if (!width || is_comment(fields, width))
        return true;
    if (width > layout->width)
        return error_set(error, "%u fields, where the header has %u", width, layout->width);
    for (int column = SUBMIT; column <= CPUS; column++)
        if (layout->places[column] >= (int)fields->len)
            return error_set(error, "%u fields, where the header has %u", fields->len, layout->width);
    while (fields->len < layout->width)
        g_ptr_array_add(fields, g_strdup(""));

    const char *submit = field_of(layout, fields, SUBMIT);
    if (g_ascii_isalpha(*submit) && names_column(submit, SUBMIT))
        return true; /* The header again, in files that were joined. */

    int64_t extras[TRACE_EXTRAS_MAX] = {0};
    struct trace_job job = {.extras = extras};
    for (int column = 0; column < COLUMN_COUNT; column++) {
        const char *text = field_of(layout, fields, column);
        if (!read_field(layout, column, text, &job, error)) {
            trace_prefix_field(error, column_names[column][0], text);
            return false;
        }
    }
    for (uint32_t i = 0; i < trace->extras.count; i++) {
        const char *text = fields->pdata[layout->extras[i]];
        if (!read_extra(layout, text, trace->extras.items[i].name, &extras[i], error)) {
            trace_prefix_field(error, symbol_text(trace->extras.items[i].name), text);
            return false;
        }
    }
    bool has_namespace = layout->places[NAMESPACE] != ABSENT;
    struct job_names names = {name_of(layout, fields, QUEUE), name_of(layout, fields, has_namespace ? NAMESPACE : USER),
                              name_of(layout, fields, POOL), has_namespace ? name_of(layout, fields, USER) : "",
                              name_of(layout, fields, layout->places[JOB_NAME] == ABSENT ? NAME : JOB_NAME)};
    return trace_add_job(trace, job, names, error);
}

/* An extra's column has the resource's name. Beside GPUs, that of processors may also have any of its own names. */
static bool find_extras(const struct trace *trace, struct layout *layout, const char *header, GError **error)
{
    g_autoptr(GPtrArray) fields = split_line(header, layout->delimiter);
    for (uint32_t i = 0; i < trace->extras.count; i++) {
        symbol resource = trace->extras.items[i].name;
        int *found = &layout->extras[i];
        *found = resource == resource_cpu() && layout->places[GPUS] != ABSENT ? layout->places[CPUS] : ABSENT;
        for (uint32_t place = 0; place < fields->len; place++) {
            if (g_ascii_strcasecmp(fields->pdata[place], symbol_text(resource)) != 0)
                continue;
            if (*found != ABSENT)
                return error_set(error, "two columns give \"%s\"; rename one", symbol_text(resource));
            *found = (int)place;
        }
        if (*found == ABSENT)
            return error_set(error, "the header has no column \"%s\"", symbol_text(resource));
    }
    return true;
}

/* Seconds would hardly begin half a day in, and end within the hour. */
static bool may_count_days(const struct layout *layout)
{
    enum { DAY_OF_1990 = 32874, DAY_OF_2060 = 58441, TEN_YEARS = 3653 };
    double span = layout->most_submit - layout->least_submit;
    return !layout->has_units && layout->least_submit >= DAY_OF_1990 && layout->most_submit < DAY_OF_2060 && span > 0 &&
           span < TEN_YEARS;
}

bool csv_read(struct trace *trace, struct trace_text *text, GError **error)
{
    char *header = trace_next_line(text);
    struct layout layout = layout_of(header);
    if (layout.repeated != ABSENT)
        return error_set(error, "two columns give \"%s\"; rename one", column_names[layout.repeated][0]);
    if (!find_extras(trace, &layout, header, error))
        return false;
    if (layout.places[GPUS] != ABSENT) {
        trace->resource = TRACE_GPU_RESOURCE;
        layout.places[CPUS] = ABSENT;
    }
    uint32_t header_line = text->line;
    while (*text->at) {
        g_autoptr(GPtrArray) fields = split_row(text, layout.delimiter, error);
        if (!fields || !read_row(trace, &layout, fields, error))
            return false;
    }
    if (!may_count_days(&layout))
        return true;
    text->line = header_line;
    return error_set(error,
                     "submit: times such as %.10g may be a spreadsheet's dates, which count days; format the column "
                     "as yyyy-mm-dd hh:mm:ss, or if they are seconds write %.10gs",
                     layout.least_submit, layout.least_submit);
}

static void append_seconds(GString *out, int64_t ms)
{
    g_string_append_printf(out, "%" G_GINT64_FORMAT, ms / SECOND_MS);
    if (ms % SECOND_MS)
        g_string_append_printf(out, ".%03d", (int)(ms % SECOND_MS));
    g_string_append_c(out, ',');
}

static void append_name(GString *out, const char *name)
{
    g_autoptr(GString) text = g_string_new(name);
    const char *quote = strpbrk(name, ",\"\r\n") ? "\"" : "";
    g_string_replace(text, "\"", "\"\"", 0);
    g_string_append_printf(out, ",%s%s%s%s", quote, *name && strchr(FORMULA_STARTS, *name) ? "'" : "", text->str,
                           quote);
}

static bool has_others(const struct trace_names *list, const char *name)
{
    return list->names->len > 1 || !g_hash_table_contains(list->places, name);
}

void trace_write_csv(const struct trace *trace, GString *out)
{
    bool has_users = has_others(&trace->users, "default"), has_pools = has_others(&trace->pools, "");
    bool has_people = has_others(&trace->people, ""), has_names = has_others(&trace->job_names, "");
    g_string_append_printf(out, "submit,duration,estimate,%s,pods,priority,queue%s%s%s%s",
                           strcmp(trace->resource, TRACE_GPU_RESOURCE) == 0 ? "gpus" : "cpus",
                           has_people ? ",namespace" : "", has_users || has_people ? ",user" : "",
                           has_pools ? ",pool" : "", has_names ? ",name" : "");
    SLICE_FOR_EACH (extra, trace->extras)
        append_name(out, symbol_text(extra->name));
    g_string_append_c(out, '\n');
    GARRAY_FOR_EACH (const struct trace_job, job, trace->jobs) {
        append_seconds(out, job->submit_ms);
        append_seconds(out, job->run_ms);
        append_seconds(out, job->estimate_ms);
        g_string_append_printf(out, "%u,%u,%d", job->size, job->pods, job->priority);
        append_name(out, trace->queues.names->pdata[job->queue]);
        if (has_users || has_people)
            append_name(out, trace->users.names->pdata[job->user]);
        if (has_people)
            append_name(out, trace->people.names->pdata[job->person]);
        if (has_pools)
            append_name(out, trace->pools.names->pdata[job->pool]);
        if (has_names)
            append_name(out, trace->job_names.names->pdata[job->name]);
        for (uint32_t i = 0; i < trace->extras.count; i++)
            amount_append(g_string_append_c(out, ','), trace->extras.items[i].name, job->extras[i]);
        g_string_append_c(out, '\n');
    }
}
