#include "sched/share/choice.h"

#include "sched/share/budgets.h"
#include "sched/share/ledger.h"
#include "sched/share/reclaim.h"

struct choice {
    struct whatif *whatif;
    struct core *core;
    GHashTable *budgets;
    GPtrArray *taken; /* struct victim, of which something is lifted. */
};

static bool stays(const struct pod *pod)
{
    return pod_is_standing(pod) && !pod->removed;
}

static bool keeps_quorum(const struct victim *victim)
{
    return census_shortfall(victim->progress->gang, stays, NULL) == 0;
}

/* The room of a member within minResources would be set aside for its own gang again as soon as it was free.
 * `unused` is as it would be without the pod. */
static bool is_within_minimum(const struct cluster *cluster, const struct pod *pod, const struct totals *unused)
{
    SLICE_FOR_EACH (request, pod->spec->shape->requests) {
        int column = cluster_column(cluster, request->name);
        if (column != NO_COLUMN && unused->of[column] > 0)
            return true;
    }
    return false;
}

static bool loses_only_surplus(const struct cluster *cluster, const struct victim *victim)
{
    struct totals unused;
    ledger_unused_minimum(cluster, victim->progress->gang, &unused);
    ARRAY_FOR_EACH (struct pod, pod, victim->pods)
        if (pod->removed && is_within_minimum(cluster, pod, &unused))
            return false;
    return keeps_quorum(victim);
}

/* False if a budget or a guarantee forbids it; the pod is then lifted all the same, for the caller to put back. */
static bool take(struct choice *choice, const struct victim *victim, struct pod *pod)
{
    bool allowed =
        victim->why != EVICTION_RECLAIM || !reclaim_breaks_guarantee(choice->core, choice->whatif->cohort, pod);
    whatif_lift(choice->whatif, pod, true);
    ledger_count_freed(choice->core, pod, +1);
    return budgets_spend(choice->core, choice->budgets, pod, +1) && allowed;
}

static void put_back(struct choice *choice, struct pod *pod)
{
    if (!pod->removed)
        return;
    budgets_spend(choice->core, choice->budgets, pod, -1);
    ledger_count_freed(choice->core, pod, -1);
    whatif_lift(choice->whatif, pod, false);
}

/* What is set aside for a gang ends with it. */
static void set_whole(const struct core *core, struct victim *victim, bool whole)
{
    if (victim->is_whole != whole)
        ledger_count_aside(core, victim->progress, whole ? -1 : +1);
    victim->is_whole = whole;
}

static bool is_owed(const struct choice *choice, const struct victim *victim)
{
    return victim->why != EVICTION_RECLAIM ||
           reclaim_is_owed(choice->core, choice->whatif->cohort, victim->progress->queue);
}

static bool can_help(const struct choice *choice, const struct pod *pod)
{
    return whatif_is_helped_on(choice->whatif, pod->node->index);
}

static bool take_surplus(struct choice *choice, struct victim *victim)
{
    const struct gang *gang = victim->progress->gang;
    uint32_t spare = victim->pods->len - gang_quorum(gang), taken = 0;
    const struct cluster *cluster = choice->core->cluster;
    struct totals unused;
    ledger_unused_minimum(cluster, gang, &unused);
    ARRAY_FOR_EACH (struct pod, pod, victim->pods) {
        if (taken == spare || !is_owed(choice, victim))
            break;
        if (pod->spec->never_victim || !can_help(choice, pod))
            continue;
        totals_add(&unused, cluster, pod->spec->shape->requests, +1);
        if (!is_within_minimum(cluster, pod, &unused) && take(choice, victim, pod) &&
            (!gang->spec->min_tasks.count || keeps_quorum(victim))) {
            taken++;
            continue;
        }
        totals_add(&unused, cluster, pod->spec->shape->requests, -1);
        put_back(choice, pod);
    }
    return taken;
}

static bool take_whole(struct choice *choice, struct victim *victim)
{
    bool helps = false;
    ARRAY_FOR_EACH (struct pod, pod, victim->pods)
        helps |= !pod->removed && can_help(choice, pod);
    if (!helps || !is_owed(choice, victim))
        return false;
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    bool allowed = true;
    ARRAY_FOR_EACH (struct pod, pod, victim->pods) {
        if (pod->removed)
            continue;
        g_ptr_array_add(rest, pod);
        allowed &= take(choice, victim, pod);
    }
    ARRAY_FOR_EACH (struct pod, pod, rest)
        if (!allowed)
            put_back(choice, pod);
    set_whole(choice->core, victim, allowed);
    return allowed;
}

static bool take_until_fit(struct choice *choice, const struct victim_list *list)
{
    uint32_t next_try = 0, step_number = 0;
    GARRAY_FOR_EACH (struct victim_step, step, list->steps) {
        if (whatif_fits_by_now(choice->whatif, &next_try))
            return true;
        if (!(step->whole ? take_whole(choice, step->victim) : take_surplus(choice, step->victim)))
            continue;
        if (!step->victim->last_step)
            g_ptr_array_add(choice->taken, step->victim);
        step->victim->last_step = ++step_number;
    }
    return whatif_fits(choice->whatif);
}

