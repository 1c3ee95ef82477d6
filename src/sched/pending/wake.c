#include "sched/pending/wake.h"

#include "base/hash.h"
#include "sched/holds/waiters.h"
#include "sched/pending/rows.h"
#include "sched/quota/deserved.h"

enum { FREE_WORK = 20000, WORK_PER_REST_MS = 1000, WORK_PER_SWEEP_PAUSE_MS = 200 };

static int64_t now_ms(const struct pending *pending)
{
    return pending->context->cluster->now_ms;
}

static void set_timer(struct pending *pending, struct gang_class *class, int64_t at_ms)
{
    if (class->wake_at_ms != NEVER)
        g_tree_remove(pending->timers, class);
    class->wake_at_ms = at_ms;
    if (at_ms != NEVER)
        g_tree_insert(pending->timers, class, class);
}

static void pause_sweep(struct pending *pending, uint64_t work)
{
    pending->next_sweep_ms = MAX(pending->next_sweep_ms, now_ms(pending)) + (int64_t)(work / WORK_PER_SWEEP_PAUSE_MS);
}

void wake_note_vain_work(struct pending *pending, struct gang_class *class, uint64_t work)
{
    if (pending->skips_rests)
        return;
    class->rest_until_ms = now_ms(pending) + (work < FREE_WORK ? 0 : (int64_t)(work / WORK_PER_REST_MS));
    pause_sweep(pending, work);
}

/* A preemptor must hear of its victims' leaving even if their room has gone to another. */
static bool awaits_victims(const struct gang_class *class)
{
    return class->head->holder->hold && class->head->holder->hold->kind == HOLD_PREEMPTOR;
}

/* False if no single shape is to blame, so that there is no one count to wait for. */
static bool sleep_on_count(struct pending *pending, struct gang_class *class)
{
    const struct request *request = &class->request;
    for (uint32_t i = 0; i < request->shape_count; i++) {
        uint32_t others = request->candidates - request->shapes[i].count;
        if (class->counts[i]->most + others >= request->needed)
            continue;
        row_join(pending, (struct row){class->counts[i]->key, request->needed - others, class->counts[i]},
                 &class->sleeps_in, &class->in_line);
        return true;
    }
    return false;
}

/* Classes with one key compete for a hold, and the first of them has the best right to it. */
static uint64_t hold_key(const struct gang_class *class)
{
    const struct request *request = &class->request;
    uint64_t key = hash_fold((uint64_t)request->priority << 2 | request->is.starved << 1 | request->is.aged,
                             class->failure.kind == FAILURE_QUOTA ? (uint64_t)request->queue->name + 1 : 0);
    for (uint32_t i = 0; i < request->shape_count; i++)
        if (i == 0 || request->shapes[i].shape->filter_digest != request->shapes[0].shape->filter_digest)
            key += request->shapes[i].shape->filter_digest;
    SLICE_FOR_EACH (amount, request->want)
        key = hash_fold(key, amount->name);
    return key;
}

void wake_park(struct pending *pending, struct gang_class *class, int64_t retry_ms)
{
    line_remove(&class->in_line);
    class->parked = true;
    set_timer(pending, class, retry_ms);
    if (class->failure.kind != FAILURE_COUNT || awaits_victims(class) || !sleep_on_count(pending, class)) {
        list_append(&pending->watchful, &class->watch_link);
        pending->watched |= class->wakes_on;
    }
    if (class->request.is.may_preempt && !class->is_hopeless)
        list_append(&pending->preemptors, &class->preempt_link);
    if (class->request.is.may_hold && !class->is_hopeless && !class->is_shut_out && !class->head->holder->hold)
        row_join(pending, (struct row){hold_key(class)}, &class->waits_in, &class->for_hold);
    else
        row_leave(pending, &class->waits_in, &class->for_hold);
}

void wake_now(struct pending *pending, struct gang_class *class)
{
    if (!class->parked)
        return;
    row_leave(pending, &class->sleeps_in, &class->in_line);
    list_remove(&pending->watchful, &class->watch_link);
    list_remove(&pending->preemptors, &class->preempt_link);
    set_timer(pending, class, NEVER);
    class->parked = false;
    line_add(pending->lines, &pending->awake, &class->in_line);
}

static void wake_at(struct pending *pending, struct gang_class *class, int64_t at_ms)
{
    if (at_ms <= now_ms(pending))
        wake_now(pending, class);
    else if (class->parked)
        set_timer(pending, class, MIN(class->wake_at_ms, at_ms));
}

void wake_class(struct pending *pending, struct gang_class *class)
{
    wake_at(pending, class, class->failure.gave_up ? class->rest_until_ms : 0);
}

void wake_all(struct pending *pending)
{
    LIST_FOR_EACH (struct gang_class, class, &pending->classes, link) {
        row_leave(pending, &class->waits_in, &class->for_hold);
        row_leave(pending, &class->sleeps_in, &class->in_line);
        line_remove(&class->in_line);
    }
    line_clear(pending->lines, &pending->awake);
    LIST_FOR_EACH (struct gang_class, class, &pending->classes, link) {
        class->prospect = PROSPECT_UNKNOWN;
        class->reason_is_current = class->is_shut_out = false;
        if (!class->parked)
            line_add(pending->lines, &pending->awake, &class->in_line);
        wake_class(pending, class);
    }
}

