/* Counts what Muster's pods request for as long as they take room, by queue, namespace and pool: in full for the
 * report, and decayed for the order. It sets no timer: sums are brought up to date when they are next touched. */
#pragma once

#include "model/cluster.h"
#include "model/usage.h"

/* A gang, as far as this folder knows it. Zeroed at first. */
struct usage_entry {
    struct usage_namespace *namespace;
    struct link link;
};

struct usage *usage_create(const struct cluster *cluster, int64_t half_life_ms); /* Borrows the cluster. */
void usage_destroy(struct usage *usage);
void usage_set_half_life(struct usage *usage, int64_t half_life_ms); /* 0 forgets all past use. */

void usage_advance(struct usage *usage, int64_t now_ms);              /* Before anything else is noted at that time. */
void usage_note_pod(struct usage *usage, struct pod *pod, int delta); /* As in cluster_observer.pod_counted. */
void usage_enroll(struct usage *usage, struct usage_entry *entry, const struct gang *gang); /* Or follows its queue. */
void usage_withdraw(struct usage_entry *entry);

/* past_use.c: what the decayed use means for the order. */
struct past_use_observer {
    void *context;
    /* How far its use lay above its share, as a multiple of that share; 0 if it did not. */
    void (*queue_judged)(void *context, struct queue *queue, double excess);
    void (*namespace_flipped)(void *context, struct usage_entry *entry); /* For each of its gangs in the queue. */
};

/* Judges anew if enough time has passed to matter; so it costs next to nothing in most passes. */
void usage_judge(struct usage *usage, const struct past_use_observer *observer);
void usage_note_shares(struct usage *usage); /* The queues have changed. */
/* Whether the gang's namespace took more of the queue than the mean of those that have gangs there. */
bool usage_is_heavy(const struct usage_entry *entry);

/* record.c: what is saved and restored. */
struct usage_record *usage_save(struct usage *usage); /* The caller destroys it. */
/* Replaces all that was counted. The pods that run now are charged from the record's end, or their start if later. */
void usage_restore(struct usage *usage, const struct usage_record *record);
void usage_forget_before(struct usage *usage, int64_t time_ms); /* The periods that have ended by then. */
int64_t usage_counted_ms(const struct usage *usage);            /* When a pod last took room: NEVER while one does. */
/* Rows by queue, pool and resource, since the start or the last restore. The caller frees the array. */
GArray *usage_totals(struct usage *usage);