static bool still_fits(struct choice *choice)
{
    return choice->whatif->work < 2 * (uint64_t)choice->core->policy.search_steps && whatif_fits(choice->whatif);
}

static GPtrArray *list_lifted(const struct victim *victim)
{
    GPtrArray *pods = g_ptr_array_new();
    ARRAY_FOR_EACH (struct pod, pod, victim->pods)
        if (pod->removed)
            g_ptr_array_add(pods, pod);
    return pods;
}

static void put_back_all(struct choice *choice, struct victim *victim)
{
    set_whole(choice->core, victim, false);
    ARRAY_FOR_EACH (struct pod, pod, victim->pods)
        put_back(choice, pod);
}

static void take_again(struct choice *choice, struct victim *victim, const GPtrArray *pods)
{
    ARRAY_FOR_EACH (struct pod, pod, pods)
        if (!pod->removed)
            take(choice, victim, pod);
    set_whole(choice->core, victim, pods->len == victim->pods->len);
}

static bool is_on_any(const struct victim *victim, const struct bitset *nodes)
{
    ARRAY_FOR_EACH (struct pod, pod, victim->pods)
        if (pod->removed && bitset_has(nodes, pod->node->index))
            return true;
    return false;
}

/* Most of what was lifted is on nodes that the preemptor has not taken, and one question settles all of that. */
static void spare_bystanders(struct choice *choice)
{
    struct bitset nodes = {0};
    GARRAY_FOR_EACH (struct assignment, assignment, choice->whatif->assignments)
        bitset_put(&nodes, assignment->node->index, true);
    g_autoptr(GPtrArray) bystanders = g_ptr_array_new();
    g_autoptr(GPtrArray) their_pods = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    ARRAY_FOR_EACH (struct victim, victim, choice->taken) {
        if (is_on_any(victim, &nodes))
            continue;
        g_ptr_array_add(bystanders, victim);
        g_ptr_array_add(their_pods, list_lifted(victim));
        put_back_all(choice, victim);
    }
    bitset_free(&nodes);
    if (bystanders->len && !whatif_fits(choice->whatif))
        for (guint i = 0; i < bystanders->len; i++)
            take_again(choice, bystanders->pdata[i], their_pods->pdata[i]);
}

static void spare(struct choice *choice, struct victim *victim)
{
    g_autoptr(GPtrArray) pods = list_lifted(victim);
    if (!pods->len)
        return;
    put_back_all(choice, victim);
    if (still_fits(choice))
        return;
    take_again(choice, victim, pods);
    if (!victim->may_shrink || pods->len == 1)
        return;
    /* The preemptor's nodes may change meanwhile, but they stay good if more is taken again. */
    set_whole(choice->core, victim, false);
    for (guint i = pods->len; i-- > 0;) {
        put_back(choice, pods->pdata[i]);
        if (!still_fits(choice))
            take(choice, victim, pods->pdata[i]);
    }
    if (!loses_only_surplus(choice->core->cluster, victim))
        take_again(choice, victim, pods);
}

static int compare_dearest_first(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(struct victim *const *)b)->last_step, (*(struct victim *const *)a)->last_step);
}

/* Room that is being freed anyway is used before anyone is evicted. A budget may not yet show what we evicted. */
static void lift_leaving(struct choice *choice)
{
    for (GSequenceIter *at = g_sequence_get_begin_iter(choice->core->cluster->endings); !g_sequence_iter_is_end(at);
         at = g_sequence_iter_next(at)) {
        struct pod *pod = g_sequence_get(at);
        if (pod->evicted_ms)
            budgets_spend(choice->core, choice->budgets, pod, +1);
        if (pod_is_leaving(pod) && hold_expected_end_ms(choice->core, pod) != NEVER)
            whatif_lift(choice->whatif, pod, true);
    }
}

bool choice_make(struct whatif *whatif, const struct victim_list *list)
{
    g_autoptr(GHashTable) budgets = budgets_open_account();
    g_autoptr(GPtrArray) taken = g_ptr_array_new();
    struct choice choice = {whatif, whatif->core, budgets, taken};
    lift_leaving(&choice);
    if (!take_until_fit(&choice, list))
        return false;
    spare_bystanders(&choice);
    g_ptr_array_sort(taken, compare_dearest_first);
    ARRAY_FOR_EACH (struct victim, victim, taken)
        spare(&choice, victim);
    return true;
}

void choice_undo(struct whatif *whatif, const struct victim_list *list)
{
    ARRAY_FOR_EACH (struct victim, victim, list->victims) {
        set_whole(whatif->core, victim, false);
        ARRAY_FOR_EACH (struct pod, pod, victim->pods)
            if (pod->removed)
                ledger_count_freed(whatif->core, pod, -1);
    }
}
