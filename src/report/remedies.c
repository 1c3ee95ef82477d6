#include "report/remedies.h"

#include "base/hash.h"
#include "model/room.h"
#include "report/format.h"
#include "sched/place/funnel.h"
#include "sched/rules/taints.h"

enum { TAINT_SETS_TRIED_MAX = 3, SELECTOR_KEYS_TRIED_MAX = 4, TIERS_TRIED_MAX = 8 };

/* A lower minMember */

static void lower_quorum(struct trial *trial, uint32_t by, const void *scales_resources)
{
    const struct gang *gang = trial->gang;
    uint32_t quorum = gang_quorum(gang);
    struct group_spec *group = TRIAL_EDIT(trial, gang->spec);
    group->min_member = quorum - by;
    if (!*(const bool *)scales_resources)
        return;
    SLICE_RESERVE(group->meta.arena, group->min_resources, gang->spec->min_resources.count);
    SLICE_FOR_EACH (amount, gang->spec->min_resources)
        *SLICE_PUSH(group->min_resources) =
            (struct amount){amount->name, saturate((wide_int)amount->value * (quorum - by) / quorum)};
}

static uint32_t guess_shortfall(const struct trial *trial, struct arena *arena)
{
    const struct group_status *status = core_view_gang(trial->snapshot->core, trial->gang).status;
    struct funnel funnel = cluster_snapshot_funnel(trial->snapshot, trial->gang, arena);
    uint64_t members = funnel.roles.count ? status->bound : status->members;
    SLICE_FOR_EACH (role, funnel.roles)
        members += MIN(role->pods, role->slots_left);
    return status->quorum - MIN(members, status->quorum);
}

static const char *by_quorum(struct trial *trial, struct arena *arena)
{
    const struct gang *gang = trial->gang;
    if (!gang->spec || gang->spec->parts.count || !gang_find_member(gang, pod_is_waiting))
        return NULL;
    /* At the number already bound, nothing more would start. */
    uint32_t quorum = gang_quorum(gang), least = core_view_gang(trial->snapshot->core, gang).status->bound + 1;
    bool scales = false;
    struct knob knob = {lower_quorum, &scales, guess_shortfall(trial, arena), quorum - MIN(least, quorum)};
    uint32_t by = trial_least(trial, knob);
    if (!by && gang->spec->min_resources.count) {
        scales = true;
        by = trial_least(trial, knob);
    }
    return !by ? NULL
               : arena_printf(arena, "lower minMember from %u to %u%s", quorum, quorum - by,
                              scales ? ", and minResources in proportion" : "");
}

/* A toleration */

/* Kubernetes sets these on nodes that are failing or cordoned, which nobody should be told to use. */
static bool marks_trouble(const struct taint *taint)
{
    return g_str_has_prefix(symbol_text(taint->key), "node.kubernetes.io/");
}

/* As in team=vision or dedicated=vision, where another team's queue or namespace has that name. */
static bool names_another_team(const struct trial *trial, const struct taint *taint)
{
    const struct cluster *cluster = trial->snapshot->cluster;
    const char *value = symbol_text(taint->value);
    if (taint->value == trial->gang->key.namespace)
        return false;
    const struct queue_spec *named = cluster_find(cluster, OBJECT_QUEUE, SYMBOL_NONE, value);
    for (const struct queue *own = trial->gang->queue; named && own; own = own->parent)
        if (own->spec == named)
            return false;
    return named || cluster_find(cluster, OBJECT_NAMESPACE, SYMBOL_NONE, value);
}

static bool bars(const struct shape *shape, const struct taint *taint)
{
    return taints_find_barring(shape, &(struct node_spec){.taints = {(struct taint *)taint, 1}});
}

static void tolerate(struct shape *draft, const void *context)
{
    const struct node_spec *node = context;
    struct shape old = *draft;
    SLICE_RESERVE(draft->arena, draft->tolerations, old.tolerations.count + node->taints.count);
    SLICE_FOR_EACH (toleration, old.tolerations)
        *SLICE_PUSH(draft->tolerations) = *toleration;
    SLICE_FOR_EACH (taint, node->taints)
        if (bars(&old, taint))
            *SLICE_PUSH(draft->tolerations) =
                (struct toleration){arena_hold(draft->arena, taint->key), arena_hold(draft->arena, taint->value),
                                    TOLERATE_EQUAL, taint->effect};
}

