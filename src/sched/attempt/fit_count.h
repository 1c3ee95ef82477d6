/* How many pods of a shape there is room for, kept current for the shapes that wait. The count is an upper bound on
 * what the placer could do, so it refutes most attempts at once and tells when to try again. */
#pragma once

#include "sched/holds/hold.h"

/* Shared by the requests that have the shape and must stay within the same kind of domain. */
struct fit_count {
    uint64_t key;
    const struct shape *shape;
    symbol topology;
    struct tier_limit tiers;
    uint32_t users;
    struct link link, risen_link;

    uint64_t generation;  /* Of the nodes that it was counted on. */
    GArray *by_domain;    /* int64_t; one, if the gang may spread over the whole cluster. */
    int64_t most;         /* In any domain. */
    int64_t awaited;      /* A rise that stays below this interests nobody. Its users set it. */
    struct bitset usable; /* See fit_count_usable. */
    bool has_usable;

    uint64_t held_version, held_serial; /* What `beside_hold` was worked out for. */
    int64_t beside_hold;
};

struct fit_counts *fit_counts_create(struct cluster *cluster, struct placer *placer); /* Borrows both. */
void fit_counts_destroy(struct fit_counts *counts); /* Once every count has been released. */
void fit_counts_note_room(struct fit_counts *counts, const struct node *node);
void fit_counts_note_nodes(struct fit_counts *counts); /* Nodes, their domains or the policy have changed. */

/* Gives a count for each of the request's shapes. Without `create`, only if others have them all counted already. */
bool fit_counts_acquire(struct fit_counts *counts, const struct request *request, bool create,
                        struct fit_count **acquired);
void fit_counts_release(struct fit_counts *counts, const struct request *request, struct fit_count **acquired);

/* Each returns the work done. Neither may be called within a transaction. */
uint64_t fit_counts_catch_up(struct fit_counts *counts);
uint64_t fit_count_refresh(struct fit_counts *counts, struct fit_count *count); /* Before the count is read. */
struct fit_count *fit_counts_take_risen(struct fit_counts *counts);             /* NULL if there is none left. */

/* The nodes that would take one if they were empty. Borrowed until the count is next refreshed. */
const struct bitset *fit_count_usable(struct fit_counts *counts, struct fit_count *count);
int64_t fit_count_beside(struct fit_counts *counts, struct fit_count *count, const struct holds *holds,
                         const struct hold *hold, uint64_t *work);
/* Counts afresh, as the cluster is now: room[domain * stride] for each domain of the layout, which may be NULL. */
uint64_t fit_count_by_domain(struct placer *placer, const struct shape *shape, const struct layout *layout,
                             wide_int *room, uint32_t stride);
const char *fit_counts_audit(struct fit_counts *counts); /* Names a count that differs from a recount, or NULL. */

static inline uint32_t domain_count(const struct layout *layout)
{
    return layout ? layout->domains.count : 1;
}

static inline uint32_t domain_of(const struct layout *layout, uint32_t node)
{
    return layout ? layout_domain(layout, node) : 0;
}
