#include "sched/holds/patience.h"

#include "sched/holds/idle_budget.h"

#define STARVED_AFTER_MAX_MS (24 * HOUR_MS)
#define PATIENCE_MAX_MS (7 * 24 * HOUR_MS)
#define FIRST_REGUESS_MS (10 * MINUTE_MS)

enum { HALVINGS_MAX = 10, PRESSING_AFTER_TIMES = 7 };

/* What a gang remembers of its holds that came to nothing. */
struct lapse {
    uint32_t count;
    int64_t until_ms; /* It may not have a hold before this. */
    struct bitset stuck;
};

/* A day, unless all runs are much shorter, so that draining costs little. The other waits are multiples of it. */
static int64_t find_starved_after_ms(const struct holds *holds)
{
    int64_t twice_longest_ms = 2 * estimates_longest_run_ms(holds->estimates);
    return MAX(MIN(twice_longest_ms, STARVED_AFTER_MAX_MS), POLICY_RESERVE_AFTER_MS);
}

bool patience_note_runs(struct holds *holds)
{
    int64_t before_ms = holds->starved_after_ms;
    holds->starved_after_ms = find_starved_after_ms(holds);
    return holds->starved_after_ms != before_ms && !policy_times_holds(holds->policy);
}

/* How often its pools can be halved and still have more than it wants: 0 for a wide gang. */
static int64_t count_halvings(const struct holds *holds, const struct request *request)
{
    int64_t halvings = HALVINGS_MAX;
    SLICE_FOR_EACH (amount, request->want) {
        int column = cluster_column(holds->cluster, amount->name);
        wide_int size = quota_size_of(holds->quota, request->contest.pools, column);
        while (halvings && (wide_int)amount->value << halvings >= size)
            halvings--;
    }
    return halvings;
}

/* The small gangs of a namespace that has had more than its part mostly wait behind its own backlog. Holds for them
 * would put the whole cluster in order of arrival. */
static int64_t starves_at_ms(const struct holds *holds, const struct request *request, int64_t since_ms)
{
    return since_ms +
           (request->is.namespace_is_heavy ? STARVED_AFTER_MAX_MS + request->handicap_ms : holds->starved_after_ms);
}

/* A wide gang is pressing because it seldom fits, and should not need a second drain for a chance that it has missed.
 * A holder is, so that its hold does not change hands with every shorter gang; and so is any that the wide have kept
 * waiting for long. */
void patience_describe(const struct holds *holds, const struct holder *holder, int64_t since_ms,
                       struct request *request, struct deadline *deadline)
{
    const struct policy *policy = holds->policy;
    struct request_traits *is = &request->is;
    is->aged = deadline_has_come(deadline, saturating_add(since_ms, policy_reserve_after_ms(policy)));
    is->by_runtime = !deadline_has_come(deadline, saturating_add(since_ms, policy_shortest_first_ms(policy)));
    is->goes_by_guess = policy_acts_on_guesses(policy);
    /* Coming back whenever the wait has doubled renews the guess. */
    for (int64_t wait_ms = FIRST_REGUESS_MS; is->goes_by_guess && deadline_has_come(deadline, since_ms + wait_ms);)
        wait_ms *= 2;
    if (policy_times_holds(policy) || !is->aged)
        return;
    int64_t halvings = policy_shortest_first_ms(policy) ? count_halvings(holds, request) : 0;
    request->handicap_ms = halvings * holds->starved_after_ms;
    bool stays_starved = holder->hold && holder->hold->for_starved &&
                         (!is->namespace_is_heavy || deadline->now_ms - since_ms >= STARVED_AFTER_MAX_MS);
    is->starved = stays_starved || deadline_has_come(deadline, starves_at_ms(holds, request, since_ms));
    is->pressing = !halvings || holder->hold ||
                   (!is->namespace_is_heavy &&
                    deadline_has_come(deadline, since_ms + PRESSING_AFTER_TIMES * holds->starved_after_ms));
}

bool patience_trusts_guesses(const struct holds *holds, const struct holder *holder)
{
    const struct request_traits *is = &holder->waiter->request->is;
    return policy_acts_on_guesses(holds->policy) && estimates_longest_run_ms(holds->estimates) &&
           (policy_times_holds(holds->policy) ? is->aged : is->starved) &&
           (!holder->promise_ms || holds->cluster->now_ms < holder->promise_ms);
}

void patience_note_plan(struct holds *holds, struct hold *hold)
{
    struct holder *holder = hold->holder;
    int64_t start_ms = MIN(hold->start_ms, hold->guessed_start_ms);
    int64_t least_ms = holder->waiter->since_ms + holds->starved_after_ms * 7 / 2; /* Chosen by replay. */
    if (!holder->promise_ms && patience_trusts_guesses(holds, holder))
        holder->promise_ms = MAX(start_ms == NEVER ? 0 : start_ms, least_ms);
    hold->for_starved = holder->waiter->request->is.starved;
    if (!policy_times_holds(holds->policy))
        hold->eased = !hold->for_starved;
    else
        hold->eased = !policy_acts_on_guesses(holds->policy) && idle_budget_note_plan(holds, hold);
}

