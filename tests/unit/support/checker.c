#include "support/checker.h"

#include "base/saturate.h"
#include "model/catalog.h"

#include <string.h>

enum { HELD_MAX = 1 };

/* A pod on a node: bound before, or placed now. */
struct tenant {
    const struct pod_spec *pod;
    const struct node *node;
    const struct gang *gang;
    bool held;
};

struct world {
    const struct cluster *cluster;
    const struct place_request *request;
    const struct placement *placement; /* NULL for the oracle. */
    SLICE(struct tenant) tenants;
    uint32_t bound_count; /* The first so many. */
};

static struct world world_of(struct arena *arena, const struct cluster *cluster, const struct place_request *request)
{
    struct world world = {cluster, request};
    SLICE_RESERVE(arena, world.tenants, g_hash_table_size(cluster->pods_by_name) + HELD_MAX);
    BITSET_FOR_EACH (index, &cluster->live_nodes)
        LIST_FOR_EACH (struct pod, pod, &cluster_node(cluster, index)->pods, node_link)
            if (!pod->removed)
                *SLICE_PUSH(world.tenants) = (struct tenant){pod->spec, pod->node, pod->gang, pod->held};
    world.bound_count = world.tenants.count;
    return world;
}

static const void *find(const struct world *world, enum object_kind kind, symbol namespace, symbol name)
{
    return cluster_find(world->cluster, kind, namespace, symbol_text(name));
}

static bool share_domain(const struct node *a, const struct node *b, symbol key)
{
    const struct label *first = labels_find(a->spec->labels, key), *second = labels_find(b->spec->labels, key);
    return first && second && first->value == second->value;
}

static bool is_chosen(const struct shape *shape, const struct node *node)
{
    return requirements_match(shape->node_labels, node->spec->labels) &&
           node_selector_matches(&shape->node_affinity, node->name, node->spec->labels);
}

static bool tolerates(const struct shape *shape, struct taint taint)
{
    SLICE_FOR_EACH (toleration, shape->tolerations)
        if ((!toleration->effect || toleration->effect == taint.effect) &&
            (!toleration->key || toleration->key == taint.key) &&
            (toleration->op == TOLERATE_EXISTS ||
             (toleration->op == TOLERATE_EQUAL && toleration->value == taint.value)))
            return true;
    return taint.effect == TAINT_PREFER_NO_SCHEDULE;
}

static bool tolerates_all(const struct shape *shape, const struct node *node)
{
    SLICE_FOR_EACH (taint, node->spec->taints)
        if (!tolerates(shape, *taint))
            return false;
    return true;
}

static bool has_room(const struct world *world, struct tenant new)
{
    SLICE_FOR_EACH (request, new.pod->shape->requests) {
        wide_int used = request->value;
        SLICE_FOR_EACH (other, world->tenants)
            used +=
                other->node == new.node && !other->held ? amounts_get(other->pod->shape->requests, request->name) : 0;
        if (used > amounts_get(new.node->spec->allocatable, request->name))
            return false;
    }
    return true;
}

static bool is_within_budget(const struct world *world, struct tenant new)
{
    SLICE_FOR_EACH (request, new.pod->shape->requests) {
        wide_int used = request->value;
        for (uint32_t i = world->bound_count; i < world->tenants.count; i++)
            used += amounts_get(world->tenants.items[i].pod->shape->requests, request->name);
        if (used > world->request->budget[cluster_column(world->cluster, request->name)])
            return false;
    }
    return true;
}

static bool can_share_node(const struct shape *a, const struct shape *b)
{
    SLICE_FOR_EACH (one, a->host_ports)
        SLICE_FOR_EACH (two, b->host_ports)
            if (one->port == two->port && one->protocol == two->protocol && !(one->ip && two->ip && one->ip != two->ip))
                return false;
    SLICE_FOR_EACH (one, a->disks)
        SLICE_FOR_EACH (two, b->disks)
            if (one->id == two->id && (!one->can_share || !two->can_share))
                return false;
    return true;
}

static bool selects_all(const struct world *world, affinity_terms terms, const struct pod_spec *pod)
{
    SLICE_FOR_EACH (term, terms) {
        if (!selector_matches(&term->selector, pod->labels))
            return false;
        if (symbols_contain(term->namespaces, pod->meta.namespace))
            continue;
        const struct namespace_spec *namespace = find(world, OBJECT_NAMESPACE, SYMBOL_NONE, pod->meta.namespace);
        if (!selector_matches(&term->namespace_selector, namespace ? namespace->labels : (labels){0}))
            return false;
    }
    return true;
}