/* Nodes that the same taints keep from the gang. */
struct taint_set {
    const char *text;
    const struct node_spec *example;
    uint64_t slots;
};

/* NULL if no taint bars the shape, or one that is not to be tolerated. */
static char *describe_barring(const struct trial *trial, const struct shape *shape, const struct node_spec *node)
{
    g_autoptr(GString) text = g_string_new(NULL);
    SLICE_FOR_EACH (taint, node->taints) {
        if (!bars(shape, taint))
            continue;
        if (marks_trouble(taint) || names_another_team(trial, taint))
            return NULL;
        g_autofree char *one = taint_describe(taint);
        g_string_append_printf(text, "%s%s", text->len ? " and " : "", one);
    }
    return text->len ? g_strdup(text->str) : NULL;
}

static int compare_taint_sets(gconstpointer a, gconstpointer b)
{
    const struct taint_set *first = *(struct taint_set *const *)a, *second = *(struct taint_set *const *)b;
    if (first->slots != second->slots)
        return COMPARE(second->slots, first->slots);
    return g_strcmp0(first->text, second->text);
}

static GPtrArray *list_taint_sets(const struct trial *trial, struct arena *arena)
{
    const struct cluster *cluster = trial->snapshot->cluster;
    GPtrArray *sets = g_ptr_array_new();
    g_autoptr(GHashTable) by_text = g_hash_table_new(hash_string, g_str_equal);
    g_autoptr(GHashTable) shapes = g_hash_table_new(NULL, NULL);
    LIST_FOR_EACH (struct pod, pod, &trial->gang->members, gang_link) {
        const struct shape *shape = pod->spec->shape;
        if (!pod_is_waiting(pod) || !g_hash_table_add(shapes, (gpointer)shape))
            continue;
        BITSET_FOR_EACH (index, &cluster->live_nodes) {
            const struct node_spec *node = cluster_node(cluster, index)->spec;
            uint32_t slots = node->taints.count ? room_fit_count(cluster, index, shape, false) : 0;
            g_autofree char *text = slots ? describe_barring(trial, shape, node) : NULL;
            struct taint_set *set = text ? g_hash_table_lookup(by_text, text) : NULL;
            if (text && !set) {
                set = ARENA_NEW(arena, struct taint_set, 1);
                *set = (struct taint_set){arena_string(arena, text), node};
                g_hash_table_insert(by_text, (gpointer)set->text, set);
                g_ptr_array_add(sets, set);
            }
            if (set)
                set->slots += slots;
        }
    }
    g_ptr_array_sort(sets, compare_taint_sets);
    return sets;
}

static const char *by_toleration(struct trial *trial, struct arena *arena)
{
    g_autoptr(GPtrArray) sets = list_taint_sets(trial, arena);
    for (guint i = 0; i < MIN(sets->len, TAINT_SETS_TRIED_MAX); i++) {
        const struct taint_set *set = sets->pdata[i];
        trial_edit_shapes(trial, tolerate, set->example);
        if (trial_helps(trial) && !remedy_find_pool_owner(trial))
            return arena_printf(arena, "tolerate %s, if those nodes are meant for you", set->text);
    }
    return NULL;
}

/* A looser nodeSelector */

static void drop_node_label(struct shape *draft, const void *key)
{
    requirements old = draft->node_labels;
    SLICE_RESERVE(draft->arena, draft->node_labels, old.count);
    SLICE_FOR_EACH (requirement, old)
        if (requirement->key != *(const symbol *)key)
            *SLICE_PUSH(draft->node_labels) = *requirement;
}

static const char *by_selector(struct trial *trial, struct arena *arena)
{
    symbol tried[SELECTOR_KEYS_TRIED_MAX];
    symbols keys = {tried, 0};
    LIST_FOR_EACH (struct pod, pod, &trial->gang->members, gang_link)
        SLICE_FOR_EACH (requirement, pod->spec->shape->node_labels) {
            if (keys.count == SELECTOR_KEYS_TRIED_MAX || symbols_contain(keys, requirement->key))
                continue;
            *SLICE_PUSH(keys) = requirement->key;
            trial_edit_shapes(trial, drop_node_label, &requirement->key);
            if (trial_helps(trial) && !remedy_find_pool_owner(trial))
                return arena_printf(arena, "drop %s from the nodeSelector", symbol_text(requirement->key));
        }
    return NULL;
}

