#include "sched/demand.h"

#include "base/hash.h"
#include "model/catalog.h"
#include "sched/agenda.h"
#include "sched/share/budgets.h"
#include "sched/share/holds.h"
#include "sched/share/ledger.h"
#include "sched/start.h"

GPtrArray *demand_candidates(const struct progress *progress)
{
    GPtrArray *pods = g_ptr_array_sized_new(progress->census.placeable);
    bool is_confined = start_is_confined(progress);
    LIST_FOR_EACH (struct pod, pod, &progress->gang->members, gang_link)
        if (pod_is_placeable(pod) && (progress->census.needed || pod->vetting == VETTING_DONE) &&
            (!is_confined || pod->in_mark))
            g_ptr_array_add(pods, pod);
    return pods;
}

static bool add_to_role(struct demand *demand, const struct shape *shape)
{
    struct demand_role *role = demand->roles;
    while (role < demand->roles + demand->role_count && role->shape->room_digest != shape->room_digest)
        role++;
    if (role == demand->roles + ROLES_MAX)
        return false;
    if (role == demand->roles + demand->role_count)
        demand->roles[demand->role_count++].shape = shape;
    role->count++;
    return true;
}

/* Returns a digest of the candidates, in which their order plays no part. */
static uint64_t describe_pods(struct placer *placer, struct demand *demand, const GPtrArray *candidates)
{
    uint64_t digest = 0;
    bool has_few_roles = true;
    ARRAY_FOR_EACH (struct pod, pod, candidates) {
        const struct pod_spec *spec = pod->spec;
        uint64_t own = hash_fold(spec->shape->digest, (uint64_t)spec->task << 32 | (uint32_t)spec->rank);
        if (demand->particular)
            own = hash_fold(own, placer_digest_pod(placer, spec));
        digest += own;
        has_few_roles &= add_to_role(demand, spec->shape);
        demand->runtime_ms = MAX(demand->runtime_ms, pod_runtime_ms(pod));
        demand->may_preempt &= !spec->never_preempts;
    }
    if (!has_few_roles)
        demand->role_count = 0;
    for (uint32_t i = 0; i < demand->role_count; i++)
        shape_retain(demand->roles[i].shape);
    return digest;
}

/* The least that `needed` of the candidates ask: exact if all are needed or all are alike. */
static void sum_least_requests(const struct cluster *cluster, const GPtrArray *candidates, uint32_t needed,
                               struct totals *sum)
{
    totals_clear(sum, cluster);
    if (needed == candidates->len) {
        ARRAY_FOR_EACH (struct pod, pod, candidates)
            totals_add(sum, cluster, pod->spec->shape->requests, 1);
        return;
    }
    for (int column = 0; column < cluster->column_count; column++) {
        int64_t least = INT64_MAX;
        ARRAY_FOR_EACH (struct pod, pod, candidates)
            least = MIN(least, amounts_get(pod->spec->shape->requests, cluster->columns[column].name));
        sum->of[column] = (wide_int)least * needed;
    }
}

static void describe_want(const struct core *core, const struct progress *progress, const GPtrArray *candidates,
                          struct demand *demand)
{
    const struct cluster *cluster = core->cluster;
    const struct gang *gang = progress->gang;
    struct totals want, unused;
    sum_least_requests(cluster, candidates, demand->needed, &want);
    demand->sets_aside = gang->spec && gang->spec->min_resources.count && !progress->census.standing;
    if (demand->sets_aside) {
        ledger_unused_minimum(cluster, gang, &unused);
        for (int column = 0; column < cluster->column_count; column++)
            want.of[column] = MAX(want.of[column], unused.of[column]);
        SLICE_FOR_EACH (amount, gang->spec->min_resources)
            if (!demand->unoffered && cluster_column(cluster, amount->name) == NO_COLUMN)
                demand->unoffered = symbol_retain(amount->name);
    }
    demand->want = amounts_from_totals(cluster, &want);
    demand->set_aside = amounts_copy(progress->set_aside);
    demand->covered = progress->census.standing && demand->set_aside.count;
    SLICE_FOR_EACH (amount, demand->want)
        if (amounts_find(gang->spec ? gang->spec->min_resources : (amounts){0}, amount->name))
            demand->covered &= amount->value <= amounts_get(demand->set_aside, amount->name);
}