static bool repels(const struct world *world, struct tenant carrier, struct tenant other)
{
    SLICE_FOR_EACH (term, carrier.pod->shape->anti_affinity)
        if (share_domain(carrier.node, other.node, term->topology_key) &&
            selects_all(world, (affinity_terms){term, 1}, other.pod))
            return true;
    return false;
}

static bool has_company(const struct world *world, struct tenant new)
{
    affinity_terms terms = new.pod->shape->affinity;
    bool anyone = false, near_for_all = true;
    SLICE_FOR_EACH (term, terms) {
        bool near = false;
        SLICE_FOR_EACH (other, world->tenants)
            if (!other->held && selects_all(world, terms, other->pod)) {
                anyone |= labels_find(other->node->spec->labels, term->topology_key) != NULL;
                near |= share_domain(other->node, new.node, term->topology_key);
            }
        if (!labels_find(new.node->spec->labels, term->topology_key))
            return false;
        near_for_all &= near;
    }
    return near_for_all || (!anyone && selects_all(world, terms, new.pod));
}

static bool is_spread_over(const struct shape *shape, const struct spread_constraint *spread, const struct node *node)
{
    SLICE_FOR_EACH (any, shape->spread)
        if (any->hard && !labels_find(node->spec->labels, any->topology_key))
            return false;
    return (!spread->honors_node_affinity || is_chosen(shape, node)) &&
           (!spread->honors_taints || tolerates_all(shape, node));
}

static int count_beside(const struct world *world, const struct pod_spec *pod, const struct spread_constraint *spread,
                        const struct node *node)
{
    int count = 0;
    SLICE_FOR_EACH (other, world->tenants)
        count += !other->held && other->pod->meta.namespace == pod->meta.namespace && !other->pod->meta.terminating &&
                 spread->selector.all.count && selector_matches(&spread->selector, other->pod->labels) &&
                 share_domain(other->node, node, spread->topology_key) &&
                 is_spread_over(pod->shape, spread, other->node);
    return count;
}

static bool keeps_spread(const struct world *world, struct tenant new, const struct spread_constraint *spread)
{
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    int least = INT_MAX;
    BITSET_FOR_EACH (index, &world->cluster->live_nodes) {
        const struct node *node = cluster_node(world->cluster, index);
        if (!is_spread_over(new.pod->shape, spread, node))
            continue;
        g_hash_table_add(values, GUINT_TO_POINTER(labels_find(node->spec->labels, spread->topology_key)->value));
        least = MIN(least, count_beside(world, new.pod, spread, node));
    }
    least = (int)g_hash_table_size(values) < spread->min_domains ? 0 : least;
    return is_spread_over(new.pod->shape, spread, new.node) &&
           count_beside(world, new.pod, spread, new.node) + selector_matches(&spread->selector, new.pod->labels) -
                   least <=
               spread->max_skew;
}

static const struct volume_choice *choice_for(const struct world *world, const struct claim_spec *claim)
{
    const struct volume_choice *found = NULL;
    SLICE_FOR_EACH (write, world->placement->writes)
        found = write->volume.claim == claim ? &write->volume : found;
    SLICE_FOR_EACH (write, world->placement->writes)
        if (found && &write->volume != found &&
            (write->volume.claim == claim || (found->volume && write->volume.volume == found->volume)))
            return NULL;
    return found;
}

static bool suits(const struct volume_spec *volume, const struct claim_spec *claim)
{
    bool promised = strcmp(symbol_text(volume->claim_name), claim->meta.name) == 0;
    return volume->storage_class == claim->storage_class && volume->bytes >= claim->bytes &&
           (promised || (!volume->claim_name && volume->available && !(claim->access_modes & ~volume->access_modes)));
}

static bool has_storage(const struct world *world, struct tenant new, symbol name)
{
    const struct claim_spec *claim = find(world, OBJECT_CLAIM, new.pod->meta.namespace, name);
    labels at = new.node->spec->labels;
    if (!claim)
        return false;
    bool shared = claim->access_modes & (ACCESS_WRITE_MANY | ACCESS_READ_MANY);
    SLICE_FOR_EACH (other, world->tenants)
        SLICE_FOR_EACH (used, other->pod->claims)
            if (used->name == name && other->pod->meta.namespace == new.pod->meta.namespace &&
                (claim->access_modes & ACCESS_ONCE_POD ||
                 (!world->placement && !other->held && !claim->volume && !shared && other->node != new.node)))
                return false;
    const struct volume_spec *volume = find(world, OBJECT_VOLUME, SYMBOL_NONE, claim->volume);
    if (claim->volume)
        return volume && claim->bind_completed && node_selector_matches(&volume->node_affinity, SYMBOL_NONE, at);
    const struct storage_class_spec *class = find(world, OBJECT_STORAGE_CLASS, SYMBOL_NONE, claim->storage_class);
    const struct volume_choice *choice =
        world->placement ? choice_for(world, claim) : &(struct volume_choice){.node = new.node->name};
    if (!class || !class->waits_for_consumer || !choice)
        return false;
    if (choice->volume)
        return suits(choice->volume, claim) && node_selector_matches(&choice->volume->node_affinity, SYMBOL_NONE, at);
    return (shared || choice->node == new.node->name) &&
           node_selector_matches(&class->allowed_topologies, SYMBOL_NONE, at);
}