/* A wider topology */

static void require_topology(struct trial *trial, symbol level)
{
    if (trial->gang->spec)
        ((struct group_spec *)TRIAL_EDIT(trial, trial->gang->spec))->options.required_topology = level;
    LIST_FOR_EACH (struct pod, pod, &trial->gang->members, gang_link)
        if (pod->spec->options.required_topology)
            ((struct pod_spec *)TRIAL_EDIT(trial, pod->spec))->options.required_topology = level;
}

static const char *by_topology(struct trial *trial, struct arena *arena)
{
    symbol required = gang_options(trial->gang).required_topology;
    if (!required)
        return NULL;
    symbols levels = core_policy(trial->snapshot->core)->topology_levels;
    symbol usual[] = {required, arena_symbol(arena, "topology.kubernetes.io/zone")};
    if (!symbols_contain(levels, required))
        levels = (symbols){usual, G_N_ELEMENTS(usual)};

    bool is_wider = false;
    SLICE_FOR_EACH (level, levels) {
        if (is_wider && *level != required)
            require_topology(trial, *level);
        if (trial_helps(trial))
            return arena_printf(arena, "widen required-topology from %s to %s", symbol_text(required),
                                symbol_text(*level));
        is_wider |= *level == required;
    }
    require_topology(trial, SYMBOL_NONE);
    return trial_helps(trial) ? arena_printf(arena, "make %s the preferred-topology instead of the required one",
                                             symbol_text(required))
                              : NULL;
}

static void raise_tier(struct trial *trial, uint32_t by, const void *context G_GNUC_UNUSED)
{
    ((struct group_spec *)TRIAL_EDIT(trial, trial->gang->spec))->tiers.highest_tier += (int32_t)by;
}

static const char *by_tier(struct trial *trial, struct arena *arena)
{
    const struct group_spec *group = trial->gang->spec;
    if (!group || !group->tiers.present || !group->tiers.hard)
        return NULL;
    int32_t tier = group->tiers.highest_tier;
    bool can_rise = tier >= 0 && tier <= INT32_MAX - TIERS_TRIED_MAX;
    uint32_t by = can_rise ? trial_least(trial, (struct knob){raise_tier, NULL, 1, TIERS_TRIED_MAX}) : 0;
    if (by)
        return arena_printf(arena, "raise networkTopology.highestTierAllowed from %d to %u", tier, tier + by);
    ((struct group_spec *)TRIAL_EDIT(trial, group))->tiers.hard = false;
    return trial_helps(trial) ? "set networkTopology.mode to soft" : NULL;
}

/* A declared run time, which lets a gang use held room */

static void declare_runtime(struct trial *trial, int64_t runtime_ms)
{
    LIST_FOR_EACH (struct pod, pod, &trial->gang->members, gang_link)
        if (pod_is_waiting(pod))
            ((struct pod_spec *)TRIAL_EDIT(trial, pod->spec))->options.max_runtime_ms = runtime_ms;
}

static const char *by_runtime(struct trial *trial, struct arena *arena)
{
    char limit[TIME_TEXT_BYTES];
    int64_t limit_ms = trial->gang->queue->rules.max_runtime_ms;
    if (trial_cause(trial) == CAUSE_QUEUE_RULE && limit_ms) {
        declare_runtime(trial, limit_ms);
        return trial_helps(trial) ? arena_printf(arena, "declare a muster.scheduler/max-runtime of %s or less",
                                                 duration_format(limit_ms, limit))
                                  : NULL;
    }
    if (trial_cause(trial) != CAUSE_BEHIND_HOLD && trial_cause(trial) != CAUSE_RESERVED)
        return NULL;
    int64_t soonest_ms = NEVER;
    g_autoptr(GArray) holds = core_list_holds(trial->snapshot->core);
    GARRAY_FOR_EACH (const struct hold_view, hold, holds)
        soonest_ms = MIN(soonest_ms, hold->expected_start_ms);
    g_autoptr(GPtrArray) reservations = cluster_list(trial->snapshot->cluster, OBJECT_RESERVATION);
    ARRAY_FOR_EACH (const struct reservation_spec, spec, reservations)
        if (trial_cause(trial) == CAUSE_RESERVED &&
            reservation_phase_at(spec, trial->snapshot->now_ms) == RESERVATION_PENDING)
            soonest_ms = MIN(soonest_ms, spec->start_ms);
    /* A minute less, so that the advice still holds when it has been followed. */
    int64_t minutes = (soonest_ms - trial->snapshot->now_ms) / MINUTE_MS - 1;
    if (soonest_ms == NEVER || minutes < 1)
        return NULL;
    declare_runtime(trial, minutes * MINUTE_MS);
    return trial_helps(trial)
               ? arena_printf(arena, "declare a muster.scheduler/max-runtime of %" G_GINT64_FORMAT "m or less", minutes)
               : NULL;
}

