/* From a file's bytes to a trace: its encoding, and telling the formats apart. */
#include "sim/trace_internal.h"

#include "base/containers.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "json/documents.h"

#include <math.h>
#include <string.h>

enum { SHOWN_VALUE_BYTES = 60 };

static struct trace_names names_create(struct arena *arena)
{
    struct trace_names list = {g_ptr_array_new(), g_hash_table_new(hash_string, g_str_equal)};
    arena_defer(arena, (GDestroyNotify)g_ptr_array_unref, list.names);
    arena_defer(arena, (GDestroyNotify)g_hash_table_unref, list.places);
    return list;
}

static uint32_t names_place(struct arena *arena, struct trace_names *list, const char *text)
{
    gpointer place;
    if (!g_hash_table_lookup_extended(list->places, text, NULL, &place)) {
        gpointer name = (gpointer)arena_string(arena, text);
        place = GUINT_TO_POINTER(list->names->len);
        g_ptr_array_add(list->names, name);
        g_hash_table_insert(list->places, name, place);
    }
    return GPOINTER_TO_UINT(place);
}

struct trace *trace_create(const char *resource, amounts extras)
{
    struct arena *arena = arena_create();
    struct trace *trace = ARENA_NEW(arena, struct trace, 1);
    *trace = (struct trace){
        .arena = arena,
        .jobs = g_array_new(false, false, sizeof(struct trace_job)),
        .queues = names_create(arena),
        .users = names_create(arena),
        .pools = names_create(arena),
        .people = names_create(arena),
        .job_names = names_create(arena),
        .resource = resource,
    };
    SLICE_FOR_EACH (extra, extras)
        *SLICE_APPEND(arena, trace->extras) = (struct amount){arena_hold(arena, extra->name)};
    return trace;
}

void trace_destroy(struct trace *trace)
{
    if (!trace)
        return;
    g_array_unref(trace->jobs);
    arena_destroy(trace->arena);
}

bool trace_add_job(struct trace *trace, struct trace_job job, struct job_names names, GError **error)
{
    bool asks = job.size;
    for (uint32_t i = 0; i < trace->extras.count; i++)
        asks |= job.extras[i] > 0;
    if (!job.run_ms || !asks) {
        trace->skipped++;
        return true;
    }
    if (job.size && job.pods > job.size)
        return error_set(error, "a job of size %u cannot have %u pods", job.size, job.pods);

    job.queue = names_place(trace->arena, &trace->queues, *names.queue ? names.queue : "default");
    job.user = names_place(trace->arena, &trace->users, *names.user ? names.user : "default");
    job.pool = names_place(trace->arena, &trace->pools, names.pool);
    job.person = names_place(trace->arena, &trace->people, names.person);
    job.name = names_place(trace->arena, &trace->job_names, names.job);
    if (job.queue == TRACE_QUEUES_MAX)
        return error_set(error, "more than %d queues", TRACE_QUEUES_MAX);
    size_t bytes = trace->extras.count * sizeof *job.extras;
    job.extras = bytes ? memcpy(arena_alloc(trace->arena, bytes), job.extras, bytes) : NULL;
    g_array_append_val(trace->jobs, job);
    return true;
}

char *trace_next_line(struct trace_text *text)
{
    if (!*text->at)
        return NULL;
    char *line = text->at, *end = line + strcspn(line, "\r\n");
    text->at = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    text->line++;
    *end = '\0';
    return line;
}

bool trace_parse_number(const char *text, double *number)
{
    char *end;
    *number = g_ascii_strtod(text, &end);
    return end != text && !*end && isfinite(*number) && !strpbrk(text, "xX");
}

bool trace_convert_seconds(double seconds, int64_t *ms, GError **error)
{
    if (seconds * SECOND_MS > TRACE_TIME_MAX_MS)
        return error_set(error, "more than 400 years; times are in seconds");
    *ms = seconds > 0 ? MAX(llround(seconds * SECOND_MS), 1) : 0;
    return true;
}