static bool fails_as_before(struct pending *pending, const struct gang_class *class)
{
    if (class->failure.by_placer || awaits_victims(class))
        return false;
    g_auto(owned_attempt) attempt;
    attempt_begin(&attempt, pending->context, class->head->holder, class->counts, ATTEMPT_START);
    return failure_equal(try_bounds(&attempt), class->failure);
}

static void wake_watchful(struct pending *pending, unsigned changes, uint64_t work_limit)
{
    pending->watched = 0;
    LIST_FOR_EACH (struct gang_class, class, &pending->watchful, watch_link) {
        pending->watched |= class->wakes_on;
        if (class->wakes_on & changes & (CHANGE_OBJECTS | CHANGE_ARRIVAL))
            class->prospect = PROSPECT_UNKNOWN;
        if (class->wakes_on & changes &&
            (pending->context->work >= work_limit || !class->prospect || !fails_as_before(pending, class)))
            wake_class(pending, class);
    }
}

/* Almost any change can alter what may be evicted, so those that may evict are looked at together, now and then. */
static void sweep_preemptors(struct pending *pending, uint64_t work_limit)
{
    struct attempt_context *context = pending->context;
    uint64_t before = context->work;
    LIST_FOR_EACH (struct gang_class, class, &pending->preemptors, preempt_link) {
        context->work++;
        if (context->work >= work_limit ||
            victims_may_exist(pending->victims, &class->head->waiter, NULL, &context->work))
            wake_at(pending, class, class->rest_until_ms);
    }
    pending->sweep_wanted = false;
    if (pending->skips_rests)
        return;
    pause_sweep(pending, context->work - before);
    if (context->policy->reclaim)
        pending->next_sweep_ms = MAX(pending->next_sweep_ms, now_ms(pending) + deserved_lag_ms(context->quota));
}

bool wake_victims_may_exist(struct pending *pending, const struct gang_class *class)
{
    return victims_may_exist(pending->victims, &class->head->waiter,
                             pending->skips_rests ? NULL : &pending->sweep_wanted, &pending->context->work);
}

/* Only the first of a row is woken before each attempt, since it may well take all that there is. */
static void wake_first_of_rows(struct pending *pending)
{
    LIST_FOR_EACH (struct row, row, &pending->ready, ready_link) {
        if (row->needed <= row->count->most)
            wake_now(pending, CLASS_OF(line_first(pending->lines, &row->line), in_line));
        else
            list_remove(&pending->ready, &row->ready_link);
    }
    LIST_FOR_EACH (struct row, row, &pending->offered, ready_link) {
        struct gang_class *class = CLASS_OF(line_first(pending->lines, &row->line), for_hold);
        list_remove(&pending->offered, &row->ready_link);
        if (class->parked && holds_has_right(pending->context->holds, class->head->holder, class_hold_scope(class)))
            wake_class(pending, class);
    }
}

static void wake_shut_out(struct pending *pending)
{
    LIST_FOR_EACH (struct gang_class, class, &pending->classes, link) {
        if (class->is_shut_out)
            wake_class(pending, class);
        class->is_shut_out = false;
        pending->context->work++;
    }
}

void wake_apply_changes(struct pending *pending, uint64_t work_limit)
{
    struct attempt_context *context = pending->context;
    unsigned changes = pending->changes;
    pending->changes = 0;
    for (struct gang_class *class; (class = tree_first(pending->timers)) && class->wake_at_ms <= now_ms(pending);)
        wake_now(pending, class);
    if (changes & CHANGE_ROOM || pending->ready.first)
        context->work += fit_counts_catch_up(context->fit_counts);
    if (changes & CHANGE_SERVICES)
        wake_shut_out(pending);
    if (changes & pending->watched)
        wake_watchful(pending, changes, work_limit);
    pending->sweep_wanted |= changes & ~(CHANGE_ARRIVAL | CHANGE_VACANCY) && pending->preemptors.first;
    if (pending->sweep_wanted && pending->next_sweep_ms <= now_ms(pending))
        sweep_preemptors(pending, work_limit);
    for (struct fit_count *count; (count = fit_counts_take_risen(context->fit_counts));)
        rows_note_rise(pending, count);
    if (changes & CHANGE_VACANCY)
        LIST_FOR_EACH (struct row, row, &pending->hold_rows, link)
            row_note_ready(pending, row);
    wake_first_of_rows(pending);
}

int64_t wake_next_ms(const struct pending *pending)
{
    const struct gang_class *first = tree_first(pending->timers);
    if (pending->awake.length || pending->ready.first || pending->offered.first ||
        (pending->changes && pending->classes.first))
        return now_ms(pending);
    return MIN(first ? first->wake_at_ms : NEVER, pending->sweep_wanted ? pending->next_sweep_ms : NEVER);
}

const char *wake_audit(struct pending *pending)
{
    const struct gang_class *first = pending_next(pending);
    LIST_FOR_EACH (struct gang_class, class, &pending->classes, link) {
        const struct row *row = class->sleeps_in;
        if (!class->parked && contest_equal(class->request.contest, first->request.contest) &&
            rank_compare(pending->context->quota, &class->head->waiter, &first->head->waiter) < 0)
            return "the order of the awake classes";
        if (row && row->needed <= row->count->most && wake_next_ms(pending) > now_ms(pending))
            return "the count that a class sleeps on";
    }
    return NULL;
}
