/* The Standard Workload Format of the Parallel Workloads Archive: comments after ';', then 18 numbers for each job. */
#include "sim/trace_internal.h"

#include "base/error.h"

#include <math.h>
#include <string.h>

#define SEPARATORS " \t;"

enum { SUBMIT = 1, RUN_TIME = 3, ALLOCATED = 4, REQUESTED = 7, REQUESTED_TIME = 8, FIELD_COUNT = 18 };
enum { USED_MEMORY = 6, REQUESTED_MEMORY = 9, USER = 11, APPLICATION = 13, QUEUE = 14 };
enum { LEAST_NUMBERS_IN_A_JOB = 5 }; /* A line of so many is a job, if a bad one, and no title. */

static const char *const field_names[FIELD_COUNT] = {
    "job number",
    "submit time",
    "wait time",
    "run time",
    "allocated processors",
    "CPU time",
    "used memory",
    "requested processors",
    "requested time",
    "requested memory",
    "status",
    "user",
    "group",
    "application",
    "queue",
    "partition",
    "preceding job",
    "think time",
};

/* Returns how many fields the line has, and stores the first FIELD_COUNT. */
static uint32_t split(char *line, char **fields)
{
    uint32_t count = 0;
    for (char *rest, *field = strtok_r(line, SEPARATORS, &rest); field; field = strtok_r(NULL, SEPARATORS, &rest))
        if (count++ < FIELD_COUNT)
            fields[count - 1] = field;
    return count;
}

/* What follows the label in a comment such as "; MaxNodes: 100", or NULL. */
static const char *header_value(const char *line, const char *label)
{
    line += strspn(line, SEPARATORS);
    return g_ascii_strncasecmp(line, label, strlen(label)) == 0 ? line + strlen(label) : NULL;
}

bool swf_recognises(const char *line)
{
    if (header_value(line, "MaxNodes:") || header_value(line, "MaxProcs:"))
        return true;
    if (line[strspn(line, " \t")] == ';')
        return false;
    g_autofree char *copy = g_strdup(line);
    char *fields[FIELD_COUNT];
    uint32_t count = split(copy, fields);
    if (count < (strchr(line, ';') ? FIELD_COUNT : LEAST_NUMBERS_IN_A_JOB))
        return false;
    double number;
    return trace_parse_number(fields[0], &number) && trace_parse_number(fields[1], &number);
}

static void read_header(const char *line, const char *label, uint32_t *count)
{
    const char *value = header_value(line, label);
    int64_t number = value ? g_ascii_strtoll(value, NULL, 10) : 0;
    if (number > 0 && number <= INT32_MAX)
        *count = number;
}

static bool convert_field(int field, double number, struct trace_job *job, GError **error)
{
    if (field == SUBMIT && number < 0)
        return error_set(error, "unknown, so the job cannot be replayed");
    if (field == SUBMIT)
        return trace_convert_seconds(number, &job->submit_ms, error);
    if (field == RUN_TIME)
        return trace_convert_seconds(number, &job->run_ms, error);
    if (field == REQUESTED_TIME)
        return trace_convert_seconds(number, &job->estimate_ms, error);
    /* What was requested comes later in the line, and wins where it is known. */
    if ((field == ALLOCATED || field == REQUESTED) && number > 0)
        return trace_convert_count(number, &job->size, error);
    return true;
}

static const char *name_in(const char *field)
{
    return *field == '-' ? "" : field;
}

static bool read_job(struct trace *trace, char *line, GError **error)
{
    char *fields[FIELD_COUNT];
    uint32_t count = split(line, fields);
    if (count != FIELD_COUNT)
        return error_set(error, "%u fields, where Standard Workload Format has %d", count, FIELD_COUNT);

    int64_t memory = 0;
    double kilobytes = 0; /* For each processor. */
    struct trace_job job = {.extras = &memory};
    for (int field = 0; field < FIELD_COUNT; field++) {
        double number;
        bool is_number = trace_parse_number(fields[field], &number) || error_set(error, "not a number");
        if (!is_number || !convert_field(field, number, &job, error)) {
            trace_prefix_field(error, field_names[field], fields[field]);
            return false;
        }
        if ((field == USED_MEMORY || field == REQUESTED_MEMORY) && number > 0)
            kilobytes = number;
    }
    memory = llround(fmin(kilobytes * 1024 * job.size, (double)INT64_MAX / 2));
    struct job_names names = {name_in(fields[QUEUE]), name_in(fields[USER]), "", "", name_in(fields[APPLICATION])};
    return trace_add_job(trace, job, names, error);
}

bool swf_read(struct trace *trace, struct trace_text *text, GError **error)
{
    SLICE_FOR_EACH (extra, trace->extras) {
        if (extra->name == resource_memory())
            continue;
        trace_next_line(text);
        return error_set(error, "Standard Workload Format gives memory besides processors, but no %s",
                         symbol_text(extra->name));
    }
    for (char *line; (line = trace_next_line(text));) {
        line = g_strchug(line);
        bool among_jobs = trace->jobs->len || trace->skipped;
        if (*line == ';' || !among_jobs) {
            read_header(line, "MaxNodes:", &trace->nodes);
            read_header(line, "MaxProcs:", &trace->processors);
        }
        bool is_job = *line && *line != ';' && (among_jobs || (g_ascii_isdigit(*line) && swf_recognises(line)));
        if (is_job && !read_job(trace, line, error))
            return false;
    }
    return true;
}