/* Taken from the objects, so that it survives a restart. A group is as old as its oldest waiting pod, so that one
 * which is used again does not jump the queue; but one whose pods waited for its admission keeps its own age. */
static int64_t waiting_since_ms(const struct core *core, const struct progress *progress, const GPtrArray *candidates)
{
    const struct group_spec *group = progress->gang->spec;
    int64_t since_ms = NEVER;
    if (group && group->min_resources.count && !progress->has_run && !progress->census.failed)
        since_ms = group->meta.created_ms;
    ARRAY_FOR_EACH (struct pod, pod, candidates)
        since_ms = MIN(since_ms, pod->spec->meta.created_ms);
    if (since_ms > 0 && since_ms <= core_now(core))
        return since_ms;
    return progress->cohort ? progress->waiting_since_ms : core_now(core);
}

static void describe_age(struct core *core, struct progress *progress, int64_t since_ms, struct demand *demand)
{
    const struct policy *policy = &core->policy;
    demand->seasoned = agenda_has_come(core, progress, saturating_add(since_ms, policy->shortest_first_ms));
    demand->ripe = agenda_has_come(core, progress, saturating_add(since_ms, policy->reserve_after_ms));
    demand->urgent = start_is_urgent(core, progress);
    /* A hold that is not ripe only gives a forecast, which nobody reads in a silent core. */
    demand->may_hold = (demand->ripe || !core->silent) && holds_may_ask(core, progress);
}

static bool is_preemptible(struct core *core, const struct gang *gang, const GPtrArray *candidates)
{
    if (!core->policy.preemption || core->policy.min_runtime_ms || (gang->spec && gang->spec->never_victim))
        return false;
    ARRAY_FOR_EACH (struct pod, pod, candidates)
        if (pod->spec->never_victim || budgets_cover(core, pod))
            return false;
    return candidates->len > 0;
}

static bool class_never_preempts(const struct core *core, symbol name)
{
    const struct priority_class_spec *class =
        cluster_find(core->cluster, OBJECT_PRIORITY_CLASS, SYMBOL_NONE, symbol_text(name));
    return class && class->never_preempts;
}

static bool may_preempt(const struct core *core, struct progress *progress)
{
    const struct group_spec *group = progress->gang->spec;
    if (!core->policy.preemption || !agenda_has_come(core, progress, progress->vain.until_ms))
        return false;
    return !group ||
           !(group->never_preempts || (group->priority_class && class_never_preempts(core, group->priority_class)));
}

static uint64_t fold_amounts(uint64_t digest, amounts list)
{
    SLICE_FOR_EACH (amount, list)
        digest = hash_fold(digest + amount->name, amount->value);
    return hash_fold(digest, list.count);
}

/* The whole group counts where the placer may read any of it. */
static uint64_t fold_group(uint64_t digest, const struct progress *progress, const struct demand *demand)
{
    const struct gang *gang = progress->gang;
    struct wishes wishes = gang_wishes(gang);
    digest = hash_fold(digest, (uint64_t)wishes.required_topology << 32 | wishes.preferred_topology);
    if (!gang->spec)
        return digest;
    SLICE_FOR_EACH (minimum, gang->spec->min_tasks)
        digest = hash_fold(digest, (uint64_t)minimum->task << 32 | minimum->count);
    const struct tier_limit *tiers = &gang->spec->tiers;
    if (tiers->present)
        digest =
            hash_fold(digest + tiers->hard, (uint64_t)tiers->highest_tier_name << 32 | (uint32_t)tiers->highest_tier);
    return demand->particular ? hash_fold(digest, gang->spec->generation) : digest;
}

