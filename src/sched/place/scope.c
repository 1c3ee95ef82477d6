#include "sched/place/scope.h"

bool scope_has(const struct search *search, const struct scope *scope, uint32_t node)
{
    for (; scope->outer; scope = scope->outer)
        if (scope->only ? !bitset_has(scope->only, node) : layout_domain(scope->layout, node) != scope->domain)
            return false;
    return !search->request->avoided || !bitset_has(search->request->avoided, node);
}

static int compare_nodes(gconstpointer a, gconstpointer b, gpointer context)
{
    const struct search *search = context;
    const struct draft *draft = search->draft;
    const struct bitset *preferred = search->request->preferred;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    if (preferred && bitset_has(preferred, first) != bitset_has(preferred, second))
        return bitset_has(preferred, first) ? -1 : 1;
    return room_index_rank(draft->indexes->rooms, draft->view, first) <
                   room_index_rank(draft->indexes->rooms, draft->view, second)
               ? -1
               : 1;
}

static node_list sorted(struct search *search, node_list nodes)
{
    if (nodes.count > 1)
        g_qsort_with_data(nodes.items, nodes.count, sizeof *nodes.items, compare_nodes, search);
    return nodes;
}

static void list_if_inside(struct search *search, struct scope *scope, uint32_t node)
{
    if (scope_has(search, scope, node) && bitset_has(&search->draft->indexes->cluster->live_nodes, node))
        *SLICE_APPEND(search->draft->arena, scope->nodes) = node;
}

node_list scope_nodes(struct search *search, struct scope *scope)
{
    if (scope->listed)
        return scope->nodes;
    if (scope->only && !scope->outer->outer) {
        BITSET_FOR_EACH (node, scope->only)
            list_if_inside(search, scope, node);
    } else {
        node_list nodes =
            scope->only ? scope_nodes(search, scope->outer) : scope->layout->domains.items[scope->domain].nodes;
        SLICE_FOR_EACH (node, nodes)
            list_if_inside(search, scope, *node);
    }
    scope->listed = true;
    search->draft->steps += scope->nodes.count;
    return scope->nodes;
}

static bool has_room(const struct draft *draft, uint32_t node)
{
    SLICE_FOR_EACH (podset, draft->podsets)
        if (resources_fit_alone(*podset, node))
            return true;
    return false;
}

/* On a full cluster most nodes need not be sorted. */
static node_list roomy_nodes(struct search *search, struct scope *scope)
{
    if (scope->ranked)
        return scope->roomy;
    node_list nodes = scope_nodes(search, scope);
    SLICE_FOR_EACH (node, nodes)
        if (search->draft->podsets.count > MANY_PODSETS || has_room(search->draft, *node))
            *SLICE_APPEND(search->draft->arena, scope->roomy) = *node;
    scope->ranked = true;
    return sorted(search, scope->roomy);
}

struct scope *scope_favoured(struct search *search, struct scope *scope)
{
    if (!scope->favoured && search->request->preferred) {
        scope->favoured = ARENA_NEW(search->draft->arena, struct scope, 1);
        *scope->favoured = (struct scope){scope, .only = search->request->preferred};
    }
    return scope->favoured;
}

struct avoiding {
    const struct bitset *avoided;
    struct scope_walk *walk;
};

static bool visit_unless_avoided(void *context, uint32_t node, uint32_t slots)
{
    const struct avoiding *avoiding = context;
    return !(avoiding->avoided && bitset_has(avoiding->avoided, node)) &&
           avoiding->walk->visit(avoiding->walk, node, slots);
}

void scope_walk(struct search *search, struct scope *scope, struct scope_walk *walk)
{
    struct room_walk rooms = {podset_left(walk->podset), walk->sparing, walk->from, visit_unless_avoided,
                              &(struct avoiding){search->request->avoided, walk}};
    if (!scope->outer) {
        resources_walk(search->draft, walk->podset, &rooms);
        return;
    }
    node_list nodes = roomy_nodes(search, scope);
    search->draft->index_steps += nodes.count / 8;
    SLICE_FOR_EACH (node, nodes)
        if ((!walk->from || room_index_rank(search->draft->indexes->rooms, search->draft->view, *node) >= walk->from) &&
            resources_visit(search->draft, walk->podset, &rooms, *node))
            return;
}

struct gathering {
    struct scope_walk walk;
    struct arena *arena;
    struct bitset seen;
    node_list nodes;
};

static bool gather(struct scope_walk *walk, uint32_t node, uint32_t slots G_GNUC_UNUSED)
{
    struct gathering *gathering = (struct gathering *)walk;
    if (!bitset_has(&gathering->seen, node))
        *SLICE_APPEND(gathering->arena, gathering->nodes) = node;
    bitset_put(&gathering->seen, node, true);
    return false;
}

node_list scope_candidates(struct search *search, struct scope *scope)
{
    struct gathering gathering = {.walk.visit = gather, .arena = search->draft->arena};
    struct tally walked = {0};
    uint64_t last_step = search->draft->steps + (uint64_t)MANY_PODSETS * search->draft->indexes->live_nodes;
    SLICE_FOR_EACH (podset, search->draft->podsets) {
        gathering.walk.podset = *podset;
        if (search->draft->steps > last_step) { /* Too many sizes to try: any node may have room for one. */
            BITSET_FOR_EACH (node, &search->draft->indexes->cluster->live_nodes)
                if (scope_has(search, scope, node))
                    gather(&gathering.walk, node, 1);
            break;
        }
        if (podset_left(*podset) && !(*tally_at(&walked, gathering.arena, (*podset)->shape->room_digest))++)
            scope_walk(search, scope, &gathering.walk);
    }
    bitset_free(&gathering.seen);
    return sorted(search, gathering.nodes);
}
