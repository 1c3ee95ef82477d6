#include "sched/lifecycle/start.h"

#include "sched/lifecycle/mark.h"

void start_forget(struct gang_state *state)
{
    if (!state->start)
        return;
    g_free(state->start->mark);
    g_clear_pointer(&state->start->presumed, g_ptr_array_unref);
    g_clear_pointer(&state->start, g_free);
}

static void begin(struct gang_state *state)
{
    start_forget(state);
    state->start = g_new(struct start, 1);
    *state->start = (struct start){.quorum = gang_quorum(state->gang)};
    state->history = MIN(state->history, HISTORY_HAS_RUN);
}

static void set_mark(struct start *start, const struct gang *gang, char *mark)
{
    g_free(start->mark);
    start->mark = mark;
    start->marked = mark_flag_members(mark, gang);
}

static bool is_still_marked(const struct pod *pod)
{
    return pod->in_mark && pod_is_active(pod);
}

/* Not mark_vouches_for: a pod that comes within the mark's second spoils the digest only until it is deleted again. */
static bool is_mark_intact(const struct start *start, const struct gang *gang)
{
    return start->mark && members_matching(gang, is_still_marked) == start->marked;
}

void start_note_binding(struct gang_state *state, bool is_fresh)
{
    const struct gang *gang = state->gang;
    if (is_fresh && gang->spec && (gang_quorum(gang) > 1 || gang->spec->min_tasks.count)) {
        begin(state);
        LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
            pod->in_start = false;
    }
    struct start *start = state->start;
    if (start && (start->whole_since_ms || !is_mark_intact(start, gang)))
        set_mark(start, gang, start->whole_since_ms ? NULL : mark_make(gang));
}

bool start_is_confined(const struct gang_state *state)
{
    const struct start *start = state->start;
    return start && !start->whole_since_ms && state->state != STATE_STUCK && state->counts.allocated &&
           is_mark_intact(start, state->gang);
}

/* It was bound, but has never had the chance to run. */
static bool never_ran(const struct pod *pod)
{
    bool is_stranded = pod->node && !pod->node->spec && pod->spec->phase == POD_PENDING;
    return pod->in_start && pod_is_bound(pod) && (pod->spec->rejected || is_stranded);
}