static uint64_t sign(const struct progress *progress, const struct demand *demand, uint64_t pods_digest)
{
    bool alone = demand->alone;
    const bool flags[] = {progress->hold,   demand->urgent,      demand->growing,     demand->sets_aside,
                          demand->covered,  demand->particular,  demand->seasoned,    demand->ripe,
                          demand->may_hold, demand->may_preempt, demand->preemptible, demand->was_reclaimed};
    const uint64_t fields[] = {
        pods_digest,
        demand->queue->name,
        demand->priority,
        demand->runtime_ms,
        demand->needed,
        demand->unoffered,
        hash_bytes(flags, sizeof flags),
        alone ? progress->serial : 0,
        alone ? progress->census.standing : 0,
    };
    uint64_t digest = fold_group(hash_bytes(fields, sizeof fields), progress, demand);
    return fold_amounts(fold_amounts(digest, demand->want), demand->set_aside);
}

void demand_describe(struct core *core, struct progress *progress, const GPtrArray *candidates, struct demand *demand)
{
    const struct gang *gang = progress->gang;
    bool has_pods = candidates->len > 0, growing = has_pods && !progress->census.needed;
    int64_t groups_runtime_ms =
        gang->spec && gang->spec->wishes.max_runtime_ms ? gang->spec->wishes.max_runtime_ms : NEVER;
    *demand = (struct demand){
        .queue = gang->queue,
        .priority = progress->priority,
        .runtime_ms = has_pods ? 0 : groups_runtime_ms,
        .candidates = candidates->len,
        .needed = has_pods ? MAX(1, progress->census.needed) : 0,
        .since_ms = waiting_since_ms(core, progress, candidates),
        .growing = growing,
        .particular = has_pods &&
                      placer_has_pod_constraints(core->placer, gang, (struct pod **)candidates->pdata, candidates->len),
        .was_reclaimed = progress->reclaimed_ms,
        .may_preempt = !growing && may_preempt(core, progress),
        .preemptible = is_preemptible(core, gang, candidates),
    };
    uint64_t pods_digest = describe_pods(core->placer, demand, candidates);
    describe_want(core, progress, candidates, demand);
    describe_age(core, progress, demand->since_ms, demand);
    if (!has_pods && progress->has_run) /* An emptied group may be admitted again, but it pushes nobody aside. */
        demand->may_hold = demand->may_preempt = false;
    bool has_tasks = gang->spec && gang->spec->min_tasks.count;
    demand->alone = demand->particular || demand->urgent || progress->hold || (has_tasks && progress->census.standing);
    demand->signature = sign(progress, demand, pods_digest);
}

void demand_clear(struct demand *demand)
{
    for (uint32_t i = 0; i < demand->role_count; i++)
        shape_release(demand->roles[i].shape);
    symbol_release(demand->unoffered);
    g_free(demand->want.items);
    g_free(demand->set_aside.items);
    *demand = (struct demand){0};
}

static int compare_candidates(gconstpointer a, gconstpointer b)
{
    const struct pod_spec *first = (*(struct pod *const *)a)->spec, *second = (*(struct pod *const *)b)->spec;
    if (first->rank != second->rank)
        return COMPARE(second->rank, first->rank);
    if (first->meta.created_ms != second->meta.created_ms)
        return COMPARE(first->meta.created_ms, second->meta.created_ms);
    return strcmp(first->meta.name, second->meta.name);
}

void petition_draft(struct petition *petition, const struct progress *progress)
{
    const struct gang *gang = progress->gang;
    GPtrArray *pods = demand_candidates(progress);
    g_ptr_array_sort(pods, compare_candidates);
    uint32_t needed = MAX(1, progress->census.needed);
    *petition = (struct petition){
        .request = {.gang = gang,
                    .pods = (struct pod **)pods->pdata,
                    .pod_count = pods->len,
                    .needed = needed,
                    .wanted = needed},
        .pods = pods,
    };
    if (gang->spec && gang->spec->min_tasks.count) {
        petition->request.min_tasks.items = g_new(struct task_minimum, gang->spec->min_tasks.count);
        census_needed(gang, pod_is_standing, &petition->request.min_tasks);
    }
}

void petition_clear(struct petition *petition)
{
    g_clear_pointer(&petition->pods, g_ptr_array_unref);
    g_clear_pointer(&petition->request.min_tasks.items, g_free);
}
