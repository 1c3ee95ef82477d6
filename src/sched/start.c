#include "sched/start.h"

#include "sched/agenda.h"
#include "sched/bind.h"
#include "sched/mark.h"
#include "sched/outbox.h"
#include "sched/share/replacement.h"

#define FIRST_UNDO_BACKOFF_MS (10 * SECOND_MS)
#define LONGEST_UNDO_BACKOFF_MS (10 * MINUTE_MS)

void start_forget(struct progress *progress)
{
    if (progress->start)
        g_free(progress->start->mark);
    g_clear_pointer(&progress->start, g_free);
}

static void begin(struct progress *progress)
{
    start_forget(progress);
    progress->start = g_new(struct start, 1);
    *progress->start = (struct start){.quorum = gang_quorum(progress->gang)};
    progress->was_whole = progress->outgrown = false;
    progress->short_since_ms = 0;
}

static void set_mark(struct start *start, const struct gang *gang, char *mark)
{
    g_free(start->mark);
    start->mark = mark;
    start->marked = 0;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        pod->in_mark = mark && mark_covers(mark, pod);
        start->marked += pod->in_mark;
    }
}

/* Not mark_vouches_for: a pod that comes within the mark's second spoils the digest only until it is deleted again. */
static bool is_mark_intact(const struct start *start, const struct gang *gang)
{
    if (!start->mark)
        return false;
    uint32_t count = 0;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        count += pod->in_mark && !pod_has_finished(pod) && !pod->spec->meta.terminating;
    return count == start->marked;
}

void start_note_binding(struct progress *progress, bool is_fresh)
{
    const struct gang *gang = progress->gang;
    if (is_fresh && gang->spec && (gang_quorum(gang) > 1 || gang->spec->min_tasks.count)) {
        begin(progress);
        LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
            pod->in_start = false;
    }
    struct start *start = progress->start;
    if (start && (start->whole_since_ms || !is_mark_intact(start, gang)))
        set_mark(start, gang, start->whole_since_ms ? NULL : mark_make(gang));
}

bool start_is_confined(const struct progress *progress)
{
    const struct start *start = progress->start;
    return start && !start->whole_since_ms && !start->left_alone && progress->census.standing &&
           is_mark_intact(start, progress->gang);
}

/* It was bound, but has never had the chance to run. */
static bool is_stillborn(const struct pod *pod)
{
    bool is_stranded = pod->node && !pod->node->spec && pod->spec->phase == POD_PENDING;
    return pod->in_start && pod_is_bound(pod) && (pod->spec->rejected || is_stranded);
}

/* It has been bound in this start, whatever has become of it since. */
static bool has_landed(const struct pod *pod)
{
    return pod->in_start ? pod_is_bound(pod) && !is_stillborn(pod) && !pod->evicted_ms
                         : pod_is_standing(pod) && pod_is_bound(pod);
}

static bool has_run(const struct pod *pod)
{
    return pod->in_start && pod->spec->phase != POD_PENDING && !pod->spec->rejected && !pod->evicted_ms;
}

/* An eviction may yet be refused. */
static bool is_still_there(const struct pod *pod)
{
    return pod->in_start && pod->node && !pod->spec->meta.terminating;
}

static void note_wholeness(const struct core *core, const struct progress *progress)
{
    struct start *start = progress->start;
    if (!start->whole_since_ms && census_shortfall(progress->gang, has_landed, NULL) <= start->presumed)
        start->whole_since_ms = core_now(core);
}

void start_note_loss(struct core *core, const struct pod *pod)
{
    struct progress *progress = pod->gang->progress;
    if (progress->start) {
        bool is_long_unanswered =
            pod->binding == BINDING_SENT && core_now(core) - pod->placed_ms > core->policy.broken_gang_grace_ms;
        progress->start->going = pod;
        progress->start->presumed += !pod_is_bound(pod) && (pod->once_in_doubt || is_long_unanswered);
        note_wholeness(core, progress);
    }
    if (progress->start || progress->was_whole)
        replacement_note_loss(progress, pod);
}

void start_note_change(struct progress *progress)
{
    const struct pod *pod = progress->start ? g_steal_pointer(&progress->start->going) : NULL;
    if (pod && pod->in_start && pod->spec->rejected)
        progress->start->saw_rejection = true;
}

void start_recover(struct progress *progress)
{
    const struct gang *gang = progress->gang;
    if (progress->was_whole || progress->start || !progress->census.bound || !progress->census.unbound)
        return;
    symbol tried = SYMBOL_NONE;
    bool is_vouched_for = false;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        symbol mark = pod->spec->start_mark;
        if ((pod_is_standing(pod) && !mark) || pod->evicted_ms)
            return;
        if (pod_is_standing(pod) && mark != tried && !is_vouched_for)
            is_vouched_for = mark_vouches_for(symbol_text(tried = mark), gang);
    }
    if (!is_vouched_for)
        return;
    begin(progress);
    set_mark(progress->start, gang, g_strdup(symbol_text(tried)));
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        pod->in_start = pod->spec->start_mark;
}

