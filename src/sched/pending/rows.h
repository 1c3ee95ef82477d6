/* The lines in which parked classes stand, so that a change wakes only the first of each. Not for use outside this
 * folder. */
#pragma once

#include "sched/pending/pending.h"

/* Classes that wait for one count to reach `needed`; or, without a count, for the same kind of hold. */
struct row {
    uint64_t key;
    uint32_t needed;
    struct fit_count *count;
    struct line line;
    struct link ready_link, link;
};

#define CLASS_OF(item, member) LIST_ITEM((const void *)(item), struct gang_class, member)

GTree *rows_create(void);
void row_join(struct pending *pending, struct row model, struct row **row,
              struct line_item *item);                                             /* Leaves another first. */
void row_leave(struct pending *pending, struct row **row, struct line_item *item); /* If it is in one. */
void row_note_ready(struct pending *pending, struct row *row);
void rows_note_rise(struct pending *pending, struct fit_count *count);
