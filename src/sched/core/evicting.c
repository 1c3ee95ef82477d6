#include "sched/core/internal.h"
#include "sched/lifecycle/evict.h"
#include "sched/preempt/preempt.h"

static bool awaits_any(const struct core *core, const struct hold *hold)
{
    ARRAY_FOR_EACH (struct object, key, hold->victims) {
        const struct pod *pod = cluster_find_pod(core->cluster, key);
        if (pod && pod->node ? pod_is_leaving(pod)
                             : placer_lingers(core->attempts.placer, (const struct pod_spec *)key))
            return true;
    }
    return false;
}

/* A preemption goes ahead whole once the earlier ones are paid for. Up to a minute's worth can be saved up. */
void evicting_pay(struct core *core, uint32_t pods)
{
    uint32_t rate = core->policy.evictions_per_minute;
    if (rate)
        core->evictions_paid_ms = MAX(core->evictions_paid_ms, core_now(core) - MINUTE_MS) + pods * MINUTE_MS / rate;
}

static void evict(struct core *core, const struct gang *gang, struct hold *hold, const GArray *evictions)
{
    g_autofree char *name = gang_display_name(gang);
    g_autofree char *preempted = g_strdup_printf("preempted for %s, which has a higher priority", name);
    g_autofree char *reclaimed =
        g_strdup_printf("reclaimed for %s, whose queue %s is below its share", name, symbol_text(gang->queue->name));
    GARRAY_FOR_EACH (struct eviction, eviction, evictions) {
        evict_pod(&core->lifecycle, eviction->pod, eviction->why, gang,
                  eviction->why == EVICTION_PREEMPT ? preempted : reclaimed);
        hold_await(&core->holds, hold, eviction->pod, true);
        if (eviction->why == EVICTION_RECLAIM)
            hold_note_reclaim(hold);
        bool is_last = eviction == &g_array_index(evictions, struct eviction, evictions->len - 1) ||
                       eviction[1].whole != eviction->whole;
        if (!eviction->whole || !is_last)
            continue;
        evict_note_whole(&core->lifecycle, &eviction->pod->gang->record->state, eviction->why);
        if (eviction->why == EVICTION_RECLAIM)
            victim_set_reclaimed(eviction->whole, core_now(core));
    }
    evicting_pay(core, evictions->len);
}

/* Pods that leave other nodes matter only to sums and to affinity. Most do not matter at all, so they set the deadline
 * only if there is nobody else to wait for. */
static void carry_out(struct core *core, struct gang_record *head, const struct preemption *preemption, bool everywhere)
{
    struct hold *hold = hold_create(&core->holds, &head->holder, HOLD_PREEMPTOR);
    hold_assign(&core->holds, hold, preemption->assignments);
    evict(core, head->state.gang, hold, preemption->evictions);
    ARRAY_FOR_EACH (struct pod, pod, preemption->leaving)
        if (bitset_has(&hold->nodes, pod->node->index))
            hold_await(&core->holds, hold, pod, true);
    bool is_alone = !hold->victims->len;
    ARRAY_FOR_EACH (struct pod, pod, preemption->leaving)
        if ((is_alone || everywhere) && !bitset_has(&hold->nodes, pod->node->index))
            hold_await(&core->holds, hold, pod, is_alone);
    if (preemption->evictions->len)
        lifecycle_note_preemption(&core->lifecycle, &head->state);
}

bool evicting_consider(struct core *core, struct gang_class *class, int64_t *retry_ms)
{
    struct gang_record *head = class_head(class);
    if (head->holder.hold && head->holder.hold->kind == HOLD_PREEMPTOR) {
        if (awaits_any(core, head->holder.hold))
            return true;
        hold_end(&core->holds, &head->holder);
    }
    if (!class->request.is.may_preempt || class->is_hopeless || !wake_victims_may_exist(&core->pending, class))
        return false;
    int64_t allowed_ms = MAX(class->rest_until_ms, class->request.candidates ? core->evictions_paid_ms : 0);
    if (allowed_ms > core_now(core) && !core->is_settling) {
        *retry_ms = allowed_ms;
        return false;
    }
    core->preemption_searches++;
    uint64_t work_before = core->attempts.work;
    bool everywhere = failure_counts_everywhere(class->failure, &class->request);
    g_auto(owned_preemption) preemption =
        preempt_choose(&core->attempts, core->victims, core->budgets, &head->holder, class->counts, everywhere);
    if (!preemption.evictions) {
        wake_note_vain_work(&core->pending, class, core->attempts.work - work_before);
        *retry_ms = preemption.retry_ms;
    } else if (class->request.candidates) {
        carry_out(core, head, &preemption, everywhere);
    } else { /* Room could be made. The evictions wait until its pods have come. */
        holder_clear(&core->holds, &head->holder);
        lifecycle_admit(&core->lifecycle, &head->state);
        work_queue_add(core, head);
    }
    return preemption.evictions;
}