/* Nodes that are cordoned */

static void uncordon(struct trial *trial, uint32_t count, const void *context)
{
    const GPtrArray *nodes = context;
    for (uint32_t i = 0; i < count; i++) {
        const struct node_spec *node = nodes->pdata[i];
        struct node_spec *copy = TRIAL_EDIT(trial, node);
        copy->cordoned = false;
        SLICE_RESERVE(copy->meta.arena, copy->taints, node->taints.count);
        SLICE_FOR_EACH (taint, node->taints)
            if (taint->key != symbol_find("node.kubernetes.io/unschedulable"))
                *SLICE_PUSH(copy->taints) = *taint;
    }
}

static const char *by_uncordoning(struct trial *trial, struct arena *arena)
{
    const struct cluster *cluster = trial->snapshot->cluster;
    const struct pod *pod = gang_find_member(trial->gang, pod_is_waiting);
    g_autoptr(GPtrArray) all = cluster_list(cluster, OBJECT_NODE);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    ARRAY_FOR_EACH (struct node_spec, spec, all) {
        const struct node *node = cluster_find_node(cluster, symbol_find(spec->meta.name));
        if (pod && spec->cordoned && room_fit_count(cluster, node->index, pod->spec->shape, false) > 0 &&
            requirements_match(pod->spec->shape->node_labels, spec->labels))
            g_ptr_array_add(nodes, spec);
    }
    uint32_t count = trial_least(trial, (struct knob){uncordon, nodes, 1, nodes->len});
    g_autoptr(GString) names = g_string_new(NULL);
    for (uint32_t i = 0; i < count; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", ((const struct object *)nodes->pdata[i])->name);
    return count ? arena_printf(arena, "uncordon %s", names->str) : NULL;
}

static const char *add_evictions(const struct trial *trial, const char *change, struct arena *arena)
{
    const GPtrArray *victims = trial->outcome.victims;
    if (!victims->len)
        return change;
    const char *first = gang_shown_name(arena, victims->pdata[0], true);
    return victims->len == 1 ? arena_printf(arena, "%s; it would then evict pods of %s", change, first)
                             : arena_printf(arena, "%s; it would then evict pods of %s and of %s", change, first,
                                            format_count(arena, victims->len - 1, "other gang"));
}

remedies remedies_find(const struct cluster_snapshot *snapshot, const struct gang *gang, struct arena *arena)
{
    /* What the gang's owner can do comes before what takes an administrator. */
    static const struct {
        const char *kind;
        const char *(*find)(struct trial *trial, struct arena *arena);
    } finders[] = {
        {"maxRuntime", by_runtime},    {"minMember", by_quorum},   {"toleration", by_toleration},
        {"nodeSelector", by_selector}, {"topology", by_topology},  {"topology", by_tier},
        {"queue", remedy_by_queue},    {"queue", remedy_by_pools}, {"quota", remedy_by_quota},
        {"uncordon", by_uncordoning},  {"nodes", remedy_by_nodes},
    };
    remedies found;
    SLICE_RESERVE(arena, found, G_N_ELEMENTS(finders));
    g_auto(owned_trial) trial = trial_begin(snapshot, gang);
    for (size_t i = 0; i < G_N_ELEMENTS(finders); i++) {
        const char *text = finders[i].find(&trial, arena);
        if (text)
            *SLICE_PUSH(found) = (struct remedy){finders[i].kind, add_evictions(&trial, text, arena)};
    }
    return found;
}
