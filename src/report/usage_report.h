/* Who used what, in hours, as a table, JSON or CSV. */
#pragma once

#include "model/usage.h"

enum usage_step { USAGE_IN_ALL, USAGE_BY_MONTH, USAGE_BY_DAY };

/* It borrows the texts. */
struct usage_query {
    bool by[USAGE_KEY_COUNT]; /* Resources are told apart in any case. */
    enum usage_step step;
    const char *only[USAGE_KEY_COUNT]; /* NULL for all. */
    const char *source;                /* Where the record was read. */
};

struct usage_report *usage_report_create(const struct usage_record *record, const struct usage_query *query);
void usage_report_destroy(struct usage_report *report);
typedef struct usage_report owned_usage_report;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_usage_report, usage_report_destroy)

void usage_report_append_table(GString *out, const struct usage_report *report);
void usage_report_append_json(GString *out, const struct usage_report *report);
void usage_report_append_csv(GString *out, const struct usage_report *report);
