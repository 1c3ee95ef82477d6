#include "sched/share/preempt.h"

#include "sched/agenda.h"
#include "sched/outbox.h"
#include "sched/share/choice.h"
#include "sched/share/holds.h"
#include "sched/wake.h"

#define REFUSED_EVICTION_PAUSE_MS MINUTE_MS

static uint32_t count_leaving(const struct core *core, const struct hold *hold)
{
    uint32_t count = 0;
    ARRAY_FOR_EACH (struct object, key, hold->victims) {
        const struct pod *pod = cluster_find_pod(core->cluster, key);
        count += pod && pod->node && pod_is_leaving(pod);
    }
    return count;
}

void preempt_note_failure(struct core *core, const struct object *key)
{
    struct pod *pod = cluster_find_pod(core->cluster, key);
    if (!pod || !pod->evicted_ms)
        return;
    room_set_evicted(core->cluster, pod, false);
    if (!pod->gang || pod_has_finished(pod))
        return;
    pod->gang->progress->spared_until_ms = core_now(core) + REFUSED_EVICTION_PAUSE_MS;
    core->changes |= CHANGE_HOLDS;
    agenda_review(core, pod->gang->progress);
}

/* A preemption goes ahead whole once the earlier ones are paid for. Up to a minute's worth can be saved up. */
static void pay_for_evictions(struct core *core, uint32_t count)
{
    uint32_t rate = core->policy.evictions_per_minute;
    if (rate)
        core->evictions_paid_ms = MAX(core->evictions_paid_ms, core_now(core) - MINUTE_MS) + count * MINUTE_MS / rate;
}

static void await(struct hold *hold, const struct pod *pod, bool sets_deadline)
{
    object_retain(&pod->spec->meta);
    g_ptr_array_add(hold->victims, (gpointer)pod->spec);
    if (sets_deadline)
        hold->start_ms = MAX(hold->start_ms, pod->ends_ms);
}

/* Pods that leave other nodes matter only to sums and to affinity. Most do not matter at all, so they set the deadline
 * only if there is nobody else to wait for. */
static void await_bystanders(struct hold *hold, const struct whatif *whatif, const GPtrArray *leaving)
{
    bool are_alone = !hold->victims->len;
    if (!are_alone && !whatif_is_helped_anywhere(whatif))
        return;
    ARRAY_FOR_EACH (struct pod, pod, leaving)
        if (!bitset_has(&hold->nodes, pod->node->index))
            await(hold, pod, are_alone);
}

struct sentence {
    struct pod *pod;
    enum eviction_kind why;
};

static void carry_out(struct core *core, const struct cohort *cohort, const struct whatif *whatif,
                      const GArray *sentences, const GPtrArray *leaving)
{
    const struct gang *gang = cohort->head->gang;
    g_autofree char *name = gang_name(gang);
    g_autofree char *preempted = g_strdup_printf("preempted for %s, which has a higher priority", name);
    g_autofree char *reclaimed =
        g_strdup_printf("reclaimed for %s, whose queue %s is below its share", name, symbol_text(gang->queue->name));
    struct hold *hold = hold_create(core, cohort->head, HOLD_PREEMPTOR);
    hold->victims = g_ptr_array_new_with_free_func(object_release_data);
    hold->start_ms = core_now(core);
    hold->demand_digest = holds_digest(&cohort->demand);
    whatif_claim(whatif, hold);
    ARRAY_FOR_EACH (struct pod, pod, leaving)
        if (bitset_has(&hold->nodes, pod->node->index))
            await(hold, pod, true);
    GARRAY_FOR_EACH (struct sentence, sentence, sentences) {
        outbox_evict(core, sentence->pod, sentence->why, gang,
                     sentence->why == EVICTION_PREEMPT ? preempted : reclaimed);
        await(hold, sentence->pod, true);
    }
    await_bystanders(hold, whatif, leaving);
    hold->deadline_ms = saturating_add(hold->start_ms, MAX(core->policy.victim_timeout_ms, 1));
    pay_for_evictions(core, sentences->len);
}

/* NULL if no choice of victims lets the head start. The caller frees the array. */
static GArray *choose(struct whatif *whatif, const struct victim_list *list)
{
    GArray *sentences = choice_make(whatif, list) ? g_array_new(false, false, sizeof(struct sentence)) : NULL;
    ARRAY_FOR_EACH (struct victim, victim, list->victims)
        ARRAY_FOR_EACH (struct pod, pod, victim->pods)
            if (sentences && pod->lifted)
                g_array_append_val(sentences, ((struct sentence){pod, victim->why}));
    choice_undo(whatif, list);
    return sentences;
}

static GPtrArray *list_leaving(const struct whatif *whatif)
{
    GPtrArray *pods = g_ptr_array_new();
    ARRAY_FOR_EACH (struct pod, pod, whatif->lifted)
        if (pod_is_leaving(pod))
            g_ptr_array_add(pods, pod);
    return pods;
}

static enum preemption search(struct core *core, struct cohort *cohort, int64_t *retry_ms)
{
    core->counters.preemption_searches++;
    g_auto(owned_victim_list) list;
    victims_list(core, cohort, &list);
    g_auto(owned_whatif) whatif;
    whatif_begin(&whatif, core, cohort, WITHHOLD_ALL_CLAIMS);
    g_autoptr(GArray) sentences = choose(&whatif, &list);
    whatif_end(&whatif);
    cohort->next_preemption_ms = core_now(core) + wake_rest_ms(whatif.work + list.victims->len);
    g_autoptr(GPtrArray) leaving = list_leaving(&whatif);
    if (!sentences || (!sentences->len && !leaving->len)) {
        wake_delay_sweep(core, whatif.work + list.victims->len);
        *retry_ms = list.older_ms;
        return PREEMPTION_NONE;
    }
    if (!cohort->demand.candidates)
        return PREEMPTION_POSSIBLE;
    carry_out(core, cohort, &whatif, sentences, leaving);
    return PREEMPTION_WAITING;
}

enum preemption preempt_for(struct core *core, struct cohort *cohort, int64_t *retry_ms)
{
    *retry_ms = NEVER;
    const struct hold *hold = cohort->head->hold;
    if (hold && hold->kind == HOLD_PREEMPTOR) {
        if (count_leaving(core, hold))
            return PREEMPTION_WAITING;
        hold_end(core, cohort->head);
    }
    if (!cohort->demand.may_preempt || cohort->hopeless || !victims_may_exist(core, cohort))
        return PREEMPTION_NONE;
    int64_t allowed_ms = MAX(cohort->next_preemption_ms, cohort->demand.candidates ? core->evictions_paid_ms : 0);
    if (allowed_ms <= core_now(core) || core->settling)
        return search(core, cohort, retry_ms);
    *retry_ms = allowed_ms;
    return PREEMPTION_NONE;
}
