/* Where explain, status and ui get their picture of the cluster: from files, or from a server with the user's own
 * credentials. It only reads. */
#pragma once

#include "api/decode.h"
#include "cli/access.h"
#include "live/informers.h"
#include "report/cluster_snapshot.h"

/* Why an object waits, as the scheduler wrote it in a condition. */
struct record {
    const char *reason, *message;
};

struct source {
    struct config config;
    const char *name;      /* The server's address, or the first file. */
    const char *namespace; /* From the flag, or else the context. NULL for files without the flag. */
    bool is_live;
    bool has_bad_objects; /* Files had some, which have been reported. */
    GPtrArray *forbidden; /* struct api_kind: what the user may not list across the cluster. */
    /* So much is forbidden that only the namespace has been read. Its snapshot then tells who belongs to which gang,
     * and nothing of why they wait. */
    bool is_confined;
    uint64_t version; /* Of the snapshot. */

    struct kube_client *client;
    struct informers *informers;
    GTree *objects;
    GHashTable *records;
    char *refusal; /* Of the pods of the namespace. */
    struct cluster_snapshot *snapshot;
    bool follows, has_changed;
    int64_t snapshot_taken_us, snapshot_cost_us;
};

/* With `follows`, a live source keeps up with the cluster while the main loop runs. Borrows the flags. */
struct source *source_open(const struct source_flags *flags, bool follows, GError **error);
/* Sets its namespace, which it borrows. A confined source reads that, and is of no use until it has. */
bool source_turn_to(struct source *source, const char *namespace, GError **error);
void source_close(struct source *source); /* Accepts NULL. */
typedef struct source owned_source;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_source, source_close)

/* Borrowed until the next call, which takes a new one if this one is out of date and enough time has passed. */
const struct cluster_snapshot *source_snapshot(struct source *source);
bool source_is_current(const struct source *source);
/* The group's record, or else that of its first waiting member that has one. NULL if there is none. */
const struct record *source_find_record(const struct source *source, const struct gang *gang);
