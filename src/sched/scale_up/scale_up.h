/* Asking a node autoscaler for nodes. An autoscaler sees only pods, so a gang asks by letting its pods say
 * Unschedulable. This folder decides which gangs do, for how long, and which room they hold meanwhile. */
#pragma once

#include "sched/pending/pending.h"

enum scale_up_state {
    SCALE_UP_NONE,       /* It lacks no nodes, or that has not been looked at yet. */
    SCALE_UP_OVER_QUOTA, /* The gangs ahead of it will use up its queue. */
    SCALE_UP_ASKING,
    SCALE_UP_OVERDUE,     /* No nodes are expected, but it fits the present ones, and waits for them as usual. */
    SCALE_UP_BACKING_OFF, /* No nodes came, and it cannot do without. */
};

/* A gang, as far as this folder knows it. Zeroed at first but for what it borrows. */
struct scale_up {
    const struct pending_entry *pending;
    struct holder *holder;
    enum scale_up_state state;
    int64_t asked_ms, gave_up_ms; /* 0 if it has not. */
    uint8_t setbacks;
    uint32_t allocated;    /* Its members that had room when it was last reconciled. */
    bool provisions;       /* It asks by a ProvisioningRequest. */
    char *failure;         /* Why that request has failed, or NULL. */
    struct reason refusal; /* Why it is over quota, or last was. */
    struct backoff pause;  /* It is taken to be so until then. */
    uint32_t members;      /* How many of its candidates ask, */
    amounts allowance;     /* and what they may request together. Empty for no limit. */
    uint64_t held_digest;  /* Of the placement that its hold has. */

    /* See minimum.h. */
    struct link minimum_link;
    amounts minimum;
    pool_set minimum_pools;
    bool is_unmet;
};

/* What all gangs share. It borrows the context. */
struct scale_ups {
    struct attempt_context *context;
    uint64_t last_serial;
    struct list minimums; /* scale_up.minimum_link */
};

static inline bool scale_up_asks(const struct scale_up *scale_up)
{
    return scale_up->state == SCALE_UP_ASKING || scale_up->state == SCALE_UP_OVERDUE;
}

bool scale_up_lacks_nodes(const struct scale_up *scale_up); /* By the last diagnosis of its class. */

/* Gives each gang its state, and those that ask their order. `line` is of struct scale_up, in rank. Adds to `changed`
 * those that now have something else to say. A gang that is about to be tried keeps its state. */
void scale_ups_choose(struct scale_ups *scale_ups, const GPtrArray *line, GPtrArray *changed);
/* Has the gangs that ask hold the room that is free for them, in their order. */
void scale_ups_hold(struct scale_ups *scale_ups, const GPtrArray *line);

/* For one that lacks nodes: ASKING, OVERDUE or BACKING_OFF. `pool_is_full` says that its like have asked in vain. */
enum scale_up_state scale_up_advance(const struct scale_ups *scale_ups, struct scale_up *scale_up, bool pool_is_full);
void scale_up_set_state(struct scale_ups *scale_ups, struct scale_up *scale_up, enum scale_up_state state);
int64_t scale_up_next_ms(const struct scale_ups *scale_ups, const struct scale_up *scale_up); /* Or NEVER. */
void scale_up_note_failure(const struct scale_ups *scale_ups, struct scale_up *scale_up, const char *message);
void scale_up_note_members(struct scale_ups *scale_ups, struct scale_up *scale_up, uint32_t allocated);
void scale_up_clear(struct scale_ups *scale_ups, struct scale_up *scale_up); /* Forgets that it has ever asked. */

/* Replaces or extends the reason of a gang that lacks nodes. */
void scale_up_explain(const struct scale_ups *scale_ups, const struct scale_up *scale_up, struct reason *reason);

/* The annotation muster.scheduler/scale-up on its waiting pods, from which a new core takes up where the last left off.
 * The caller frees these two, which may be NULL. */
char *scale_up_format_mark(const struct scale_up *scale_up);
char *scale_up_name_request(const struct scale_up *scale_up); /* Its ProvisioningRequest. */
void scale_up_restore(struct scale_ups *scale_ups, struct scale_up *scale_up);
/* When it last asked, or NEVER. A core without autoscaling, such as that of a report, goes by the annotation. */
int64_t scale_up_asked_ms(const struct scale_ups *scale_ups, const struct scale_up *scale_up);
/* The members that the request is to be for, once its pods show who is nominated. The caller frees the array. */
GPtrArray *scale_up_list_missing(const struct scale_up *scale_up);
