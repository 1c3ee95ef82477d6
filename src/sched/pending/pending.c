#include "sched/pending/pending.h"

#include "sched/attempt/diagnosis.h"
#include "sched/pending/rows.h"
#include "sched/pending/wake.h"

static int compare_gangs(gconstpointer a, gconstpointer b)
{
    return rank_compare_in_queue(&((const struct pending_entry *)a)->waiter,
                                 &((const struct pending_entry *)b)->waiter);
}

static int compare_timers(gconstpointer a, gconstpointer b)
{
    const struct gang_class *first = a, *second = b;
    /* They are only woken in this order, and then tried by rank. */
    return first->wake_at_ms != second->wake_at_ms ? COMPARE(first->wake_at_ms, second->wake_at_ms)
                                                   : COMPARE(first->request.signature, second->request.signature);
}

void pending_init(struct pending *pending, struct attempt_context *context, struct victims *victims)
{
    *pending = (struct pending){context,
                                victims,
                                g_hash_table_new(g_int64_hash, g_int64_equal),
                                .lines = lines_create(context->quota),
                                .rows = rows_create(),
                                .timers = g_tree_new(compare_timers)};
}

void pending_clear(struct pending *pending)
{
    line_clear(pending->lines, &pending->awake);
    lines_destroy(pending->lines);
    g_hash_table_unref(pending->by_signature);
    g_tree_destroy(pending->rows);
    g_tree_destroy(pending->timers);
}

static struct gang_class *class_create(struct pending *pending, struct request *request)
{
    struct gang_class *class = g_new(struct gang_class, 1);
    *class = (struct gang_class){*request, .gangs = g_tree_new(compare_gangs), .wake_at_ms = NEVER};
    *request = (struct request){0};
    g_hash_table_insert(pending->by_signature, &class->request.signature, class);
    list_append(&pending->classes, &class->link);
    return class;
}

static void class_destroy(struct pending *pending, struct gang_class *class)
{
    wake_now(pending, class);
    line_remove(&class->in_line);
    row_leave(pending, &class->waits_in, &class->for_hold);
    fit_counts_release(pending->context->fit_counts, &class->request, class->counts);
    g_hash_table_remove(pending->by_signature, &class->request.signature);
    list_remove(&pending->classes, &class->link);
    g_tree_destroy(class->gangs);
    request_clear(&class->request);
    reason_clear(&class->reason);
    g_free(class);
}

static void move_item(struct pending *pending, struct line_item *item, struct line *line, const struct waiter *waiter)
{
    line_remove(item);
    item->waiter = waiter;
    if (line)
        line_add(pending->lines, line, item);
}

static void set_head(struct pending *pending, struct gang_class *class)
{
    class->head = tree_first(class->gangs);
    struct line *line = class->sleeps_in ? &class->sleeps_in->line : class->parked ? NULL : &pending->awake;
    move_item(pending, &class->in_line, line, &class->head->waiter);
    move_item(pending, &class->for_hold, class->waits_in ? &class->waits_in->line : NULL, &class->head->waiter);
    if (class->waits_in)
        row_note_ready(pending, class->waits_in);
}

void pending_join(struct pending *pending, struct pending_entry *entry, struct request *request, pod_test *is_candidate,
                  int64_t since_ms, unsigned wakes_on)
{
    const struct request *old = entry->waiter.request;
    entry->waiter.is_candidate = is_candidate;
    if (old && old->signature == request->signature && entry->waiter.since_ms == since_ms) {
        request_clear(request);
        return;
    }
    if (old && entry->holder->hold && (request->priority < old->priority || request->is.urgent < old->is.urgent))
        pending->changes |= CHANGE_HOLDS | CHANGE_VACANCY; /* Those behind its hold may outrank it now. */
    pending_leave(pending, entry);
    pending->version++;
    struct gang_class *class = g_hash_table_lookup(pending->by_signature, &request->signature);
    class = entry->class = class ? class : class_create(pending, request);
    request_clear(request);
    class->wakes_on = wakes_on | CHANGE_ROOM | CHANGE_LIMITS | CHANGE_HOLDS;
    entry->waiter.request = &class->request;
    entry->waiter.since_ms = since_ms;
    g_tree_insert(class->gangs, entry, entry);
    if (tree_first(class->gangs) != entry)
        return;
    set_head(pending, class);
    wake_class(pending, class); /* Being older, it may pass a hold that the others may not. */
}

void pending_leave(struct pending *pending, struct pending_entry *entry)
{
    struct gang_class *class = g_steal_pointer(&entry->class);
    if (!class)
        return;
    pending->version++;
    g_tree_remove(class->gangs, entry);
    if (!g_tree_nnodes(class->gangs))
        class_destroy(pending, class);
    else if (class->head == entry)
        set_head(pending, class);
    entry->waiter.request = NULL;
}

struct gang_class *pending_next(struct pending *pending)
{
    return CLASS_OF(line_first(pending->lines, &pending->awake), in_line);
}

bool pending_count(struct pending *pending, struct gang_class *class, bool create)
{
    return class->request.shape_count && !class->counts[0] &&
           fit_counts_acquire(pending->context->fit_counts, &class->request, create, class->counts);
}

void pending_note_failure(struct gang_class *class, struct failure failure)
{
    class->reason_is_current &=
        failure_equal(failure, class->failure) && failure.kind != FAILURE_PLACEMENT && !class->request.alone;
    class->failure = failure;
}

bool pending_judge(struct pending *pending, struct gang_class *class)
{
    if (!class->prospect)
        class->prospect = request_fits_empty_nodes(pending->context, &class->request) ? PROSPECT_FAIR : PROSPECT_NO_FIT;
    if (class->prospect == PROSPECT_FAIR && !limits_can_ever_allow(pending->context->cluster, &class->request))
        class->prospect = PROSPECT_OVER_LIMIT;
    bool was_hopeless = class->is_hopeless;
    class->is_hopeless = class->prospect != PROSPECT_FAIR;
    return class->is_hopeless != was_hopeless;
}

void pending_note_no_fit(struct gang_class *class)
{
    class->prospect = PROSPECT_NO_FIT;
}

void pending_note_shut_out(struct pending *pending, struct gang_class *class)
{
    class->is_shut_out = true;
    pending->changes |= CHANGE_VACANCY;
}

bool pending_diagnose(struct pending *pending, struct gang_class *class)
{
    if (class->reason_is_current || !class->parked)
        return false;
    class->reason_is_current = true;
    uint64_t before = class->reason_digest;
    diagnose(pending->context, class->head->holder, class->counts, class->failure, &class->reason);
    class->reason_digest =
        class->reason.cause ? reason_digest(cause_name(class->reason.cause), class->reason.message) : 0;
    return class->reason_digest != before;
}
