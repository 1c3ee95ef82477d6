#include "sched/preempt/by_node.h"

#include <stdlib.h>
#include <string.h>

/* A pod that a step would remove. Those on one node are in the order of the victims. */
struct offer {
    struct victim *victim;
    const struct spare *spare;
    struct pod *pod;
};

struct node_offers {
    SLICE(struct offer) offers;
    int64_t free[]; /* By column, if they all went. */
};

/* A node whose first so many offers would make room for so many members. */
struct opening {
    uint32_t node, offers, members;
};

struct domain_offers {
    SLICE(struct opening) openings;
    uint32_t tried, next_try;
    wide_int room[SHAPES_MAX];
};

struct offer_index {
    struct taking *taking;
    struct attempt *attempt;
    struct arena *arena;
    struct node_offers **by_node;
    struct domain_offers *by_domain;
    GHashTable *offered; /* The pods of victims that have spares. */
};

static uint32_t fit_count_on(const struct attempt *attempt, uint32_t shape, uint32_t node, const int64_t *free)
{
    const struct fit_count *count = attempt->counts[shape];
    return bitset_has(&count->usable, node) ? room_fit_count_in(attempt->context->cluster, free, count->shape) : 0;
}

static uint32_t members_on(const struct attempt *attempt, uint32_t node, const int64_t *free)
{
    uint64_t members = 0;
    for (uint32_t shape = 0; shape < attempt->request->shape_count; shape++)
        members += fit_count_on(attempt, shape, node, free);
    return MIN(members, INT32_MAX);
}

/* The largest part that the pod would free of what a member still lacks on the node, in millionths. */
static int64_t help_of(const struct attempt *attempt, const struct pod *pod, const int64_t *free)
{
    int64_t help = 0;
    for (uint32_t shape = 0; shape < attempt->request->shape_count; shape++) {
        const struct shape *wanted = attempt->request->shapes[shape].shape;
        wide_int next = (wide_int)fit_count_on(attempt, shape, pod->node->index, free) + 1;
        SLICE_FOR_EACH (amount, wanted->requests) {
            int column = cluster_column(attempt->context->cluster, amount->name);
            wide_int lack = column == NO_COLUMN ? 0 : next * amount->value - free[column];
            wide_int freed = amounts_get(pod->spec->shape->requests, amount->name);
            help = lack > 0 && freed ? MAX(help, 1 + (int64_t)(MIN(freed, lack) * 1000000 / lack)) : help;
        }
    }
    return help;
}

/* Takes the node's offers in order, or with `fewest` those that free the most first. */
static void open_node(struct offer_index *all, struct opening opening, bool fewest)
{
    struct attempt_context *context = all->attempt->context;
    struct node_offers *node = all->by_node[opening.node];
    uint32_t count = fewest ? node->offers.count : opening.offers;
    g_autofree bool *is_tried = g_new0(bool, count);
    int64_t free[RESOURCE_COLUMNS_MAX];
    size_t useful = txn_checkpoint(context->txn);
    room_copy_free(context->cluster, opening.node, free);
    for (uint32_t members = members_on(all->attempt, opening.node, free); members < opening.members;) {
        uint32_t best = count;
        int64_t most = 0;
        for (uint32_t i = 0; i < count && (fewest || !most); i++, context->work++) {
            int64_t help = is_tried[i] || node->offers.items[i].pod->removed
                               ? 0
                               : help_of(all->attempt, node->offers.items[i].pod, free);
            best = help > most ? i : best;
            most = MAX(most, help);
        }
        if (!most)
            break;
        const struct offer *offer = &node->offers.items[best];
        is_tried[best] = true;
        if (!take(all->taking, offer->victim, offer->spare, offer->pod))
            continue;
        room_copy_free(context->cluster, opening.node, free);
        useful = members_on(all->attempt, opening.node, free) > members ? txn_checkpoint(context->txn) : useful;
        members = members_on(all->attempt, opening.node, free);
    }
    txn_rollback(context->txn, useful);
}

static int compare_offers_per_member(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    const struct opening *first = a, *second = b;
    return COMPARE((uint64_t)first->offers * second->members, (uint64_t)second->offers * first->members);
}