static void add_attached(const struct world *world, const struct pod_spec *pod, symbol driver, GHashTable *claims)
{
    SLICE_FOR_EACH (used, pod->claims) {
        const struct claim_spec *claim = find(world, OBJECT_CLAIM, pod->meta.namespace, used->name);
        const struct volume_spec *volume = find(world, OBJECT_VOLUME, SYMBOL_NONE, claim->volume);
        const struct storage_class_spec *class = find(world, OBJECT_STORAGE_CLASS, SYMBOL_NONE, claim->storage_class);
        if (volume ? volume->driver == driver : class && class->provisioner == driver)
            g_hash_table_add(claims, (gpointer)claim);
    }
}

static bool can_attach(const struct world *world, struct tenant new)
{
    const struct csi_node_spec *limits = find(world, OBJECT_CSI_NODE, SYMBOL_NONE, new.node->name);
    for (uint32_t i = 0; limits && i < limits->drivers.count; i++) {
        g_autoptr(GHashTable) claims = g_hash_table_new(NULL, NULL);
        SLICE_FOR_EACH (other, world->tenants)
            if (other->node == new.node && !other->held)
                add_attached(world, other->pod, limits->drivers.items[i].driver, claims);
        guint before = g_hash_table_size(claims);
        add_attached(world, new.pod, limits->drivers.items[i].driver, claims);
        bool adds = g_hash_table_size(claims) > before;
        SLICE_FOR_EACH (other, world->tenants)
            if (other->node == new.node)
                add_attached(world, other->pod, limits->drivers.items[i].driver, claims);
        if (adds && g_hash_table_size(claims) > (guint)limits->drivers.items[i].volumes)
            return false;
    }
    return true;
}

static const char *rule_against(const struct world *world, struct tenant new)
{
    const struct shape *shape = new.pod->shape;
    struct taint cordon = {symbol_find("node.kubernetes.io/unschedulable"), .effect = TAINT_NO_SCHEDULE};
    if (new.pod->meta.problem || shape->unsupported ||
        (world->request->avoided && bitset_has(world->request->avoided, new.node->index)))
        return "a pod or node that is out of the question";
    if (!is_chosen(shape, new.node) || !tolerates_all(shape, new.node) ||
        (new.node->spec->cordoned && !tolerates(shape, cordon)))
        return "selectors or taints";
    if (!has_room(world, new))
        return "resources";
    if (world->request->budget && !is_within_budget(world, new))
        return "the budget";
    SLICE_FOR_EACH (other, world->tenants) {
        if (other->pod == new.pod)
            return "a pod placed twice";
        if (other->node == new.node && !can_share_node(shape, other->pod->shape))
            return "host ports or disks";
        if (repels(world, new, *other) || repels(world, *other, new))
            return "anti-affinity";
    }
    if (!has_company(world, new))
        return "affinity";
    SLICE_FOR_EACH (spread, shape->spread)
        if (spread->hard && !keeps_spread(world, new, spread))
            return "spread";
    SLICE_FOR_EACH (claim, new.pod->claims)
        if (!has_storage(world, new, claim->name))
            return "volumes";
    return !new.pod->claims.count || can_attach(world, new) ? NULL : "attach limits";
}

/* Follows members that are named exactly, which is all that the tests' trees need when a limit is hard. */
static const struct hypernode_spec *hypernode_above(const struct world *world, const char *name, int32_t tier,
                                                    bool of_hypernode)
{
    g_autoptr(GPtrArray) all = cluster_list(world->cluster, OBJECT_HYPERNODE);
    ARRAY_FOR_EACH (const struct hypernode_spec, hypernode, all)
        SLICE_FOR_EACH (member, hypernode->members)
            if (hypernode->tier <= tier && member->is_hypernode == of_hypernode &&
                strcmp(symbol_text(member->exact_name), name) == 0) {
                const struct hypernode_spec *higher = hypernode_above(world, hypernode->meta.name, tier, true);
                return higher ? higher : hypernode;
            }
    return NULL;
}

