/* Loads objects from files, and supplies what an API server and the group controller would have added to them:
 *
 *     g_autoptr(owned_manifests) manifests = manifests_create(&config);
 *     manifests_read(manifests, path);
 *     manifests_finish(manifests, now_ms);
 *     ... manifests->objects, manifests->problems ...
 */
#pragma once

#include "api/config.h"
#include "api/decode.h"
#include "api/input.h"

/* Which Jobs, Deployments and other workloads bring the pods that their controller would make. */
enum job_pods {
    PODS_OF_NO_JOB,
    PODS_OF_NEW_JOBS, /* Those of our scheduler names that have no uid. A stored one has its pods already. */
    PODS_OF_ALL_JOBS,
};

struct manifests {
    /* struct object, released with the manifests. In the order read; of two with one name, the later stays. Objects
     * that have a problem are here too. Kinds that Muster does not read are left out. */
    GPtrArray *objects;
    GPtrArray *problems;    /* Of text: "jobs.yaml:12: Pod ml/train-0: spec.priority: ...". Not yet made printable. */
    GPtrArray *notes;       /* Of text too: what was passed over, left out or assumed. */
    const char *excess;     /* Unless NULL, says that the workloads have too many pods; some were then not made. */
    int64_t taken_ms;       /* When the last snapshot among the files was taken; 0 if there is none. */
    enum job_pods job_pods; /* Set by the caller, for what is read from then on. */
    struct manifests_loader *loader;
};

struct manifests *manifests_create(const struct config *config); /* Borrows the config. */
void manifests_destroy(struct manifests *manifests);             /* Accepts NULL. */
typedef struct manifests owned_manifests;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_manifests, manifests_destroy)

/* A file, "-" for standard input, or a folder: its .yaml, .yml and .json files by name, those below it too. */
void manifests_read(struct manifests *manifests, const char *path);
void manifests_read_bytes(struct manifests *manifests, const char *name, const char *bytes, size_t length);
void manifests_add(struct manifests *manifests, const struct api_kind *kind, struct json value); /* NULL if it says. */
/* Call it once, after the last read. Objects that give no creation time were made in order, just before `now_ms`. */
void manifests_finish(struct manifests *manifests, int64_t now_ms);
