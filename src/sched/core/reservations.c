#include "sched/core/internal.h"
#include "sched/holds/windows.h"
#include "sched/lifecycle/evict.h"

#include <string.h>

void reservations_note_change(struct core *core)
{
    if (core->holds.windows.first)
        core->windows_review_ms = MIN(core->windows_review_ms, core->windows_reviewed_ms + SECOND_MS);
}

void reservations_note_object(struct core *core, const struct object *old, const struct object *new)
{
    if (windows_note_change(&core->holds, (const void *)old, (const void *)new))
        core->windows_turn_ms = core_now(core);
    reservations_note_change(core);
}

static void check_holds(struct core *core)
{
    struct deadline deadline = {core_now(core), NEVER};
    windows_check_holds(&core->holds, &deadline);
    core->windows_due_ms = deadline.next_ms;
}

void reservations_catch_up(struct core *core)
{
    struct deadline deadline = {core_now(core), NEVER};
    check_holds(core);
    if (core->windows_turn_ms > deadline.now_ms)
        return;
    LIST_FOR_EACH (struct window, window, &core->holds.windows, link)
        if (window_is_current(&core->holds, window) && deadline_has_come(&deadline, window->spec->start_ms))
            deadline_has_come(&deadline, window->spec->end_ms);
    LIST_FOR_EACH (struct hold, hold, &core->holds.all, link)
        hold->replan_departures = 0;
    core->windows_turn_ms = deadline.next_ms;
    core->windows_review_ms = deadline.now_ms;
    core->must_recount = true;
}

static bool overlaps(const struct core *core, const struct window *window, const struct pod *pod)
{
    return pod_is_allocated(pod) && !pod->spec->resident && bitset_has(&window->nodes, pod->node->index) &&
           (pod->ends_ms > window->spec->start_ms || pod->ends_ms <= core_now(core) ||
            window->spec->start_ms <= core_now(core));
}

/* By name. The caller frees the array. */
static GPtrArray *list_overlapping(struct core *core, const struct window *window)
{
    GPtrArray *gangs = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (!window_is_current(&core->holds, window))
        return gangs;
    BITSET_FOR_EACH (node, &window->nodes)
        LIST_FOR_EACH (struct pod, pod, &cluster_node(core->cluster, node)->pods, node_link) {
            core->attempts.work++;
            if (pod->gang && overlaps(core, window, pod) && g_hash_table_add(seen, pod->gang) &&
                !reservation_admits(window->spec, pod->gang->queue))
                g_ptr_array_add(gangs, pod->gang);
        }
    gangs_sort(gangs);
    return gangs;
}

/* One look at the gangs that a window would evict. What they would spend of budgets is counted in a transaction. */
struct clearing {
    struct core *core;
    const struct window *window;
    struct deadline deadline;
    GPtrArray *pods; /* Those that are to go. A gang's come in a row. */
};

static bool stays(const struct pod *pod)
{
    return pod_is_allocated(pod) && !pod->removed;
}

/* Returns what spares the pod, or NULL once it is among those that go. */
static const char *take(struct clearing *clearing, struct pod *pod)
{
    struct txn *txn = clearing->core->attempts.txn;
    size_t checkpoint = txn_checkpoint(txn);
    if (pod->spec->never_victim)
        return "a member is not preemptable";
    if (!budgets_spend(clearing->core->budgets, txn, pod, +1)) {
        txn_rollback(txn, checkpoint);
        return "a disruption budget does not allow it";
    }
    txn_remove(txn, pod);
    g_ptr_array_add(clearing->pods, pod);
    return NULL;
}

static const char *find_immunity(struct clearing *clearing, const struct gang *gang)
{
    const struct gang_state *state = &gang->record->state;
    if (gang->spec && gang->spec->never_victim)
        return "it is not preemptable";
    if (!lifecycle_may_be_victim(state, &clearing->deadline))
        return state->spared_until_ms > clearing->deadline.now_ms ? "its eviction was refused"
               : state->counts.assumed                            ? "it is being bound"
                                                                  : "its group is missing or invalid";
    int64_t started_ms = NEVER, min_runtime_ms = clearing->core->policy.min_runtime_ms;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        started_ms = pod_is_allocated(pod) ? MIN(started_ms, pod->placed_ms) : started_ms;
    return !min_runtime_ms || deadline_has_come(&clearing->deadline, saturating_add(started_ms, min_runtime_ms))
               ? NULL
               : "it has not yet run for minRuntime";
}

/* Takes its members on the window's nodes, and the rest if those are too few. Returns why any is left there. */
static const char *take_gang(struct clearing *clearing, const struct gang *gang)
{
    struct core *core = clearing->core;
    size_t checkpoint = txn_checkpoint(core->attempts.txn);
    guint before = clearing->pods->len;
    const char *why = find_immunity(clearing, gang), *refusal = NULL;
    if (why)
        return why;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (overlaps(core, clearing->window, pod) && (refusal = take(clearing, pod)))
            why = refusal;
    if (clearing->pods->len == before ||
        !(members_needed(gang, stays, NULL) || (gang->spec && gang->spec->evicted_whole)))
        return why;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (!why && stays(pod))
            why = take(clearing, pod);
    if (why) {
        txn_rollback(core->attempts.txn, checkpoint);
        g_ptr_array_set_size(clearing->pods, (int)before);
    }
    return why;
}

