/* Waiting gangs in the order of their rank. A line has a tree for each contest, with a branch for each queue, so a
 * queue whose share changes moves as a whole, and finding the first costs little however many queues there are. The
 * first of the line is the best of the trees' first. */
#pragma once

#include "sched/quota/rank.h"

/* What stands in a line. Its waiter may change only while it stands in none. */
struct line_item {
    const struct waiter *waiter;
    struct branch *branch; /* NULL while it stands in none. */
};

/* A zeroed one is empty. Its holder calls line_clear once it is empty again, and whenever the queues have changed. */
struct line {
    uint32_t length;
    struct list branches, roots;
};

/* What all lines share. */
struct lines *lines_create(struct quota *quota); /* Borrows it. */
void lines_destroy(struct lines *lines);

void line_add(struct lines *lines, struct line *line, struct line_item *item);
void line_remove(struct line_item *item);                             /* If it stands in one. */
struct line_item *line_first(struct lines *lines, struct line *line); /* Or NULL. */
void line_clear(struct lines *lines, struct line *line);
bool line_has_other_queues(const struct line_item *item); /* A gang of another queue or contest stands in its line. */

void lines_sort(struct lines *lines, GPtrArray *waiters); /* As they would leave a line. */