/* The cheapest victims are tried first. If too few of those are allowed, the fewest are. */
static bool open_domain(struct offer_index *all, uint32_t index)
{
    struct attempt *attempt = all->attempt;
    struct domain_offers *domain = &all->by_domain[index];
    size_t checkpoint = txn_checkpoint(attempt->context->txn);
    if (domain->tried == domain->openings.count || !request_is_met_by(attempt->request, domain->room) ||
        attempt_work(attempt) > attempt->context->policy->search_steps / 4)
        return false;
    domain->tried = domain->openings.count;
    domain->next_try = 2 * domain->tried;
    g_autofree struct opening *openings = g_memdup2(domain->openings.items, domain->tried * sizeof *openings);
    for (int fewest = 0; fewest < 2; fewest++) {
        if (fewest)
            g_qsort_with_data(openings, (int)domain->tried, sizeof *openings, compare_offers_per_member, NULL);
        for (uint32_t i = 0; i < domain->tried; i++) {
            open_node(all, openings[i], fewest);
            if (request_is_met_by(attempt->request, attempt_room_in(attempt, index)))
                return true;
        }
        txn_rollback(attempt->context->txn, checkpoint);
    }
    return false;
}

/* Returns the pod's domain if it would make room for another member there, and otherwise NO_DOMAIN. */
static uint32_t add_offer(struct offer_index *all, struct offer offer)
{
    struct pod *pod = offer.pod;
    const struct attempt *attempt = all->attempt;
    const struct cluster *cluster = attempt->context->cluster;
    uint32_t index = pod->node->index;
    uint32_t domain = bitset_has(&attempt->reach, index) && victim_owes(all->taking->list, attempt->context->quota,
                                                                        attempt->request, offer.victim, pod)
                          ? domain_of(attempt_layout(attempt), index)
                          : NO_DOMAIN;
    if (domain == NO_DOMAIN)
        return NO_DOMAIN;
    struct node_offers *node = all->by_node[index];
    if (!node) {
        node = all->by_node[index] = arena_alloc(all->arena, sizeof *node + cluster->column_count * sizeof *node->free);
        room_copy_free(cluster, index, node->free);
    }
    *SLICE_APPEND(all->arena, node->offers) = offer;
    struct domain_offers *offers = &all->by_domain[domain];
    uint32_t before = members_on(attempt, index, node->free);
    bool is_again = offer.victim->spares.count &&
                    !g_hash_table_add(all->offered, pod); /* As a spare, which may have been refused. */
    for (uint32_t shape = 0; shape < attempt->request->shape_count; shape++)
        offers->room[shape] -= fit_count_on(attempt, shape, index, node->free);
    if (!is_again)
        room_add_requests(cluster, node->free, pod->spec->shape);
    for (uint32_t shape = 0; shape < attempt->request->shape_count; shape++)
        offers->room[shape] += fit_count_on(attempt, shape, index, node->free);
    uint32_t members = members_on(attempt, index, node->free);
    if (!members || (members == before && !is_again))
        return NO_DOMAIN;
    *SLICE_APPEND(all->arena, offers->openings) = (struct opening){index, node->offers.count, members};
    return domain;
}

/* True once a domain has been opened. */
static bool add_offers(struct offer_index *all, struct victim *victim, const struct spare *spare)
{
    struct spare part = spare_or_all(victim, spare);
    for (uint32_t i = part.first; i < part.first + part.count; i++) {
        uint32_t domain = add_offer(all, (struct offer){victim, spare, victim->pods.items[i]});
        if (domain != NO_DOMAIN && all->by_domain[domain].openings.count >= all->by_domain[domain].next_try &&
            open_domain(all, domain))
            return true;
    }
    return false;
}

void take_by_node(struct taking *taking)
{
    struct attempt *attempt = taking->attempt;
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GHashTable) offered = g_hash_table_new(NULL, NULL);
    struct offer_index all = {taking,
                              attempt,
                              arena,
                              ARENA_NEW(arena, struct node_offers *, attempt->context->cluster->nodes->len),
                              ARENA_NEW(arena, struct domain_offers, attempt->domain_count),
                              offered};
    for (uint32_t domain = 0; domain < attempt->domain_count; domain++) {
        if (request_is_met_by(attempt->request, attempt_room_in(attempt, domain)))
            return;
        memcpy(all.by_domain[domain].room, attempt_room_in(attempt, domain),
               attempt->request->shape_count * sizeof(wide_int));
    }
    SLICE_FOR_EACH (step, taking->list->steps) {
        attempt->context->work += 1 + step->victim->pods.count / 2;
        for (uint32_t i = 0; i < step_offer_count(step); i++)
            if (add_offers(&all, step->victim, step_offer(step, i)))
                return;
    }
    for (uint32_t domain = 0; domain < attempt->domain_count; domain++)
        if (open_domain(&all, domain))
            return;
}
