/* Who may be evicted for whom, and in what order they should go. */
#pragma once

#include "sched/cohort.h"

/* A running gang that a preemptor may take from. */
struct victim {
    struct progress *progress;
    enum eviction_kind why;
    GPtrArray *pods; /* Its standing members, the cheapest first. */
    bool may_go_whole, may_shrink, has_overrun;
    int64_t work_lost; /* If it went whole: its members' running time, summed. */

    /* While victims are chosen. */
    bool is_whole; /* All of it is taken. */
    uint32_t last_step;
};

/* Members above the quorum, or with `whole` all that is left of the gang. */
struct victim_step {
    struct victim *victim;
    bool whole;
};

struct victim_list {
    GPtrArray *victims;
    GArray *steps; /* struct victim_step: overrun gangs, then surplus, then whole gangs; by priority and work lost. */
    int64_t older_ms; /* When a gang that is too young to be among them is no longer so, or NEVER. */
};

void victims_list(struct core *core, const struct cohort *cohort, struct victim_list *list);
void victims_list_clear(struct victim_list *list);
typedef struct victim_list owned_victim_list;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_victim_list, victims_list_clear)

/* By queues' sums and priorities alone. */
bool victims_may_exist(struct core *core, const struct cohort *cohort);

/* For a review: keeps the gang in its queue's tree of possible victims, or out of it. */
void victims_enroll(struct core *core, struct progress *progress, bool possible);
int victims_compare_gangs(gconstpointer a, gconstpointer b);