/* It grows, so that it outlasts any job that does end: with the wait, or where that is not what times holds, with each
 * lapse. */
static int64_t patience_ms(const struct holds *holds, const struct hold *hold)
{
    const struct holder *holder = hold->holder;
    int64_t least_ms = holds->policy->hold_patience_ms;
    int64_t grown_ms = policy_times_holds(holds->policy)
                           ? doubled_ms(least_ms, holder->lapse ? holder->lapse->count : 0, NEVER)
                           : hold->drained_ms - holder->waiter->since_ms;
    return MAX(least_ms, MIN(grown_ms, PATIENCE_MAX_MS));
}

/* Every other time it first tries other nodes at once. Otherwise it leaves the room to others for a while. */
static void lapse(struct holds *holds, struct holder *holder)
{
    const struct hold *hold = holder->hold;
    const struct waiter *waiter = holder->waiter;
    uint32_t count = holder->lapse ? holder->lapse->count : 0;
    int64_t pause_ms = patience_ms(holds, hold);
    patience_forget(holder);
    struct lapse *lapse = holder->lapse = g_new0(struct lapse, 1);
    lapse->count = count + 1;
    BITSET_FOR_EACH (node, &hold->nodes)
        LIST_FOR_EACH (struct pod, pod, &cluster_node(holds->cluster, node)->pods, node_link)
            if (!pod_never_ends(pod) && !pod->ending)
                bitset_put(&lapse->stuck, node, true);
    uint32_t stuck = bitset_count(&lapse->stuck);
    bool can_move = count % 2 == 0 && stuck && bitset_count(&hold->reach) >= bitset_count(&hold->nodes) + stuck;
    lapse->until_ms = can_move ? 0 : saturating_add(holds->cluster->now_ms, pause_ms);
    if (hold->eased)
        lapse->until_ms = MIN(lapse->until_ms, starves_at_ms(holds, waiter->request, waiter->since_ms));
    hold_end(holds, holder);
}

/* When its plan will be out of date by time alone, or NEVER. */
static int64_t expiry_ms(const struct holds *holds, const struct hold *hold)
{
    if (hold->eased && policy_times_holds(holds->policy))
        return idle_budget_affordable_ms(holds, hold);
    if (hold->guessed_start_ms != NEVER)
        return MIN(MAX(hold->guessed_start_ms, hold->planned_ms + SECOND_MS), hold->holder->promise_ms);
    /* The pods in its way are overdue, and may end at any moment. */
    return hold->start_ms <= hold->planned_ms ? hold->planned_ms + MINUTE_MS : hold->start_ms;
}

bool patience_check(struct holds *holds, struct holder *holder, struct deadline *deadline)
{
    struct hold *hold = holder->hold;
    if (hold && hold->kind != HOLD_WAITER) {
        if (deadline_has_come(deadline, hold->deadline_ms))
            hold_end(holds, holder);
    } else if (hold && expiry_ms(holds, hold) != NEVER) {
        hold->drained_ms = deadline->now_ms;
        if (deadline_has_come(deadline, expiry_ms(holds, hold)))
            hold_void(hold);
    } else if (hold && hold->in_force &&
               deadline_has_come(deadline, saturating_add(hold->drained_ms, patience_ms(holds, hold)))) {
        lapse(holds, holder);
    }
    return holds->policy->max_holds && (!holder->lapse || deadline_has_come(deadline, holder->lapse->until_ms));
}

const struct bitset *patience_stuck_nodes(const struct holder *holder)
{
    return holder->lapse ? &holder->lapse->stuck : NULL;
}

void patience_forget(struct holder *holder)
{
    if (holder->lapse)
        bitset_free(&holder->lapse->stuck);
    g_clear_pointer(&holder->lapse, g_free);
    holder->promise_ms = 0;
}

void patience_save(const struct holder *holder, struct gang_memory *memory)
{
    memory->holding = holder->lapse
                          ? (struct backoff){holder->lapse->until_ms, MIN(holder->lapse->count, DOUBLINGS_MAX)}
                          : (struct backoff){0};
    memory->promise_ms = holder->promise_ms;
}

void patience_restore(struct holder *holder, const struct gang_memory *memory)
{
    if (memory->holding.setbacks && !holder->lapse)
        holder->lapse =
            g_memdup2(&(struct lapse){memory->holding.setbacks, memory->holding.until_ms}, sizeof(struct lapse));
    if (memory->promise_ms)
        holder->promise_ms = memory->promise_ms;
}