/* In this start, whatever has become of it since. */
static bool was_bound(const struct pod *pod)
{
    return pod_is_bound(pod) && (pod->in_start ? !never_ran(pod) && !pod->evicted_ms : pod_is_allocated(pod));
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

static bool was_bound_beside_presumed(const struct pod *pod)
{
    return was_bound(pod) && !pod->follows_doubt;
}

/* Each stands in only for a member of its own task. */
static bool is_whole_with(const struct gang *gang, const GPtrArray *presumed)
{
    g_autofree struct task_minimum *items = g_new(struct task_minimum, gang->spec ? gang->spec->min_tasks.count : 0);
    task_minimums lacking = {items};
    bool is_whole = members_shortfall(gang, was_bound_beside_presumed, &lacking) <= presumed->len;
    SLICE_FOR_EACH (minimum, lacking) {
        uint32_t count = 0;
        ARRAY_FOR_EACH (const struct pod_spec, spec, presumed)
            count += spec->task == minimum->task;
        is_whole &= count >= minimum->count;
    }
    return is_whole;
}

static bool may_have_been_whole(const struct gang_state *state)
{
    const GPtrArray *presumed = state->start->presumed;
    return members_shortfall(state->gang, was_bound, NULL) == 0 || (presumed && is_whole_with(state->gang, presumed));
}

static void presume(struct start *start, const struct pod *pod)
{
    if (!start->presumed)
        start->presumed = g_ptr_array_new_with_free_func(object_release_data);
    object_retain(&pod->spec->meta);
    g_ptr_array_add(start->presumed, (gpointer)pod->spec);
}

/* Also before a member goes, since nothing tells of it afterwards. */
static void note_wholeness(const struct gang_state *state, int64_t now_ms)
{
    struct start *start = state->start;
    if (!start->whole_since_ms && may_have_been_whole(state))
        start->whole_since_ms = now_ms;
    start->has_run = start->has_run || (start->whole_since_ms && members_shortfall(state->gang, has_run, NULL) == 0);
}

void start_note_loss(const struct lifecycle *lifecycle, struct gang_state *state, const struct pod *pod)
{
    int64_t now_ms = lifecycle->cluster->now_ms;
    if (!state->start)
        return;
    bool is_long_unanswered =
        pod->binding == BINDING_SENT && now_ms - pod->placed_ms > lifecycle->policy->broken_gang_grace_ms;
    state->start->going = pod;
    if (!pod_is_bound(pod) && (pod->once_in_doubt || is_long_unanswered)) {
        presume(state->start, pod);
        LIST_FOR_EACH (struct pod, member, &state->gang->members, gang_link)
            member->follows_doubt = false;
    }
    note_wholeness(state, now_ms);
}

void start_note_stranded(const struct lifecycle *lifecycle, struct gang_state *state, const struct pod *pod)
{
    if (!state->start)
        return;
    state->start->lost_before_run |= never_ran(pod);
    note_wholeness(state, lifecycle->cluster->now_ms);
}

void start_note_change(const struct lifecycle *lifecycle, struct gang_state *state)
{
    struct start *start = state->start;
    if (!start)
        return;
    const struct pod *pod = g_steal_pointer(&start->going);
    start->lost_before_run |= pod && pod->in_start && pod->spec->rejected;
    start->heard_ms = start->heard_ms ? start->heard_ms : lifecycle->cluster->now_ms;
}

void start_recover(struct gang_state *state)
{
    const struct gang *gang = state->gang;
    if (state->history == HISTORY_WAS_WHOLE || state->start || !state->counts.bound || !state->counts.unbound)
        return;
    symbol tried = SYMBOL_NONE;
    bool is_vouched_for = false;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        symbol mark = pod->spec->start_mark;
        if ((pod_is_allocated(pod) && !mark) || pod->evicted_ms)
            return;
        if (pod_is_allocated(pod) && mark != tried && !is_vouched_for)
            is_vouched_for = mark_vouches_for(symbol_text(tried = mark), gang);
    }
    if (!is_vouched_for)
        return;
    begin(state);
    set_mark(state->start, gang, g_strdup(symbol_text(tried)));
    /* Not one that was on its way out before the mark was made. An unbound one's binding may yet arrive. */
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        pod->in_start = pod_is_active(pod) && (pod->spec->start_mark || (pod->in_mark && !pod->node));
}

/* A start ends for good once its quorum has run, or has been bound and is then lost for any other reason than that a
 * member never got to run. */
void start_advance(const struct lifecycle *lifecycle, struct gang_state *state)
{
    struct start *start = state->start;
    const struct gang *gang = state->gang;
    int64_t now_ms = lifecycle->cluster->now_ms;
    if (!start)
        return;
    note_wholeness(state, now_ms);
    bool is_over = start->quorum != state->quorum;
    if (start->whole_since_ms && !is_over) {
        bool is_proven = start->has_run || (start->heard_ms ? start->heard_ms : now_ms) - start->whole_since_ms >
                                               lifecycle->policy->broken_gang_grace_ms;
        if (!is_proven && (start->lost_before_run || gang_find_member(gang, never_ran)) && !may_have_been_whole(state))
            start->whole_since_ms = 0;
        else
            is_over = is_proven || state->counts.unbound;
        state->history = start->whole_since_ms ? HISTORY_WAS_WHOLE : MIN(state->history, HISTORY_HAS_RUN);
    }
    start->lost_before_run = false;
    start->heard_ms = 0;
    if (is_over || !gang_find_member(gang, is_still_there))
        start_forget(state);
}
