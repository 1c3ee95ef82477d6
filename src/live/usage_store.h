/* Keeps the leader's usage record in ConfigMaps: one with the present day and all that bears on decisions, and one for
 * each month of finished days. Every write holds whole sums and names the version that it replaces, so neither a
 * repeated write nor one of a former leader can count anything twice. */
#pragma once

#include "live/scheduler.h"

struct usage_store *usage_store_create(struct scheduler *scheduler); /* In a dry run it does nothing. */
void usage_store_destroy(struct usage_store *store);

void usage_store_activate(struct usage_store *store); /* Reads the record, unless that has been done. */
/* Before each pass. It gives the core what was read, and is false only while the first answer is awaited. */
bool usage_store_catch_up(struct usage_store *store);
void usage_store_review(struct usage_store *store); /* After each pass: plans a save if anything has been counted. */
void usage_store_flush(struct usage_store *store);  /* Saves now, for the last time. */
bool usage_store_is_busy(const struct usage_store *store);
bool usage_store_is_failing(const struct usage_store *store);
