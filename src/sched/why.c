#include "sched/why.h"

#include "sched/agenda.h"
#include "sched/obstacle.h"
#include "sched/share/limits.h"
#include "sched/share/withholding.h"

enum { PODS_REWRITTEN_FREELY = 200, MS_PER_POD_REWRITTEN = 20 };

static const struct hold *find_hold(const struct core *core, uint64_t serial)
{
    LIST_FOR_EACH (struct hold, hold, &core->holds, link)
        if (hold->serial == serial)
            return hold;
    return NULL;
}

static void explain_hold(const struct hold *hold, const struct cohort *cohort, struct reason *reason)
{
    g_autofree char *holder = gang_name(hold->holder->gang);
    const char *why = "goes before it";
    if (hold->holder->priority > cohort->demand.priority)
        why = "has a higher priority";
    else if (hold->holder->waiting_since_ms < cohort->head->waiting_since_ms)
        why = "has waited longer";
    if (hold->kind != HOLD_WAITER)
        why = hold->kind == HOLD_PREEMPTOR ? "has preempted for it" : "is replacing lost members";
    reason_set(reason, CAUSE_BEHIND_HOLD, "the room that it needs is held for %s, which %s", holder, why);
}

/* The want is the least that any choice of members asks, so the members that were chosen may have asked for more. */
static bool explain_limits(struct core *core, const struct cohort *cohort, const struct petition *petition,
                           struct reason *reason)
{
    unsigned scope = cohort->obstacle.kind == OBSTACLE_QUOTA ? LIMITS_QUEUES : LIMITS_CLUSTER;
    struct limit_shortage shortage = limits_check(core, cohort, cohort->demand.want, scope);
    if (!shortage.kind && petition->pods) {
        struct totals sum;
        struct amount buffer[RESOURCE_COLUMNS_MAX];
        totals_clear(&sum, core->cluster);
        ARRAY_FOR_EACH (struct pod, pod, petition->pods)
            totals_add(&sum, core->cluster, pod->spec->shape->requests, 1);
        shortage = limits_check(core, cohort, amounts_in(buffer, core->cluster, &sum), scope);
    }
    if (shortage.kind)
        limits_explain(&shortage, &cohort->demand, reason);
    return shortage.kind && (shortage.kind != SHORTAGE_IN_USE || shortage.queue || !petition->pods);
}

static void explain(struct core *core, const struct cohort *cohort, enum place_verdict verdict, struct reason *reason)
{
    enum obstacle_kind kind = cohort->obstacle.kind;
    g_auto(owned_petition) petition = {0};
    if (cohort->demand.candidates)
        petition_draft(&petition, cohort->head);
    bool is_limited = kind == OBSTACLE_QUOTA || kind == OBSTACLE_TOTALS;
    if ((is_limited && explain_limits(core, cohort, &petition, reason)) || !petition.pods)
        return;
    if (kind == OBSTACLE_HOLD || is_limited) {
        verdict = placer_place(core->placer, &petition.request).verdict;
        const struct hold *hold = find_hold(core, cohort->obstacle.hold);
        if (verdict == PLACE_FOUND && hold)
            explain_hold(hold, cohort, reason);
        if (verdict == PLACE_FOUND)
            return;
    }
    placer_diagnose(core->placer, &petition.request, verdict, reason);
    core->work += core->cluster->nodes->len;
}

int64_t why_update(struct core *core, struct cohort *cohort, enum place_verdict verdict)
{
    if (core->silent)
        return NEVER;
    bool is_same = obstacle_equal(cohort->explained, cohort->obstacle);
    if (is_same && cohort->obstacle.kind != OBSTACLE_PLACEMENT && !cohort->demand.alone)
        return NEVER;
    int64_t pause_ms =
        core->enqueued_pods > PODS_REWRITTEN_FREELY && !core->settling ? core->enqueued_pods * MS_PER_POD_REWRITTEN : 0;
    if (cohort->reason.cause && core_now(core) < cohort->explained_ms + pause_ms)
        return is_same ? NEVER : cohort->explained_ms + pause_ms;

    struct reason old = cohort->reason;
    cohort->reason = (struct reason){0};
    explain(core, cohort, verdict, &cohort->reason);
    if (!cohort->reason.cause)
        reason_copy(&cohort->reason, &old);
    cohort->explained = cohort->obstacle;
    bool is_new = !reasons_say_the_same(&old, &cohort->reason);
    cohort->explained_ms = is_new && !old.cause ? 0 : core_now(core);
    TREE_FOR_EACH (at, cohort->gangs)
        if (is_new || cohort->demand.alone)
            agenda_report(core, g_tree_node_key(at));
    reason_clear(&old);
    return NEVER;
}
