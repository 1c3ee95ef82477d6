/* What the readers of traces share. Not for use outside src/sim. */
#pragma once

#include "sim/trace.h"

/* The unread rest of a text, which the readers cut up in place. */
struct trace_text {
    char *at;
    uint32_t line; /* Of the line last taken, from 1. */
};

char *trace_next_line(struct trace_text *text); /* Without its LF, CRLF or CR. NULL at the end. */

/* Each is empty if the job has none. */
struct job_names {
    const char *queue, *user, *pool, *person, *job;
};

struct trace *trace_create(const char *resource, amounts extras);
/* Counts the job as skipped unless it has a run time and asks for something. Copies its extras and names. */
bool trace_add_job(struct trace *trace, struct trace_job job, struct job_names names, GError **error);

/* A finite decimal number, whatever the locale. */
bool trace_parse_number(const char *text, double *number);
/* Negative values, which stand for "unknown", give 0. */
bool trace_convert_seconds(double seconds, int64_t *ms, GError **error);
bool trace_convert_count(double number, uint32_t *count, GError **error);
bool trace_parse_date(const char *text, int64_t *ms, GError **error); /* UTC, unless it gives a zone. */
void trace_prefix_field(GError **error, const char *field, const char *value);

/* Each reader is given the text from the first line that it recognises. */
typedef bool trace_reader(struct trace *trace, struct trace_text *text, GError **error);
bool sacct_recognises(const char *line);
bool sacct_read(struct trace *trace, struct trace_text *text, GError **error);
bool swf_recognises(const char *line);
bool swf_read(struct trace *trace, struct trace_text *text, GError **error);
bool csv_recognises(const char *line);
bool csv_read(struct trace *trace, struct trace_text *text, GError **error);
/* If the line is a header that lacks a needed column, says which, and returns false. */
bool csv_check_title(const char *line, GError **error);
