/* A node must reach each bound volume of the pod. For each claim that waits for its first consumer it must reach a free
 * volume that suits, or else be a node for which one can be provisioned. */
#include "sched/rules/volumes.h"

#include "base/hash.h"

#include <string.h>

static const struct {
    const char *key, *successor;
} zone_keys[] = {
    {"topology.kubernetes.io/zone"},
    {"topology.kubernetes.io/region"},
    {"failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"},
    {"failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"},
};

static const struct label *find_label(labels list, const char *key)
{
    return list.count && key ? labels_find(list, symbol_find(key)) : NULL;
}

static bool zones_include(symbol zones, symbol zone)
{
    if (zones == zone)
        return true;
    g_auto(GStrv) parts = g_strsplit(symbol_text(zones), "__", -1);
    return g_strv_contains((const char *const *)parts, symbol_text(zone));
}

static bool is_in_zone(const struct volume_spec *volume, labels node)
{
    bool node_has_zones = false, outside = false;
    for (size_t i = 0; volume->labels.count && i < G_N_ELEMENTS(zone_keys); i++) {
        const struct label *wanted = find_label(volume->labels, zone_keys[i].key);
        const struct label *own = find_label(node, zone_keys[i].key);
        node_has_zones |= own != NULL;
        own = own ? own : find_label(node, zone_keys[i].successor);
        outside |= wanted && wanted->value && !(own && zones_include(wanted->value, own->value));
    }
    return !node_has_zones || !outside;
}

static bool has_affinity_for(const struct volume_spec *volume, labels node)
{
    return node_selector_matches(&volume->node_affinity, SYMBOL_NONE, node);
}

bool volume_reaches(const struct volume_spec *volume, const struct node_spec *node)
{
    return has_affinity_for(volume, node->labels) && is_in_zone(volume, node->labels);
}

struct matching {
    struct draft *draft;
    const struct claim_spec *claim;
    labels node;
    const struct volume_spec *best;
};

static bool could_hold(const struct volume_spec *volume, const struct claim_spec *claim)
{
    return !volume->meta.problem && !volume->meta.terminating && volume->storage_class == claim->storage_class &&
           volume->bytes >= claim->bytes && volume->block_mode == claim->block_mode &&
           volume->attributes_class == claim->attributes_class;
}

static void keep_smallest(struct matching *matching, const struct volume_spec *volume)
{
    const struct volume_spec *best = matching->best;
    if (!best || volume->bytes < best->bytes ||
        (volume->bytes == best->bytes && strcmp(volume->meta.name, best->meta.name) < 0))
        matching->best = volume;
}

static bool is_free_for(const struct draft *draft, const struct volume_spec *volume, const struct claim_spec *claim)
{
    return could_hold(volume, claim) && !(claim->access_modes & ~volume->access_modes) &&
           (!claim->selector.present || selector_matches(&claim->selector, volume->labels)) &&
           !tally_get(&gang_claims(draft)->taken, (uintptr_t)volume) &&
           !storage_index_is_spoken_for(storage_of(draft->indexes), volume);
}

static bool consider_volume(void *context, const void *volume)
{
    struct matching *matching = context;
    matching->draft->index_steps++;
    if (is_free_for(matching->draft, volume, matching->claim) && has_affinity_for(volume, matching->node))
        keep_smallest(matching, volume);
    return false;
}

static const struct volume_spec *find_static(struct draft *draft, const struct claim_use *use, labels node)
{
    const struct storage_index *storage = storage_of(draft->indexes);
    struct matching matching = {draft, use->claim, node};
    pointers promised = storage_index_promised(storage, use->claim->meta.namespace, use->name);
    SLICE_FOR_EACH (volume, promised)
        if (volume_names_claim(*volume, use->claim) && could_hold(*volume, use->claim))
            keep_smallest(&matching, *volume);
    if (matching.best)
        return has_affinity_for(matching.best, node) ? matching.best : NULL;
    storage_index_visit_volumes(storage, use->claim->storage_class, node, consider_volume, &matching);
    return matching.best;
}

static bool has_capacity(void *context, const void *item)
{
    const struct matching *matching = context;
    const struct storage_capacity_spec *capacity = item;
    return !capacity->meta.problem && capacity->largest_bytes >= matching->claim->bytes &&
           selector_matches(&capacity->nodes, matching->node);
}

static bool has_provisioner(const struct storage_class_spec *class)
{
    return class->provisioner && strcmp(symbol_text(class->provisioner), "kubernetes.io/no-provisioner") != 0;
}

static bool can_provision(struct draft *draft, const struct claim_use *use, labels node)
{
    const char *provisioner = symbol_text(use->class->provisioner);
    if (!has_provisioner(use->class) || !node_selector_matches(&use->class->allowed_topologies, SYMBOL_NONE, node))
        return false;
    const struct csi_driver_spec *driver =
        cluster_find(draft->indexes->cluster, OBJECT_CSI_DRIVER, SYMBOL_NONE, provisioner);
    if (!driver || !driver->publishes_capacity)
        return !driver || !driver->meta.problem;
    return storage_index_visit_capacities(storage_of(draft->indexes), use->claim->storage_class, node, has_capacity,
                                          &(struct matching){draft, use->claim, node});
}

/* Which nodes a new volume reaches is known only once it exists, so a shared one is taken to reach all for which it
 * could have been provisioned. Pre-bind finds out. */
