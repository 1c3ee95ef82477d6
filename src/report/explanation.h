/* All that can be said of why one gang waits, as text and as JSON. */
#pragma once

#include "report/blockers.h"
#include "report/devices.h"
#include "report/page.h"
#include "report/remedies.h"
#include "sched/place/funnel.h"
#include "json/writer.h"

/* It lies in an arena, and borrows from the snapshot. */
struct explanation {
    struct arena *arena;
    int64_t now_ms;
    struct summary summary;
    uint32_t place, line_length; /* From 1, among all gangs in line. 0 if it is not in line. */
    uint32_t place_in_queue, queue_length;
    struct share_view share; /* Without a resource if there is no other queue to share with. */
    double past_excess;
    int64_t nodes_asked_ms; /* Or NEVER. */
    claim_lines claims;
    struct funnel funnel;
    struct blockers blockers;
    bool starts_unaided; /* Once its victims have left, or its volumes are made. */
    bool sought_remedies;
    remedies remedies;
    const char *hint, *no_reclaim; /* Or NULL. */
    const char *recorded;          /* Set by the caller: the scheduler's own sentence, if that is another. */
};

struct explanation explanation_make(const struct cluster_snapshot *snapshot, const struct gang *gang,
                                    bool with_remedies, struct arena *arena);
void explanation_write_text(struct page page, const struct explanation *explanation);
/* Both write members into an object that the caller has begun. */
void explanation_write_json(struct json_writer *writer, const struct explanation *explanation);
void summary_write_json(struct json_writer *writer, const struct summary *summary);

/* "ml/job/asr is waiting: needs ...". `message` may be empty. */
void headline_write(struct page page, enum style style, const struct gang *gang, enum summary_state state,
                    const char *message);
enum style summary_style(const struct summary *summary);
