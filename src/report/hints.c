#include "report/hints.h"

#include "model/members.h"
#include "report/format.h"

static bool is_on_failed_node(const struct pod *pod)
{
    return pod->node && pod->node->spec && node_has_failed(pod->node->spec);
}

const char *hint_of_failed_nodes(const struct gang *gang, struct arena *arena)
{
    const struct pod *first = gang_find_member(gang, is_on_failed_node);
    if (!first)
        return NULL;
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
    LIST_FOR_EACH (const struct pod, pod, &gang->members, gang_link)
        if (is_on_failed_node(pod))
            g_hash_table_add(nodes, pod->node);
    guint others = g_hash_table_size(nodes) - 1;
    return arena_printf(arena, "node %s %s failed under %u of its pods", symbol_text(first->node->name),
                        others ? arena_printf(arena, "and %s have", format_count(arena, others, "other")) : "has",
                        members_matching(gang, is_on_failed_node));
}

const char *hint_of_missing_pods(const struct cluster_snapshot *snapshot, const struct gang *gang, bool guesses,
                                 struct arena *arena)
{
    if (!gang->spec || members_matching(gang, pod_is_active) >= gang_quorum(gang))
        return NULL;
    symbol group = symbol_find(gang->key.name);
    ARRAY_FOR_EACH (const struct pod_spec, pod, group ? snapshot->strays : NULL)
        if (pod->stray_group == group && pod->meta.namespace == gang->key.namespace)
            return arena_printf(arena, "pod %s is in this group, but does not count: its schedulerName is \"%s\"",
                                pod->meta.name, symbol_text(pod->stray_scheduler));
    if (!guesses || gang->members.first || gang->spec->stored_phase == PHASE_COMPLETED)
        return NULL;
    return "no pod is in this group; if its pods have been made, check that their schedulerName and the group's name "
           "are spelled right";
}
