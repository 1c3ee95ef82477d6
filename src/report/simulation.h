/* The outcomes of one trace under one or more policies, as a table, as JSON, and as a page. */
#pragma once

#include "sim/outcome.h"

struct simulation_run {
    const char *name; /* Of its policy. */
    const struct outcome *outcome;
};

/* Borrows everything. All runs are of one trace on one cluster, and there is at least one. */
struct simulation {
    const char *trace_name;
    const char *resource;
    const char *estimates;
    SLICE(struct simulation_run) runs;
};

void simulation_append_table(GString *out, const struct simulation *simulation);
/* One run is one object; several are {"runs": [...]}. */
void simulation_append_json(GString *out, const struct simulation *simulation);
void simulation_append_page(GString *out, const struct simulation *simulation); /* HTML that loads nothing. */

/* Of the account's use: the resource that sizes count for 0, and then the extras. */
const char *simulation_resource_name(const struct outcome *outcome, uint32_t index);
const char *simulation_basis_name(enum forecast_basis basis);
double simulation_use_share(const struct outcome *outcome, const struct account *account); /* Of the whole capacity. */

enum { SIZE_LABEL_BYTES = 24 };
const char *simulation_size_label(uint32_t size_class, char buffer[SIZE_LABEL_BYTES]); /* "1", "5-16", "1025+" */
