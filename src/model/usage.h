/* What has been used, and by whom, in the form that outlives a process. Use is an amount times seconds. */
#pragma once

#include "model/resource.h"
#include "model/time.h"

#define USAGE_DAY_MS (24 * HOUR_MS)
#define USAGE_OTHER "(other)" /* Stands for the names that a record had no room for. */

enum { USAGE_MONTHS = 15 };          /* That are kept, with the present one. */
enum { USAGE_ACCOUNTS_MAX = 20000 }; /* Combinations of queue, namespace and pool that are told apart at one time. */
enum usage_key { USAGE_QUEUE, USAGE_NAMESPACE, USAGE_POOL, USAGE_RESOURCE, USAGE_KEY_COUNT };

struct usage_row {
    symbol key[USAGE_KEY_COUNT];
    double used;
    double lost; /* What pods had used in all by the time that they were evicted. */
};

/* An array of rows retains their names. */
GArray *usage_rows_create(void);
void usage_rows_add(GArray *rows, const struct usage_row *row);
void usage_rows_add_all(GArray *rows, const GArray *more);
void usage_rows_sum(GArray *rows); /* Sorts them by name, and leaves one for each key. */

/* A day of UTC, a part of one, or several within one month. */
struct usage_period {
    int64_t from_ms, until_ms;
    GArray *rows;
};

/* A gang's pauses that can last long and cannot be read from its objects. */
struct gang_memory {
    uint64_t id;
    int64_t reclaimed_ms;
    struct backoff holding, preempting;
    int64_t promise_ms;
};

enum { HISTORY_RUNS = 10, HISTORIES_MAX = 4096 };

/* How long the last gangs of one kind ran. */
struct run_history {
    uint64_t id;
    uint32_t seconds[HISTORY_RUNS]; /* The latest first; 0 where there is none yet. */
};

/* It owns its arrays, of which none is NULL. */
struct usage_record {
    int64_t through_ms; /* Nothing later has been counted. */
    GArray *periods;    /* struct usage_period, oldest first. */

    GArray *recent;  /* Rows whose `used` has decayed by usageHalfLife, */
    double window_s; /* and the time over which they were counted, decayed alike. */
    int64_t idling_paid_ms;
    GArray *gangs; /* struct gang_memory */
    GArray *runs;  /* struct run_history; the one that has gone longest without a run first. */
};

struct usage_record *usage_record_create(void);
void usage_record_destroy(struct usage_record *record); /* Accepts NULL. */
typedef struct usage_record owned_usage_record;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_usage_record, usage_record_destroy)

/* Copies the period. One that shares a day with the last becomes part of that. */
void usage_record_add(struct usage_record *record, const struct usage_period *period);
bool usage_record_overlaps(const struct usage_record *record, const struct usage_period *period);
/* Joins the oldest two periods that are of one month. False if there are none. */
bool usage_record_join_oldest(struct usage_record *record);
/* Gives up detail, and keeps the sums: first the days of a month, then the names of those who used least. False if
 * there is none left to give up. */
bool usage_record_shrink(struct usage_record *record);

int usage_month_of(int64_t time_ms); /* Counted from January 1970, in UTC. */
int64_t usage_month_start_ms(int month);

static inline struct usage_period *usage_period_at(const struct usage_record *record, guint at)
{
    return &g_array_index(record->periods, struct usage_period, at);
}

static inline int64_t usage_day_end_ms(int64_t time_ms)
{
    return saturating_add(time_ms - time_ms % USAGE_DAY_MS, USAGE_DAY_MS);
}
