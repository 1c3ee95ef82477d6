#include "sched/preempt/spares.h"

#include "base/tally.h"

#include <stdlib.h>
#include <string.h>

static int compare_pods(const void *a, const void *b)
{
    const struct pod *first = *(struct pod *const *)a, *second = *(struct pod *const *)b;
    if (first->spec->rank != second->spec->rank)
        return COMPARE(first->spec->rank, second->spec->rank);
    if (first->placed_ms != second->placed_ms)
        return COMPARE(second->placed_ms, first->placed_ms);
    return strcmp(second->spec->meta.name, first->spec->meta.name);
}

/* Puts each subgroup where its cheapest pod is, and makes every one of them and every other pod a spare. */
static void gather_subgroups(struct arena *arena, struct victim *victim)
{
    const struct group_spec *group = victim->entry->gang->spec;
    uint32_t count = victim->pods.count;
    g_autofree uint32_t *spare_of = g_new(uint32_t, count);
    struct tally numbers = {0};
    for (uint32_t i = 0; i < count; i++) {
        uint64_t digest = 0;
        const struct subgroup_policy *policy = group_find_subgroup(group, victim->pods.items[i]->spec->labels, &digest);
        int32_t alone = 0, *number = policy ? tally_at(&numbers, arena, digest) : &alone;
        if (!*number) {
            *SLICE_APPEND(arena, victim->spares) = (struct spare){.policy = policy};
            *number = (int32_t)victim->spares.count;
        }
        spare_of[i] = *number - 1;
        victim->spares.items[spare_of[i]].count++;
    }
    if (!group->subgroups.count) {
        for (uint32_t i = 0; i < count; i++)
            victim->spares.items[i].first = i;
        return;
    }
    uint32_t end = 0;
    victim->subgroups = ARENA_NEW(arena, uint32_t, group->subgroups.count);
    SLICE_FOR_EACH (spare, victim->spares) {
        spare->first = end += spare->count;
        if (spare->policy)
            victim->subgroups[spare->policy - group->subgroups.items] += spare->count >= spare->policy->size;
    }
    struct pod **sorted = ARENA_NEW(arena, struct pod *, count);
    for (uint32_t i = count; i-- > 0;)
        sorted[--victim->spares.items[spare_of[i]].first] = victim->pods.items[i];
    victim->pods.items = sorted;
}

void spares_find(struct arena *arena, struct victim *victim)
{
    const struct gang *gang = victim->entry->gang;
    qsort(victim->pods.items, victim->pods.count, sizeof *victim->pods.items, compare_pods);
    if (victim->pods.count <= gang_quorum(gang) || gang->spec->evicted_whole)
        return;
    gather_subgroups(arena, victim);
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (pod->spec->controller)
            g_hash_table_add(owners, (gpointer)symbol_text(pod->spec->controller));
    uint32_t kept = 0;
    SLICE_FOR_EACH (spare, victim->spares) {
        bool may_go = true;
        for (uint32_t i = spare->first; i < spare->first + spare->count; i++) {
            const struct pod_spec *pod = victim->pods.items[i]->spec;
            may_go &= !pod->never_victim && !g_hash_table_contains(owners, pod->meta.uid);
        }
        victim->spares.items[kept] = *spare;
        kept += may_go;
    }
    victim->spares.count = kept;
}

static bool stays(const struct pod *pod)
{
    return pod_is_allocated(pod) && !pod->removed;
}

static bool leaves_subgroups(const struct victim *victim)
{
    const struct group_spec *group = victim->entry->gang->spec;
    SLICE_FOR_EACH (policy, group->subgroups) {
        uint32_t lost = 0;
        SLICE_FOR_EACH (spare, victim->spares)
            lost +=
                spare->policy == policy && spare->count >= policy->size && victim->pods.items[spare->first]->removed;
        if (lost && victim->subgroups[policy - group->subgroups.items] - lost < policy->min_subgroups)
            return false;
    }
    return true;
}

/* The room of a member within minResources would be set aside for its own gang again as soon as it was free. */
static bool leaves_min_resources(const struct cluster *cluster, const struct victim *victim)
{
    struct totals unused;
    members_unused_minimum(cluster, victim->entry->gang, &unused);
    SLICE_FOR_EACH (pod, victim->pods) {
        SLICE_FOR_EACH (amount, (*pod)->spec->shape->requests) {
            int column = cluster_column(cluster, amount->name);
            if ((*pod)->removed && column != NO_COLUMN && unused.of[column] > 0)
                return false;
        }
    }
    return true;
}

bool spares_leave_quorum(const struct cluster *cluster, const struct victim *victim, uint64_t *work)
{
    const struct gang *gang = victim->entry->gang;
    if (victim->pods.count - victim->removed < gang_quorum(gang))
        return false;
    if (!gang->spec->min_tasks.count && !gang->spec->min_resources.count && !victim->subgroups)
        return true;
    *work += victim->pods.count / 4;
    return leaves_subgroups(victim) && leaves_min_resources(cluster, victim) &&
           members_shortfall(gang, stays, NULL) == 0;
}
