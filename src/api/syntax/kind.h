/* A kind of Kubernetes object, and where a server keeps it. */
#pragma once

#include "model/object.h"

/* The values of object.dialect and membership.dialect. */
enum dialect_id { DIALECT_VOLCANO, DIALECT_COSCHEDULING, DIALECT_WORKLOAD, DIALECT_NATIVE };
enum { DIALECT_COUNT = DIALECT_NATIVE + 1 };

enum { API_VERSIONS_MAX = 3 };

struct api_kind {
    const char *kind, *resource;                /* "PodGroup", "podgroups" */
    const char *group;                          /* Empty for the core group. */
    const char *versions[API_VERSIONS_MAX + 1]; /* Most preferred first, up to a NULL. Read the first that is served. */
    enum object_kind object_kind;
    enum dialect_id dialect; /* 0 unless it is a kind of group. */
    bool namespaced;
    bool required;    /* Every supported server has it. The others are found by discovery, and may come and go. */
    bool dispensable; /* An older role may forbid reading it, and Muster then runs as if there were none. */
    bool of_devices;  /* These are of use only together. */
};

/* How one server serves a kind. A zeroed struct suits every kind with one version, as Muster's CRDs define it. */
struct api_served {
    const char *version;     /* NULL for the most preferred. */
    bool status_subresource; /* Discovery lists "<resource>/status". */
    bool refuses_completing; /* The CRD's phases lack Completing, so Running is written in its place. */
    bool drops_occupied_by;  /* The CRD lacks status.occupiedBy. */
};

char *api_version(const struct api_kind *kind, const char *version); /* "v1", "policy/v1". The caller frees it. */
/* "/api/v1/namespaces/ml/pods/train-0", escaped. Without a name, the collection; without a namespace, that of the
 * whole cluster. `version` may be NULL, as in api_served. The caller frees it. */
char *api_path(const struct api_kind *kind, const char *version, const char *namespace, const char *name);
/* `served` and `subresource` may be NULL. The caller frees it. */
char *api_object_path(const struct api_kind *kind, const struct object *object, const struct api_served *served,
                      const char *subresource);