static struct overlap describe(const struct core *core, const struct window *window, const struct gang *gang,
                               struct arena *arena)
{
    const char *namespace = symbol_text(gang->key.namespace);
    g_autofree char *name = gang_name(gang);
    struct overlap overlap = {arena_string(arena, namespace), arena_string(arena, name + strlen(namespace) + 1),
                              arena_string(arena, symbol_text(gang->queue->name))};
    g_autofree char *display_name = gang_display_name(gang);
    overlap.display_name = arena_string(arena, display_name + strlen(namespace) + 1);
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (overlaps(core, window, pod)) {
            overlap.pods++;
            overlap.until_ms = MAX(overlap.until_ms, pod->ends_ms);
        }
    overlap.until_ms -= overlap.until_ms == NEVER ? 0 : overlap.until_ms % SECOND_MS;
    return overlap;
}

/* The status, and in the clearing what is to be evicted now. */
static struct reservation_status window_status(struct clearing *clearing, struct arena *arena)
{
    struct core *core = clearing->core;
    const struct reservation_spec *spec = clearing->window->spec;
    g_autoptr(GPtrArray) gangs = list_overlapping(core, clearing->window);
    struct reservation_status status = {arena, reservation_phase_at(spec, core_now(core)),
                                        bitset_count(&clearing->window->nodes), gangs->len,
                                        .problem = arena_string(arena, spec->meta.problem)};
    bool evicts = spec->evicts && status.phase == RESERVATION_ACTIVE && gangs->len;
    if (evicts) /* A budget may not yet show what we evicted. */
        SEQUENCE_FOR_EACH (at, core->cluster->endings)
            if (((const struct pod *)g_sequence_get(at))->evicted_ms)
                budgets_spend(core->budgets, core->attempts.txn, g_sequence_get(at), +1);
    ARRAY_FOR_EACH (struct gang, gang, gangs) {
        struct overlap unlisted, *overlap = &unlisted;
        if (status.overlaps.count < OVERLAPS_LISTED_MAX)
            *(overlap = SLICE_APPEND(arena, status.overlaps)) = describe(core, clearing->window, gang, arena);
        if (evicts && list_has(&core->work_queue, &gang->record->work_link)) /* Its state is out of date. */
            deadline_has_come(&clearing->deadline, core_now(core) + SECOND_MS);
        else if (evicts)
            overlap->stays = take_gang(clearing, gang);
        core->attempts.work += gang->record->state.counts.members;
    }
    txn_rollback(core->attempts.txn, 0);
    return status;
}

static void evict(struct clearing *clearing)
{
    struct core *core = clearing->core;
    g_autofree char *message = g_strdup_printf("evicted for Reservation %s", clearing->window->spec->meta.name);
    for (guint first = 0, end = 0; first < clearing->pods->len; first = end) {
        if (!core->is_settling && !deadline_has_come(&clearing->deadline, core->evictions_paid_ms))
            return;
        struct gang *gang = ((struct pod *)clearing->pods->pdata[first])->gang;
        for (; end < clearing->pods->len && ((struct pod *)clearing->pods->pdata[end])->gang == gang; end++)
            evict_pod(&core->lifecycle, clearing->pods->pdata[end], EVICTION_RESERVATION, NULL, message);
        evict_note_whole(&core->lifecycle, &gang->record->state, EVICTION_RESERVATION);
        evicting_pay(core, end - first);
    }
}

static void report(struct core *core, struct window *window, struct reservation_status status)
{
    uint64_t digest = reservation_status_digest(&status);
    arena_destroy(window->status.arena);
    window->status = status;
    if (digest == window->reported_digest || core->is_silent || !core->policy.manages_queues)
        return;
    window->reported_digest = digest;
    outbox_send(&core->outbox, (struct effect){EFFECT_RESERVATION_STATUS, .reservation = window->spec,
                                               .reservation_status = &window->status});
}

void reservations_review(struct core *core)
{
    check_holds(core);
    if (core->windows_review_ms == NEVER || (core->windows_review_ms > core_now(core) && !core->is_settling))
        return;
    core->windows_review_ms = NEVER;
    core->windows_reviewed_ms = core_now(core);
    LIST_FOR_EACH (struct window, window, &core->holds.windows, link) {
        g_autoptr(GPtrArray) pods = g_ptr_array_new();
        struct clearing clearing = {core, window, {core_now(core), NEVER}, pods};
        report(core, window, window_status(&clearing, arena_create()));
        evict(&clearing);
        core->windows_review_ms = MIN(core->windows_review_ms, clearing.deadline.next_ms);
    }
}

int64_t reservations_next_ms(const struct core *core)
{
    return MIN(core->windows_turn_ms, MIN(core->windows_due_ms, core->windows_review_ms));
}

struct reservation_status core_view_reservation(struct core *core, const struct reservation_spec *spec,
                                                struct arena *arena, const struct bitset **nodes)
{
    g_autoptr(GPtrArray) pods = g_ptr_array_new();
    struct clearing clearing = {core, .deadline = {core_now(core), NEVER}, pods};
    LIST_FOR_EACH (struct window, window, &core->holds.windows, link)
        clearing.window = window->spec == spec ? window : clearing.window;
    g_assert(clearing.window);
    if (nodes)
        *nodes = &clearing.window->nodes;
    return window_status(&clearing, arena);
}