/* A start ends for good once its quorum has run, or has been bound and is then lost for any other reason than that a
 * member never got to run. */
static void follow_start(struct core *core, struct progress *progress)
{
    struct start *start = progress->start;
    const struct gang *gang = progress->gang;
    note_wholeness(core, progress);
    bool saw_rejection = start->saw_rejection;
    start->saw_rejection = false;
    bool is_over = start->quorum != progress->quorum;
    if (start->whole_since_ms && !is_over) {
        bool is_proven = census_shortfall(gang, has_run, NULL) == 0 ||
                         core_now(core) - start->whole_since_ms > core->policy.broken_gang_grace_ms;
        if (!is_proven && (saw_rejection || gang_find_member(gang, is_stillborn)) &&
            census_shortfall(gang, has_landed, NULL) > start->presumed)
            start->whole_since_ms = 0;
        else
            is_over = is_proven || progress->census.unbound;
        progress->was_whole = start->whole_since_ms;
    }
    if (is_over || !gang_find_member(gang, is_still_there))
        start_forget(progress);
}

static int64_t grace_ends_ms(const struct core *core, const struct progress *progress)
{
    return saturating_add(progress->short_since_ms, MAX(core->policy.broken_gang_grace_ms, 1));
}

bool start_is_urgent(const struct core *core, struct progress *progress)
{
    if (!progress->short_since_ms || !progress->census.needed || progress->outgrown)
        return false;
    return progress->start || !agenda_has_come(core, progress, grace_ends_ms(core, progress));
}

static bool is_bare(const struct pod *pod)
{
    return pod->node && !pod_is_leaving(pod) && !pod->spec->has_controller;
}

static bool awaits_answer(const struct pod *pod)
{
    return pod->node && !pod_is_bound(pod) && pod->binding == BINDING_SENT && !pod->once_in_doubt;
}

static void undo(struct core *core, struct progress *progress)
{
    const struct gang *gang = progress->gang;
    bool may_delete = core->policy.undo_bare_pods || !gang_find_member(gang, is_bare);
    if (progress->start)
        progress->start->left_alone = !may_delete;
    if (!may_delete || gang_find_member(gang, awaits_answer) ||
        !agenda_has_come(core, progress, progress->spared_until_ms))
        return;
    g_autofree char *message = g_strdup_printf(
        progress->start ? "its gang's start was undone: only %u of %u members could be bound in time"
                        : "its gang was released: it was left with %u of %u members, and no others came in time",
        progress->census.bound, progress->quorum);
    outbox_evict_gang(core, gang, progress->start ? EVICTION_UNDO : EVICTION_RELEASE, message);
    core->counters.starts_undone += progress->start != NULL;
    reason_set(&progress->setback, CAUSE_BACKING_OFF, "%s", message);
    progress->backoff.until_ms =
        core_now(core) + doubled_ms(FIRST_UNDO_BACKOFF_MS, progress->undos, LONGEST_UNDO_BACKOFF_MS);
    progress->undos += progress->undos < UINT8_MAX;
    progress->census = census_take(gang);
}

static void forget_setbacks(struct progress *progress)
{
    progress->short_since_ms = 0;
    progress->outgrown = false;
    progress->vain = (struct backoff){0};
    if (progress->census.unsettled || progress->census.waiting)
        return;
    progress->backoff = (struct backoff){0};
    progress->undos = 0;
    reason_clear(&progress->setback);
    bind_clear_trouble(progress);
}

void start_review(struct core *core, struct progress *progress)
{
    const struct census *census = &progress->census;
    if (progress->start)
        follow_start(core, progress);
    if (!progress->quorum || !census->standing) {
        progress->short_since_ms = 0;
        progress->was_whole = progress->outgrown = false;
    } else if (!census->unbound || progress->status.phase == PHASE_COMPLETING) {
        progress->was_whole = true;
        forget_setbacks(progress);
    } else if (census->needed && !progress->short_since_ms) {
        progress->short_since_ms = core_now(core);
    }

    bool is_short = progress->short_since_ms && census->needed && !progress->outgrown && !census->live_peers;
    bool is_in_grace = is_short && !agenda_has_come(core, progress, grace_ends_ms(core, progress));
    replacement_review(core, progress, is_in_grace ? grace_ends_ms(core, progress) : 0);
    if (is_short && !is_in_grace &&
        (progress->start || (progress->was_whole && gang_wishes(progress->gang).release_survivors)))
        undo(core, progress);
}
