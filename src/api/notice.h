/* Kubernetes Events, called notices here since the core has events of its own. */
#pragma once

#include "api/encode.h"
#include "api/pod_origin.h"

enum { NOTICE_NOTE_BYTES_MAX = 1024 }; /* The server's limit; longer notes are cut. */

struct notice {
    const struct object *regarding; /* Borrowed. */
    const char *reason, *action;    /* Static. */
    bool warning;
    char *note;
    const struct owner *owner; /* Unless NULL, it is about this owner of `regarding`, and lies in that object. */
};

void notice_clear(struct notice *notice);
const char *notice_uid(const struct notice *notice); /* Of what it is about. */

/* What users expect to see for a binding (once it is done), an eviction, a waiting pod, or a group whose phase or cause
 * differs from the stored one. False if the effect calls for none. */
bool notice_for_effect(struct notice *notice, const struct effect *effect);

struct reporter {
    const char *controller; /* Shown as the source: a scheduler name. */
    const char *instance;
};

/* A name that is unique if `unique` is. The caller frees it. */
char *notice_name(const struct notice *notice, uint64_t unique);
void encode_notice(struct api_request *request, const struct api_served *served, const struct notice *notice,
                   const char *name, const struct reporter *reporter, int64_t now_ms);
/* Says that the notice of that name has now occurred `count` times, at least 2. */
void encode_notice_series(struct api_request *request, symbol namespace, const char *name, uint32_t count,
                          int64_t now_ms);
