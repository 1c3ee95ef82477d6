#include "sched/holds/patience.h"

enum { WHOLE = 1000000, CREDIT_PER_WAIT = 24 };
#define SAVED_UP_MS (48 * HOUR_MS) /* The budget of so long a time can be spent at once. */
#define PATIENCE_MAX_MS (7 * 24 * HOUR_MS)

/* What a gang remembers of its holds that came to nothing. */
struct lapse {
    uint32_t count;
    int64_t until_ms; /* It may not have a hold before this. */
    struct bitset stuck;
};

void patience_charge(struct holds *holds, struct hold *hold)
{
    int64_t now_ms = holds->cluster->now_ms;
    uint32_t percent = holds->policy->hold_idle_percent;
    wide_int idled = (wide_int)hold->idle_share * (now_ms - hold->charged_ms);
    hold->idle_share = 0;
    if (idled && percent < 100)
        holds->idling_paid_ms =
            MAX(holds->idling_paid_ms, now_ms - SAVED_UP_MS) + saturate(idled * 100 / WHOLE / MAX(percent, 1));
}

/* A gang may overdraw the budget in proportion to its wait, so what there is goes to those that luck does not start. */
static int64_t affordable_ms(const struct holds *holds, const struct hold *hold)
{
    int64_t since_ms = hold->holder->waiter->since_ms;
    return since_ms + (holds->idling_paid_ms - since_ms) / (1 + CREDIT_PER_WAIT);
}

void patience_note_plan(struct holds *holds, struct hold *hold)
{
    const struct cluster *cluster = holds->cluster;
    bool is_blind = hold->in_force && hold->start_ms == NEVER && hold->scope != HOLD_ON_QUOTA;
    hold->eased = is_blind && (hold->eased || !hold->charged_ms) && affordable_ms(holds, hold) > cluster->now_ms;
    hold->charged_ms = cluster->now_ms;
    amounts idle = is_blind && !hold->eased ? hold_idle(holds, hold) : (amounts){0};
    SLICE_FOR_EACH (amount, idle) {
        wide_int all = cluster->columns[cluster_column(cluster, amount->name)].total_allocatable;
        hold->idle_share = MAX(hold->idle_share, saturate((wide_int)amount->value * WHOLE / MAX(all, 1)));
    }
}

static int64_t patience_ms(const struct holds *holds, const struct holder *holder)
{
    int64_t first_ms = holds->policy->hold_patience_ms;
    return doubled_ms(first_ms, holder->lapse ? holder->lapse->count : 0, MAX(first_ms, PATIENCE_MAX_MS));
}

/* Every other time it first tries other nodes at once. Otherwise it leaves the room to others for a while. */
static void lapse(struct holds *holds, struct holder *holder)
{
    const struct hold *hold = holder->hold;
    int64_t waited_ms = patience_ms(holds, holder);
    struct lapse *lapse = holder->lapse = holder->lapse ? holder->lapse : g_new0(struct lapse, 1);
    bitset_free(&lapse->stuck);
    BITSET_FOR_EACH (node, &hold->nodes)
        LIST_FOR_EACH (struct pod, pod, &cluster_node(holds->cluster, node)->pods, node_link)
            if (!pod->spec->resident && !pod->ending)
                bitset_put(&lapse->stuck, node, true);
    uint32_t stuck = bitset_count(&lapse->stuck);
    bool can_move =
        lapse->count++ % 2 == 0 && stuck && bitset_count(&hold->reach) >= bitset_count(&hold->nodes) + stuck;
    lapse->until_ms = can_move ? 0 : saturating_add(holds->cluster->now_ms, waited_ms);
    hold_end(holds, holder);
}

/* When its plan will be out of date by time alone, or NEVER. */
static int64_t expiry_ms(const struct holds *holds, const struct hold *hold)
{
    if (hold->eased)
        return affordable_ms(holds, hold);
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
               deadline_has_come(deadline, saturating_add(hold->drained_ms, patience_ms(holds, holder)))) {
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
}

struct backoff patience_save(const struct holder *holder)
{
    const struct lapse *lapse = holder->lapse;
    return lapse ? (struct backoff){lapse->until_ms, MIN(lapse->count, DOUBLINGS_MAX)} : (struct backoff){0};
}

void patience_restore(struct holder *holder, struct backoff lapses)
{
    if (lapses.setbacks && !holder->lapse)
        holder->lapse = g_memdup2(&(struct lapse){lapses.setbacks, lapses.until_ms}, sizeof(struct lapse));
}
