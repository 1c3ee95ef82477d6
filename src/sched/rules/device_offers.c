/* Lists the devices that one subrequest could have, in the order in which they should be tried. */
#include "base/hash.h"
#include "sched/rules/devices.h"

bool plan_may_have(const struct gang_devices *gang, const struct claim_plan *plan, const struct device *device)
{
    SLICE_FOR_EACH (node, plan->nodes)
        if ((device->spec->binds_to_node && *node != plan->nodes.items[0]) ||
            ((node == plan->nodes.items || *node != node[-1]) &&
             !device_reaches(device->spec, draft_node_at(gang->draft, *node))))
            return false;
    return true;
}

/* False if the device lacks an attribute that a constraint asks of it. */
static bool read_values(const struct claim_plan *plan, struct offer *offer)
{
    symbol request = plan->spec->requests.items[offer->pick.request].name;
    for (uint32_t i = 0; i < plan->spec->constraints.count; i++) {
        const struct device_constraint *constraint = &plan->spec->constraints.items[i];
        if (constraint->requests.count && !symbols_contain(constraint->requests, request) &&
            !symbols_contain(constraint->requests, pick_subrequest(plan, &offer->pick)->name))
            continue;
        const struct device_attribute *attribute =
            device_find_attribute(offer->pick.device->spec, constraint->domain, constraint->name);
        if (!attribute)
            return false;
        offer->values[i] = hash_fold(multimap_pair(attribute->type, attribute->text), (uint64_t)attribute->number) | 1;
    }
    return true;
}

/* Last come devices that must be waited for, and before them those that other nodes could use. Then the fullest goes
 * first, which keeps whole GPUs whole. */
static int64_t rank_of(const struct pick *pick)
{
    int64_t reluctance = 2 * (pick->device->spec->binding_conditions.count > 0) + !pick->device->spec->node;
    return (reluctance + 1) * (WHOLE_DEVICE + 1) - device_use_fill(pick->use, pick->device);
}

static int compare_ranks(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return COMPARE(((const struct offer *)a)->rank, ((const struct offer *)b)->rank);
}

static void sort_offers(offer_list offers)
{
    uint32_t sorted = 1;
    while (sorted < offers.count && offers.items[sorted - 1].rank <= offers.items[sorted].rank)
        sorted++;
    if (sorted < offers.count)
        g_qsort_with_data(offers.items, (int)offers.count, sizeof *offers.items, compare_ranks, NULL);
}

offer_list offers_list(struct gang_devices *gang, struct arena *arena, const struct claim_plan *plan, uint32_t request,
                       uint32_t alternative, bool *is_wide)
{
    struct draft *draft = gang->draft;
    const struct cluster *cluster = draft->indexes->cluster;
    const struct node *node = draft_node_at(draft, plan->nodes.items[0]);
    const struct subrequest *wanted = &plan->spec->requests.items[request].alternatives.items[alternative];
    const struct device_class *class = devices_find_class(cluster, wanted->class_name);
    const GPtrArray *pools = devices_pools_of(cluster, node);
    bool takes_all = wanted->count == ALL_DEVICES;
    offer_list offers = {0};
    ARRAY_FOR_EACH (const struct resource_pool, pool, pools) {
        struct pool_use *use = NULL;
        if (takes_all && pool->problem) /* It may have more. */
            return (offer_list){0};
        draft->steps += 1 + pool->devices.count / 4;
        SLICE_FOR_EACH (device, pool->devices) {
            if (!pool->is_uniform && !device_reaches(device->spec, node))
                continue;
            struct device_verdict verdict = device_judge(cluster, class, wanted, pool, device);
            if (verdict.refusal <= REFUSED_BY_CAPACITY && !(takes_all && verdict.is_error))
                continue;
            *is_wide |= !pool->node;
            struct offer offer = {{use = use ? use : gang_use_of(gang, pool), device, class, request, alternative}};
            bool is_free = verdict.refusal == REFUSED_NOT && plan_may_have(gang, plan, device) &&
                           pick_room(gang, plan, &offer.pick, 1);
            offer.values = is_free ? ARENA_NEW(arena, uint64_t, plan->spec->constraints.count) : NULL;
            if (is_free && read_values(plan, &offer)) {
                offer.rank = rank_of(&offer.pick);
                *SLICE_APPEND(arena, offers) = offer;
            } else if (takes_all) {
                return (offer_list){0};
            }
        }
    }
    sort_offers(offers);
    return offers;
}
