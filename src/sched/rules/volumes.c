/* A node must reach each bound volume of the pod. For each claim that waits for its first consumer it must reach a free
 * volume that suits, or else be a node for which one can be provisioned. */
#include "sched/rules/rules.h"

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
           !tally_get(&draft->storage_taken, (uintptr_t)volume) &&
           !storage_index_is_spoken_for(draft->indexes->storage, volume);
}

static bool consider_volume(void *context, const void *volume)
{
    struct matching *matching = context;
    if (is_free_for(matching->draft, volume, matching->claim) && has_affinity_for(volume, matching->node))
        keep_smallest(matching, volume);
    return false;
}

static const struct volume_spec *find_static(struct draft *draft, const struct claim_use *use, labels node)
{
    const struct storage_index *storage = draft->indexes->storage;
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
    return storage_index_visit_capacities(draft->indexes->storage, use->claim->storage_class, node, has_capacity,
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
    *tally_at(&draft->storage_taken, draft->arena, (uintptr_t)choice->claim) = number;
    if (choice->volume)
        *tally_at(&draft->storage_taken, draft->arena, (uintptr_t)choice->volume) = number;
}

static bool choose(struct draft *draft, const struct claim_use *use, const struct node *node)
{
    const struct claim_spec *claim = use->claim;
    int32_t number = tally_get(&draft->storage_taken, (uintptr_t)claim);
    if (number)
        return serves(draft, use, &draft->choices.items[number - 1], node);
    const struct assumed_volume *assumed = storage_index_assumed(draft->indexes->storage, claim);
    if (assumed) /* Another gang shares the claim, and has chosen for it. */
        return serves(draft, use, &assumed->choice, node);
    if (claim->selected_node && claim->selected_node != node->name && !claim_spans_nodes(claim))
        return false;
    const struct volume_spec *volume = claim->selected_node ? NULL : find_static(draft, use, node->spec->labels);
    if (!volume && !can_provision(draft, use, node->spec->labels))
        return false;
    struct volume_choice *choice = SLICE_PUSH(draft->choices);
    *choice = (struct volume_choice){claim, volume, claim->selected_node ? claim->selected_node : node->name};
    mark_choice(draft, choice, draft->choices.count);
    return true;
}

const struct claim_use *volumes_choose(struct draft *draft, const struct member *member, uint32_t node)
{
    enum { STEPS_PER_CLAIM = 4 };
    const struct node *candidate = draft_node_at(draft, node);
    uint32_t before = draft->choices.count;
    SLICE_FOR_EACH (use, member->claims) {
        draft->steps += STEPS_PER_CLAIM;
        if (use->volume ? !volume_reaches(use->volume, candidate->spec) : !choose(draft, use, candidate)) {
            volumes_unchoose(draft, before);
            return use;
        }
    }
    return NULL;
}

void volumes_unchoose(struct draft *draft, uint32_t choice_count)
{
    while (draft->choices.count > choice_count)
        mark_choice(draft, &draft->choices.items[--draft->choices.count], 0);
}

bool volumes_pass(struct draft *draft, const struct podset *podset, uint32_t node)
{
    uint32_t before = draft->choices.count;
    bool passes = !volumes_choose(draft, podset_next(podset), node);
    volumes_unchoose(draft, before);
    return passes;
}

uint32_t volumes_supply(const struct draft *draft, const struct podset *podset)
{
    const struct member *member = podset_next(podset);
    uint32_t supply = podset_left(podset);
    SLICE_FOR_EACH (use, member->claims) {
        if (use->volume || has_provisioner(use->class) || !claim_is_anonymous(draft, use))
            continue;
        pointers volumes = storage_index_unclaimed(draft->indexes->storage, use->claim->storage_class);
        uint32_t count = 0;
        for (uint32_t i = 0; i < volumes.count && count < supply; i++)
            count += is_free_for(draft, volumes.items[i], use->claim);
        supply = count;
    }
    return supply;
}
