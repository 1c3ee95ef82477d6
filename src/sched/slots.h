/* How many pods of a shape the cluster has room for, kept current for the shapes that wait. The count is an upper
 * bound on what the placer could do, so it refutes most attempts at once and tells when to wake a cohort. */
#pragma once

#include "sched/cohort.h"

struct slots {
    const struct shape *shape;
    uint32_t users;
    struct link link;
    uint16_t *by_node, *ever_by_node;
    uint32_t node_capacity;
    uint64_t free, ever;  /* Now, and on empty nodes. */
    struct bitset usable; /* Nodes that would take one if they were empty. */
    GTree *sleepers;      /* struct cohort, by slots_needed, queue and order. */

    /* How many of the free ones a hold keeps back, as last worked out. */
    uint64_t held_version, held_serial, held;
};

struct slot_book *slots_create(void);
void slots_destroy(struct slot_book *book); /* After every cohort has released its slots. */

void slots_note_room(struct core *core, const struct node *node);
void slots_note_node(struct core *core, const struct node *node); /* Its size, or who may use it, has changed. */
void slots_note_policy(struct core *core);
void slots_catch_up(struct core *core);

/* Has the cohort's roles counted. Without `create`, only if others have all of them counted already. */
void slots_acquire(struct core *core, struct cohort *cohort, bool create);
void slots_release(struct core *core, struct cohort *cohort);

/* Whether so many slots for each role could hold the demand. */
bool slots_suffice(const struct demand *demand, const uint64_t *by_role);
bool slots_suffice_now(const struct cohort *cohort);
bool slots_suffice_ever(const struct cohort *cohort);
bool slots_can_use(const struct cohort *cohort, uint32_t node);

/* False if no single role is to blame, so that there is no one count to wait for. */
bool slots_sleep(struct cohort *cohort);
void slots_stop_sleeping(struct cohort *cohort);
/* Of the sleepers that have enough slots, wakes those that would be tried first, which may well take them all. Returns
 * whether there were any; if so, call it again before the next attempt but one. */
bool slots_wake_sleepers(struct core *core, void (*wake)(struct core *, struct cohort *));

const char *slots_audit(struct core *core); /* Names a count that differs from a recount, or NULL. */
