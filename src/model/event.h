/* What goes into the core. Pointers are borrowed for the step; the core retains the objects that it keeps. */
#pragma once

#include "model/object.h"
#include "model/policy.h"
#include "model/usage.h"

enum event_kind {
    EVENT_PUT,    /* `object` is a whole spec: new, changed, or the same again. */
    EVENT_DELETE, /* `object` need only be a header. With a uid, an object of another uid stays. */

    /* Answers to effects. `object` is a header with the name and uid of the effect's pod, group or claim. */
    EVENT_BIND_ANSWERED,  /* With `outcome` and `message`. Every EFFECT_BIND gets exactly one. */
    EVENT_EVICT_FAILED,   /* The pod was not removed, and the caller has stopped trying. */
    EVENT_PREBIND_FAILED, /* Names the claim, with the version that was written to; with `message`. */
    EVENT_GROUP_REREAD, /* After the EVENT_PUT or EVENT_DELETE of what was read. The caller tries until it can read. */

    EVENT_SCALE_UP_FAILED, /* `object` names a member of the gang whose ProvisioningRequest has failed; with `message`.
                            */

    /* `usage` is what the last leader saved, and replaces all that was counted. Send it once the view is complete. */
    EVENT_USAGE_RESTORED,
    EVENT_USAGE_ARCHIVED, /* The periods up to `usage`'s through_ms are stored elsewhere, and need not be saved again.
                           */

    EVENT_DEVICE_ACCESS, /* `message` is a static text that says why no device can be seen, or NULL if they can. */
    EVENT_POLICY,
    /* The only event on which the core decides anything; one serves a whole burst of changes. Send it when
     * effects.wake_at_ms has come, and only while the view of the cluster is complete and current. */
    EVENT_PASS,
};

enum bind_outcome {
    BIND_DONE,     /* Also when the pod turns out to be bound already. */
    BIND_REFUSED,  /* This request was not applied. */
    BIND_UNKNOWN,  /* It may have been, or may yet be. */
    BIND_POD_GONE, /* Deleted, replaced or terminating. */
};

struct event {
    enum event_kind kind;
    int64_t now_ms; /* Above 0, and never less than in the step before. */
    const struct object *object;
    enum bind_outcome outcome;
    const char *message; /* The server's words, or NULL. */
    const struct policy *policy;
    const struct usage_record *usage;
};