bool trace_convert_count(double number, uint32_t *count, GError **error)
{
    if (number != floor(number))
        return error_set(error, "not a whole number");
    if (number > TRACE_JOB_SIZE_MAX)
        return error_set(error, "above the limit of %d", TRACE_JOB_SIZE_MAX);
    *count = number > 0 ? (uint32_t)number : 0;
    return true;
}

bool trace_parse_date(const char *text, int64_t *ms, GError **error)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autofree char *with_seconds = strlen(text) == strlen("2017-10-09 07:01") ? g_strconcat(text, ":00", NULL) : NULL;
    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(with_seconds ? with_seconds : text, utc);
    if (!date)
        return error_set(error, "neither seconds nor a date such as 2017-10-09 07:01:55%s",
                         strchr(text, '/') ? " (with slashes, day and month cannot be told apart)" : "");
    *ms = g_date_time_to_unix(date) * SECOND_MS + g_date_time_get_microsecond(date) / 1000;
    return (*ms >= 0 && *ms <= TRACE_TIME_MAX_MS) || error_set(error, "not within 400 years after 1970");
}

void trace_prefix_field(GError **error, const char *field, const char *value)
{
    g_autofree char *start = g_strndup(value, SHOWN_VALUE_BYTES);
    g_autoptr(GString) shown = g_string_new(NULL);
    text_append_printable(shown, start);
    g_prefix_error(error, "%s \"%s\": ", field, shown->str);
}

/* A copy in UTF-8 that ends with its only NUL. */
static char *decode(const char *bytes, size_t length, GError **error)
{
    g_autoptr(GBytes) text = documents_decode_text(bytes, length, error);
    if (!text)
        return NULL;
    bytes = g_bytes_get_data(text, &length);
    if (length && memchr(bytes, '\0', length)) {
        error_set(error, "not text; save a spreadsheet as CSV, and unpack any archive other than gzip");
        return NULL;
    }
    return g_strndup(length ? bytes : "", length);
}

/* Passes over titles and blank lines, up to the first line that belongs to a format. */
static bool read_jobs(struct trace *trace, char *whole, GError **error)
{
    struct trace_text text = {.at = whole};
    g_autoptr(GError) near_miss = NULL;
    while (*text.at) {
        g_autofree char *line = g_strndup(text.at, strcspn(text.at, "\r\n"));
        trace_reader *read = sacct_recognises(line) ? sacct_read
                             : csv_recognises(line) ? csv_read
                             : swf_recognises(line) ? swf_read
                                                    : NULL;
        if (read) {
            if (read(trace, &text, error))
                return true;
            g_prefix_error(error, "line %u: ", text.line);
            return false;
        }
        trace_next_line(&text);
        if (!near_miss && !csv_check_title(line, &near_miss))
            g_prefix_error(&near_miss, "line %u: ", text.line);
    }
    if (near_miss)
        return error_set(error, "%s", near_miss->message);
    return error_set(
        error,
        "neither Standard Workload Format (18 numbers a line), nor sacct -P output, nor CSV with a header such as "
        "\"submit,duration,gpus\"");
}

static int compare_submissions(gconstpointer a, gconstpointer b)
{
    const struct trace_job *first = a, *second = b;
    return COMPARE(first->submit_ms, second->submit_ms);
}

struct trace *trace_parse(const char *bytes, size_t length, amounts extras, GError **error)
{
    g_autofree char *text = decode(bytes, length, error);
    g_autoptr(owned_trace) trace = trace_create("cpu", extras);
    if (!text || !read_jobs(trace, text, error))
        return NULL;
    if (!trace->jobs->len) {
        error_set(error, "no job with a run time and a size above 0");
        return NULL;
    }
    g_array_sort(trace->jobs, compare_submissions); /* Stable: jobs of one instant keep the file's order. */
    int64_t first_ms = trace_job(trace, 0)->submit_ms;
    for (uint32_t i = 0; i < trace->jobs->len; i++)
        g_array_index(trace->jobs, struct trace_job, i).submit_ms -= first_ms;
    return g_steal_pointer(&trace);
}