static bool are_within(const struct world *world, const struct tier_limit *limit, struct tenant a, struct tenant b)
{
    if (!limit->hard)
        return true;
    const struct hypernode_spec *top = hypernode_above(world, a.node->spec->meta.name, limit->highest_tier, false);
    return top && top == hypernode_above(world, b.node->spec->meta.name, limit->highest_tier, false);
}

static bool are_in_one_subgroup(const struct subgroup_policy *policy, const struct pod_spec *a,
                                const struct pod_spec *b)
{
    SLICE_FOR_EACH (key, policy->label_keys) {
        const struct label *first = labels_find(a->labels, *key), *second = labels_find(b->labels, *key);
        if (!first || !second || first->value != second->value)
            return false;
    }
    return requirements_match(policy->selector.all, a->labels) && requirements_match(policy->selector.all, b->labels);
}

static bool has_subgroups(const struct world *world, const struct subgroup_policy *policy)
{
    uint32_t whole = 0;
    SLICE_FOR_EACH (one, world->tenants) {
        bool is_new = one >= world->tenants.items + world->bound_count, is_first = true;
        uint32_t size = 0;
        SLICE_FOR_EACH (two, world->tenants) {
            if (one->gang != world->request->gang || two->gang != one->gang ||
                !are_in_one_subgroup(policy, one->pod, two->pod))
                continue;
            if (is_new && !are_within(world, &policy->tiers, *one, *two))
                return false;
            is_first &= two >= one;
            size++;
        }
        if (is_new && size && size < policy->size)
            return false;
        whole += is_first && size >= policy->size;
    }
    return whole >= policy->min_subgroups;
}

static const char *gang_rule_against(const struct world *world)
{
    const struct place_request *request = world->request;
    const struct group_spec *group = request->gang->spec;
    SLICE(struct tenant) placed = {world->tenants.items + world->bound_count,
                                   world->tenants.count - world->bound_count};
    if (placed.count < request->needed)
        return "the quorum";
    SLICE_FOR_EACH (minimum, request->min_tasks) {
        uint32_t count = 0;
        SLICE_FOR_EACH (member, placed)
            count += member->pod->task == minimum->task;
        if (count < minimum->count)
            return "a task's minimum";
    }
    symbol key = gang_options(request->gang).required_topology;
    SLICE_FOR_EACH (member, world->tenants)
        if (member->gang == request->gang && ((key && !share_domain(member->node, placed.items[0].node, key)) ||
                                              (group && !are_within(world, &group->tiers, *member, placed.items[0]))))
            return "topology";
    for (uint32_t i = 0; group && i < group->subgroups.count; i++)
        if (!has_subgroups(world, &group->subgroups.items[i]))
            return "subgroups";
    return placed.count <= MAX(request->needed, request->wanted) || (group && group->subgroups.count) ? NULL
                                                                                                      : "the limit";
}

const char *checker_judge(const struct cluster *cluster, const struct place_request *request,
                          const struct placement *placement)
{
    if (placement->verdict != PLACE_FOUND)
        return placement->assignments.count || placement->writes.count ? "a refusal that places something" : NULL;
    g_autoptr(owned_arena) arena = arena_create();
    struct world world = world_of(arena, cluster, request);
    world.placement = placement;
    SLICE_FOR_EACH (assignment, placement->assignments) {
        struct tenant new = {assignment->pod->spec, assignment->node, request->gang};
        const char *rule = rule_against(&world, new);
        if (rule)
            return rule;
        *SLICE_PUSH(world.tenants) = new;
    }
    return gang_rule_against(&world);
}

/* `state` has four bits for each member: its node plus one. */
static bool explore(struct world *world, GHashTable *seen, uint32_t state)
{
    if (!gang_rule_against(world))
        return true;
    for (uint32_t i = 0; i < world->request->pod_count; i++)
        BITSET_FOR_EACH (index, &world->cluster->live_nodes) {
            gpointer next = GUINT_TO_POINTER(state | (index + 1) << 4 * i);
            struct tenant new = {world->request->pods[i]->spec, cluster_node(world->cluster, index),
                                 world->request->gang};
            if (state >> 4 * i & 15 || g_hash_table_contains(seen, next) || rule_against(world, new))
                continue;
            g_hash_table_add(seen, next);
            *SLICE_PUSH(world->tenants) = new;
            if (explore(world, seen, GPOINTER_TO_UINT(next)))
                return true;
            world->tenants.count--;
        }
    return false;
}

bool oracle_finds_placement(const struct cluster *cluster, const struct place_request *request)
{
    g_assert(request->pod_count <= 8 && cluster->nodes->len <= 15);
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct world world = world_of(arena, cluster, request);
    return explore(&world, seen, 0);
}
