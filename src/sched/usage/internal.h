/* The sums behind usage.h. Not for use outside this folder. */
#pragma once

#include "sched/usage/usage.h"

struct usage_sum {
    symbol resource;   /* Retained. */
    wide_int rate;     /* What the pods request now. */
    double used, lost; /* In the open period. */
    double recent;
};

/* The use of one namespace in one queue and pool. Its sums stay for as long as it has pods. */
struct usage_account {
    struct usage_namespace *namespace;
    symbol pool; /* Retained. */
    struct link link;
    uint32_t pods;
    int64_t settled_ms;
    SLICE(struct usage_sum) sums;
};

/* A namespace within one queue. */
struct usage_namespace {
    struct usage_queue *queue;
    symbol name; /* Retained. */
    struct link link;
    struct list accounts, gangs;
    double part;     /* Of the queue's own past use. */
    bool is_counted; /* It had gangs when the mean was last taken. */
    bool is_heavy;
};

struct usage_queue {
    symbol name; /* Retained. */
    struct link link, arrival_link;
    struct list namespaces;
    GHashTable *by_name;
};

struct usage {
    const struct cluster *cluster;
    int64_t half_life_ms;
    int64_t now_ms; /* Ahead of the cluster's, if the last leader's clock was. */
    struct list queues;
    GHashTable *by_name;
    struct usage_namespace *last; /* That was looked up, or NULL: a gang's pods come one after another. */
    uint64_t pods, accounts;
    int64_t counted_ms;

    int64_t opened_ms;           /* The start of the open period, which ends with its day. */
    struct usage_record *closed; /* The periods before it, */
    GArray *totals;              /* and their rows without namespaces. */

    double window_s;
    int64_t window_ms; /* When that was settled; 0 until something is used. */
    int64_t judged_ms, judge_at_ms;
    struct list arrivals; /* Queues with a namespace that has gangs and is not counted. */
};

/* The body may drop the account, and nothing else. */
#define ACCOUNT_FOR_EACH(account, usage)                                                                               \
    LIST_FOR_EACH (struct usage_queue, account##_queue, &(usage)->queues, link)                                        \
        LIST_FOR_EACH (struct usage_namespace, account##_namespace, &account##_queue->namespaces, link)                \
            LIST_FOR_EACH (struct usage_account, account, &account##_namespace->accounts, link)

/* accounts.c */
struct usage_queue *usage_find_queue(const struct usage *usage, symbol name); /* Or NULL. */
struct usage_namespace *usage_obtain_namespace(struct usage *usage, symbol queue, symbol name);
struct usage_account *usage_obtain_account(struct usage *usage, symbol queue, symbol namespace, symbol pool);
struct usage_sum *usage_obtain_sum(struct usage_account *account, symbol resource); /* NULL if it has too many. */
void usage_collect(struct usage *usage, bool everything); /* Otherwise what is idle and as good as forgotten. */

/* usage.c */
void usage_settle(struct usage *usage, struct usage_account *account);
void usage_settle_all(struct usage *usage);
void usage_list_open_rows(struct usage *usage, GArray *rows);
void usage_close_period(struct usage *usage);
