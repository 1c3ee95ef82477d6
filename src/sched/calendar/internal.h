/* The calendar's two halves: the room of each node, and the use of each queue. */
#pragma once

#include "sched/calendar/calendar.h"

/* Stands in for a member that is booked. It is on its node only within a transaction. */
struct booked_pod {
    struct pod pod;
    struct span runs;
    struct booked_pod *next; /* On the same node. */
};

/* A row is an instant, and then by column what is free from that instant until the next row's. */
struct node_calendar {
    int64_t *rows;
    uint32_t count, capacity;
    int64_t first_guess_ms; /* The first end on the node that is a guess, or NEVER. */
    struct booked_pod *booked;
};

struct calendar {
    struct attempt_context *context;
    struct arena *arena;
    int64_t now_ms, next_ms;
    int columns;
    uint32_t node_count, pool_count;
    struct node_calendar *nodes;
    GPtrArray *repelling;    /* Booked pods' specs that have anti-affinity, one of each run of a shape. */
    bool looks_beyond_nodes; /* Some pod has anti-affinity that is wider than its node. */

    GPtrArray *charges;   /* See charges.c; by time. NULL without limits. */
    GHashTable *accounts; /* The same. */
    GPtrArray *unsettled; /* Accounts with changes that no transaction has yet. */
};

static inline int64_t *calendar_row(const struct calendar *calendar, const struct node_calendar *node, uint32_t row)
{
    return node->rows + (size_t)row * (1 + calendar->columns);
}

static inline int64_t calendar_row_ms(const struct calendar *calendar, const struct node_calendar *node, uint32_t row)
{
    return row < node->count ? *calendar_row(calendar, node, row) : NEVER;
}

static inline struct use_key use_key_on(struct queue *queue, const struct node *node)
{
    return (struct use_key){queue, node->pool->index, node->is_usable};
}

/* calendar.c */
struct estimate calendar_end_of(const struct calendar *calendar, const struct pod *pod); /* After its now_ms. */
void calendar_least_free(const struct calendar *calendar, uint32_t node, struct span span, int64_t *free);
void calendar_add(struct calendar *calendar, const struct request *request, const GArray *assignments,
                  struct booking booking);

/* charges.c */
void charges_create(struct calendar *calendar);
void charges_destroy(struct calendar *calendar);
void charges_add(struct calendar *calendar, const struct request *request, const GArray *assignments,
                 struct booking booking);
/* The first instant from that one on at which the limits allow the request for so long, or NEVER. */
struct estimate charges_first_fit(struct calendar *calendar, const struct request *request, int64_t from_ms,
                                  int64_t runtime_ms);
/* In a transaction, gives the queues the use that they will have when the span begins. */
void charges_apply(struct calendar *calendar, const struct request *request, struct span span);

/* Which pods a gang may feel beyond the room that they take. Its holder frees the set. */
struct neighbours {
    bool feels_any;
    struct bitset far; /* The nodes with pods that it may feel from any node. */
};

/* probe.c */
struct neighbours probe_neighbours(struct calendar *calendar, const struct waiter *waiter, const GPtrArray *candidates);
/* Asks try_fit about one span, with the `open` nodes as full as they get in it. Returns struct assignment, which the
 * caller frees, or NULL. */
GArray *probe(struct calendar *calendar, const struct holder *holder, struct span span, const struct bitset *open,
              const struct neighbours *neighbours);
