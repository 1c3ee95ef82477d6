/* Turns one Kubernetes object into its spec. A bad field never fails the call: it sets the spec's `problem`, and the
 * rest is read as far as it can be. */
#pragma once

#include "api/kinds.h"
#include "json/json.h"

/* Past these an object has a problem. */
enum {
    DECODE_RESOURCE_NAMES_MAX = 256, /* In one list of resources, and in all the containers of a pod. */
    DECODE_ITEMS_MAX = 10000,        /* In any one list or map that Muster reads. */
};

struct decoder {
    const char *const *scheduler_names; /* Up to a NULL. Borrowed. */
    bool fills_defaults;                /* The object may never have passed through an API server. */
};

/* `value` need not state its kind, and may be of any of the kind's versions. Nothing of it is borrowed. The caller
 * releases the result with object_release. NULL only if it has no name. */
struct object *decode_object(const struct decoder *decoder, const struct api_kind *kind, struct json value);
/* The same under another name, unless that is NULL: for an object that has only a generateName. */
struct object *decode_object_as(const struct decoder *decoder, const struct api_kind *kind, struct json value,
                                const char *name);
