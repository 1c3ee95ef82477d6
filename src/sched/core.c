#include "sched/core.h"

#include "sched/agenda.h"
#include "sched/bind.h"
#include "sched/observe.h"
#include "sched/pass.h"
#include "sched/permit.h"
#include "sched/pre_enqueue.h"
#include "sched/review.h"
#include "sched/share/budgets.h"
#include "sched/share/holds.h"
#include "sched/share/ledger.h"
#include "sched/share/remnant.h"
#include "sched/slots.h"

#include <assert.h>

struct core *core_create(const struct policy *policy)
{
    struct core *core = g_new(struct core, 1);
    *core = (struct core){
        .cluster = cluster_create(),
        .policy = *policy,
        .outbox = g_array_new(false, false, sizeof(struct effect)),
        .viewed = g_new0(struct petition, 1),
        .queues_report_ms = NEVER,
        .slots = slots_create(),
        .lanes_by_key = g_hash_table_new(g_int64_hash, g_int64_equal),
        .room_version = 1,
    };
    arena_retain(policy->arena);
    core->placer = placer_create(core->cluster, &core->policy);
    agenda_create(core);
    cohorts_create(core);
    ledger_recount(core);
    observe_cluster(core);
    return core;
}

void core_destroy(struct core *core)
{
    if (!core)
        return;
    LIST_FOR_EACH (struct gang, gang, &core->cluster->gangs, link)
        if (gang->progress)
            progress_destroy(core, g_steal_pointer(&gang->progress));
    ARRAY_FOR_EACH (struct queue, queue, core->cluster->queues)
        ledger_close(queue);
    petition_clear(core->viewed);
    g_free(core->viewed);
    budgets_note_change(core);
    cohorts_destroy(core);
    agenda_destroy(core);
    slots_destroy(core->slots);
    placer_destroy(core->placer);
    cluster_destroy(core->cluster);
    arena_destroy(core->policy.arena);
    g_hash_table_unref(core->lanes_by_key);
    g_array_unref(core->outbox);
    g_clear_pointer(&core->withheld, g_array_unref);
    g_clear_pointer(&core->texts, g_string_chunk_free);
    g_free(core);
}

void core_silence(struct core *core)
{
    core->silent = true;
}

static void set_policy(struct core *core, const struct policy *policy)
{
    arena_retain(policy->arena);
    arena_destroy(core->policy.arena);
    core->policy = *policy;
    placer_policy_changed(core->placer);
    slots_note_policy(core);
    LIST_FOR_EACH (struct hold, hold, &core->holds, link)
        hold->outdated = true;
    core->all_dirty = true;
}

const struct effects *core_step(struct core *core, const struct event *event)
{
    assert(event->now_ms > 0 && event->now_ms >= core_now(core));
    core->cluster->now_ms = event->now_ms;
    if (core->outbox->len)
        g_array_set_size(core->outbox, 0);
    g_clear_pointer(&core->texts, g_string_chunk_free);

    switch (event->kind) {
    case EVENT_PUT: cluster_put(core->cluster, event->object); break;
    case EVENT_DELETE: cluster_delete(core->cluster, event->object); break;
    case EVENT_BIND_ANSWERED: bind_note_answer(core, event); break;
    case EVENT_EVICT_FAILED: remnant_note_refusal(core, event->object); break;
    case EVENT_VOLUME_FAILED: permit_note_failure(core, event->object, event->message); break;
    case EVENT_GROUP_REREAD: pre_enqueue_note_reread(core, event->object); break;
    case EVENT_POLICY: set_policy(core, event->policy); break;
    case EVENT_PASS: pass_run(core); break;
    }
    core->effects = (struct effects){(const void *)core->outbox->data, core->outbox->len, pass_next_ms(core)};
    return &core->effects;
}
