#include "sched/share/preempt.h"

#include "sched/agenda.h"
#include "sched/outbox.h"
#include "sched/share/choice.h"
#include "sched/share/holds.h"
#include "sched/share/reclaim.h"
#include "sched/share/remnant.h"
#include "sched/wake.h"

#define FIRST_VAIN_BACKOFF_MS MINUTE_MS
#define LONGEST_VAIN_BACKOFF_MS (24 * HOUR_MS)

static uint32_t count_leaving(const struct core *core, const struct hold *hold)
{
    uint32_t count = 0;
    ARRAY_FOR_EACH (struct object, key, hold->victims) {
        const struct pod *pod = cluster_find_pod(core->cluster, key);
        count += pod && pod->node && pod_is_leaving(pod);
    }
    return count;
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
    bool is_whole;
};

static void note_whole_victims(const struct core *core, const GArray *sentences)
{
    const struct progress *last = NULL;
    GARRAY_FOR_EACH (struct sentence, sentence, sentences) {
        struct progress *victim = sentence->pod->gang->progress;
        if (!sentence->is_whole || victim == last)
            continue;
        last = victim;
        remnant_note_evictions(core, victim, sentence->why);
        if (sentence->why == EVICTION_RECLAIM && !victim->reclaimed_ms)
            victim->reclaimed_ms = core_now(core);
    }
}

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
        hold->reclaims |= sentence->why == EVICTION_RECLAIM;
    }
    note_whole_victims(core, sentences);
    await_bystanders(hold, whatif, leaving);
    hold->deadline_ms = saturating_add(hold->start_ms, MAX(core->policy.victim_timeout_ms, 1));
    pay_for_evictions(core, sentences->len);
    if (sentences->len && cohort->head->setback.cause)
        backoff_begin(core, &cohort->head->vain, FIRST_VAIN_BACKOFF_MS, LONGEST_VAIN_BACKOFF_MS);
}

/* NULL if no choice of victims lets the head start. The caller frees the array. */
static GArray *choose(struct whatif *whatif, const struct victim_list *list)
{
    GArray *sentences = choice_make(whatif, list) ? g_array_new(false, false, sizeof(struct sentence)) : NULL;
    ARRAY_FOR_EACH (struct victim, victim, list->victims)
        ARRAY_FOR_EACH (struct pod, pod, victim->pods)
            if (sentences && pod->removed)
                g_array_append_val(sentences, ((struct sentence){pod, victim->why, victim->is_whole}));
    choice_undo(whatif, list);
    return sentences;
}

/* By how much the head's queue grows. Its demand only tells the least that a quorum of unlike members can cost. */
static amounts find_growth(const struct whatif *whatif, const GArray *sentences, struct amount *buffer)
{
    const struct cluster *cluster = whatif->core->cluster;
    struct totals growth;
    totals_clear(&growth, cluster);
    GARRAY_FOR_EACH (struct assignment, assignment, whatif->assignments)
        totals_add(&growth, cluster, assignment->pod->spec->shape->requests, 1);
    SLICE_FOR_EACH (amount, whatif->cohort->demand.want) {
        wide_int *total = &growth.of[cluster_column(cluster, amount->name)];
        *total = MAX(*total, amount->value);
    }
    GARRAY_FOR_EACH (struct sentence, sentence, sentences)
        if (sentence->why == EVICTION_PREEMPT)
            totals_add(&growth, cluster, sentence->pod->spec->shape->requests, -1);
    return amounts_in(buffer, cluster, &growth);
}

/* Whoever evicts its way beyond its queue's share is the next to be reclaimed. No reclaim may do that, and nor may a
 * gang to which it has happened before. */
static bool invites_reclaim(const struct whatif *whatif, const GArray *sentences)
{
    const struct cohort *cohort = whatif->cohort;
    struct amount buffer[RESOURCE_COLUMNS_MAX];
    const struct queue *scope = reclaim_scope(whatif->core, cohort, find_growth(whatif, sentences, buffer));
    GARRAY_FOR_EACH (struct sentence, sentence, sentences)
        if (sentence->why == EVICTION_RECLAIM ? !queue_is_within(sentence->pod->gang->queue, scope)
                                              : cohort->demand.was_reclaimed && scope->parent)
            return true;
    return false;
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
    if (!sentences || (!sentences->len && !leaving->len) || invites_reclaim(&whatif, sentences)) {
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