static bool serves(struct draft *draft, const struct claim_use *use, const struct volume_choice *choice,
                   const struct node *node)
{
    if (choice->volume)
        return has_affinity_for(choice->volume, node->spec->labels);
    return choice->node == node->name ||
           (claim_spans_nodes(use->claim) && can_provision(draft, use, node->spec->labels));
}

static void mark_choice(struct draft *draft, const struct volume_choice *choice, int32_t number)
{
    *tally_at(&gang_claims(draft)->taken, draft->arena, (uintptr_t)choice->claim) = number;
    if (choice->volume)
        *tally_at(&gang_claims(draft)->taken, draft->arena, (uintptr_t)choice->volume) = number;
}

static bool choose(struct draft *draft, const struct member *member, const struct claim_use *use,
                   const struct node *node)
{
    const struct claim_spec *claim = use->claim;
    int32_t number = tally_get(&gang_claims(draft)->taken, (uintptr_t)claim);
    if (number)
        return serves(draft, use, &gang_claims(draft)->choices.items[number - 1].volume, node);
    const struct assumed_volume *assumed = storage_index_assumed(storage_of(draft->indexes), claim);
    if (assumed) /* Another gang shares the claim, and has chosen for it. */
        return serves(draft, use, &assumed->choice, node);
    if (claim->selected_node && claim->selected_node != node->name && !claim_spans_nodes(claim))
        return false;
    const struct volume_spec *volume = claim->selected_node ? NULL : find_static(draft, use, node->spec->labels);
    if (!volume && !can_provision(draft, use, node->spec->labels))
        return false;
    struct effect *write = SLICE_PUSH(gang_claims(draft)->choices);
    *write = (struct effect){EFFECT_BIND_VOLUME, .pod = member->pod->spec,
                             .volume = {claim, volume, claim->selected_node ? claim->selected_node : node->name}};
    mark_choice(draft, &write->volume, gang_claims(draft)->choices.count);
    return true;
}

/* Makes the choices for the next member's unbound claims. Returns the first that cannot be had on the node, if any. */
static const struct claim_use *choose_all(const struct podset *podset, uint32_t node)
{
    enum { STEPS_PER_CLAIM = 4 };
    const struct node *candidate = draft_node_at(podset->draft, node);
    claim_list claims = member_claims(podset_next(podset));
    SLICE_FOR_EACH (use, claims) {
        podset->draft->steps += STEPS_PER_CLAIM;
        if (use->volume ? !volume_reaches(use->volume, candidate->spec)
                        : !choose(podset->draft, podset_next(podset), use, candidate))
            return use;
    }
    return NULL;
}

static void assign(void *podset, uint32_t node)
{
    choose_all(podset, node);
}

static void unassign(void *state, uint32_t node G_GNUC_UNUSED)
{
    const struct podset *podset = state;
    struct gang_claims *gang = gang_claims(podset->draft);
    while (gang->choices.count && gang->choices.items[gang->choices.count - 1].pod == podset_next(podset)->pod->spec)
        mark_choice(podset->draft, &gang->choices.items[--gang->choices.count].volume, 0);
}

static bool filter(void *podset, uint32_t node)
{
    bool passes = !choose_all(podset, node);
    unassign(podset, node);
    return passes;
}

static const char *explain(void *state, uint32_t node)
{
    const struct podset *podset = state;
    const struct claim_use *use = choose_all(podset, node);
    unassign(state, node);
    use = use ? use : member_claims(podset_next(podset)).items;
    return arena_printf(podset->draft->arena, "%s the claim %s",
                        use->volume ? "the volume of" : "a volume to be found for", symbol_text(use->name));
}

/* Without a provisioner, each member needs a free volume of its own. */
static uint64_t bound(void *state, slot_list slots G_GNUC_UNUSED)
{
    const struct podset *podset = state;
    struct draft *draft = podset->draft;
    claim_list claims = member_claims(podset_next(podset));
    uint32_t supply = podset_left(podset);
    SLICE_FOR_EACH (use, claims) {
        if (use->volume || has_provisioner(use->class) || !claim_is_anonymous(draft, gang_claims(draft), use))
            continue;
        pointers volumes = storage_index_unclaimed(storage_of(draft->indexes), use->claim->storage_class);
        uint32_t count = 0;
        for (uint32_t i = 0; i < volumes.count && count < supply; i++, draft->index_steps++)
            count += is_free_for(draft, volumes.items[i], use->claim);
        supply = count;
    }
    return supply;
}

static uint64_t digest(const struct pod_spec *pod)
{
    uint64_t names = 0;
    SLICE_FOR_EACH (claim, pod->claims)
        names = hash_fold(names, claim->name);
    return names;
}

static void *create_index(struct cluster *cluster)
{
    return storage_index_create(cluster);
}

static void destroy_index(void *index)
{
    storage_index_destroy(index);
}

const struct rule volumes_rule = {
    .name = "volumes",
    .phrase = "volumes",
    .detail = "have no volume for one of its claims",
    .cause = CAUSE_NEEDS_NODES,
    .traits = TRAIT_SCARCE,
    .wakes_on = CHANGE_OBJECTS,
    .concerns = pod_has_claims,
    .digest = digest,
    .create_index = create_index,
    .destroy_index = destroy_index,
    .begin = claims_resolve,
    .filter = filter,
    .assign = assign,
    .unassign = unassign,
    .explain = explain,
    .node_key = node_is_unique,
    .bound = bound,
    .prebind = &volume_prebind,
};
