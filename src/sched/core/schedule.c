#include "sched/core/internal.h"
#include "sched/holds/access.h"

enum { CONTESTED_GROWTH = 16 }; /* While another queue waits, a gang grows by at most one part in so many at a time. */

static bool wants_topology(const struct gang *gang)
{
    struct gang_options options = gang_options(gang);
    return options.required_topology || options.preferred_topology ||
           (gang->spec && (gang->spec->tiers.present || gang->spec->subgroups.count));
}

/* Extra members come later, behind other gangs' quorums, unless they bear on the choice of a domain. */
static uint32_t count_wanted(const struct gang_class *class)
{
    const struct request *request = &class->request;
    const struct gang_state *state = &class_head(class)->state;
    const struct hold *hold = class->head->holder->hold;
    uint32_t held = hold ? hold->pods->len : 0;
    if (request->is.extra)
        return line_has_other_queues(&class->in_line) ? MAX(held, 1 + state->counts.allocated / CONTESTED_GROWTH)
                                                      : request->candidates;
    return request->candidates > request->needed && wants_topology(state->gang) ? request->candidates : request->needed;
}

static struct failure try_to_start(struct core *core, struct gang_class *class)
{
    struct gang_record *head = class_head(class);
    const struct setbacks *setbacks = head->state.setbacks;
    g_auto(owned_attempt) attempt;
    attempt_begin(&attempt, &core->attempts, &head->holder, class->counts, ATTEMPT_START);
    attempt.place.wanted = count_wanted(class);
    attempt.place.preferred = holds_preferred_nodes(&core->holds, attempt.waiter);
    attempt.place.avoided = setbacks && setbacks->avoided.word_count
                                ? &setbacks->avoided
                                : holds_avoided_nodes(&core->holds, attempt.waiter);
    struct failure failure = try_fit(&attempt);
    if (failure.gave_up)
        wake_note_vain_work(&core->pending, class, attempt_work(&attempt));
    if (failure.kind)
        return failure;
    holder_clear(&core->holds, &head->holder);
    if (class->request.candidates)
        lifecycle_place(&core->lifecycle, &head->state, &attempt.placement, attempt.waiter->since_ms);
    else
        lifecycle_admit(&core->lifecycle, &head->state);
    work_queue_add(core, head);
    return failure;
}

/* Since the gang joined, a pod may have come whose anti-affinity tells it from the rest of its class. */
static bool has_gained_pod_constraints(struct core *core, const struct gang_class *class)
{
    if (class->request.is.has_pod_constraints)
        return false;
    g_autoptr(GPtrArray) candidates = waiter_list_candidates(&class->head->waiter);
    return reconcile_has_pod_constraints(core, class->head->waiter.gang, candidates);
}

/* A gang that cannot start holds nothing, and nothing is set aside for members that fit on no node. */
static bool gives_up_set_aside(struct core *core, const struct gang_class *class)
{
    struct gang_record *head = class_head(class);
    if (!class->request.set_aside.count || (head->state.counts.allocated && class->prospect != PROSPECT_NO_FIT))
        return false;
    lifecycle_give_up_set_aside(&head->state);
    work_queue_add(core, head);
    return true;
}

/* What hopeless gangs ask for does not count toward what their queue deserves. */
void schedule_note_prospect(struct core *core, struct gang_class *class)
{
    if (pending_judge(&core->pending, class))
        TREE_FOR_EACH (at, class->gangs)
            work_queue_add(core, RECORD_OF(g_tree_node_key(at), pending));
}

/* Counts tell more exactly what to wait for, and are kept only for shapes that have failed. */
static struct failure refine(struct core *core, struct gang_class *class, struct failure failure)
{
    if (!pending_count(&core->pending, class, true))
        return failure;
    g_auto(owned_attempt) attempt;
    attempt_begin(&attempt, &core->attempts, class->head->holder, class->counts, ATTEMPT_START);
    struct failure bound = try_bounds(&attempt);
    return bound.kind ? bound : failure;
}

void schedule_one(struct core *core, struct gang_class *class)
{
    struct gang_record *head = class_head(class);
    core->attempt_count++;
    core->scaling.is_stale = true;
    pending_count(&core->pending, class, false);
    if (holds_may_repel(&core->holds) && has_gained_pod_constraints(core, class)) {
        work_queue_add(core, head);
        return;
    }
    struct failure failure = try_to_start(core, class);
    if (!failure.kind)
        return;
    if (failure.by_placer && has_gained_pod_constraints(core, class)) {
        work_queue_add(core, head);
        return;
    }
    bool was_quota = class->failure.kind == FAILURE_QUOTA;
    pending_note_failure(class, refine(core, class, failure));
    schedule_note_prospect(core, class);
    int64_t retry_ms = NEVER;
    if (gives_up_set_aside(core, class))
        return;
    if (!evicting_consider(core, class, &retry_ms))
        holding_consider(core, class);
    /* A new hold sets the head apart, and the next of its class needs an attempt of its own. */
    if ((head->holder.hold && !class->request.alone) || (!class->request.candidates && head->state.is_admitted) ||
        gives_up_set_aside(core, class))
        return;
    wake_park(&core->pending, class, retry_ms);
    status_note_failure(core, class, was_quota != (class->failure.kind == FAILURE_QUOTA));
}
