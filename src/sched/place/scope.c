#include "sched/place/scope.h"

bool scope_has(const struct attempt *attempt, const struct scope *scope, uint32_t node)
{
    for (; scope->outer; scope = scope->outer)
        if (scope->only ? !bitset_has(scope->only, node) : layout_domain(scope->layout, node) != scope->domain)
            return false;
    return !attempt->request->avoided || !bitset_has(attempt->request->avoided, node);
}

static int compare_nodes(gconstpointer a, gconstpointer b, gpointer context)
{
    const struct attempt *attempt = context;
    const struct sketch *sketch = attempt->sketch;
    const struct bitset *preferred = attempt->request->preferred;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    if (preferred && bitset_has(preferred, first) != bitset_has(preferred, second))
        return bitset_has(preferred, first) ? -1 : 1;
    return room_index_rank(sketch->fit->rooms, sketch->view, first) <
                   room_index_rank(sketch->fit->rooms, sketch->view, second)
               ? -1
               : 1;
}

static node_list sorted(struct attempt *attempt, node_list nodes)
{
    if (nodes.count > 1)
        g_qsort_with_data(nodes.items, nodes.count, sizeof *nodes.items, compare_nodes, attempt);
    return nodes;
}

static void list_if_inside(struct attempt *attempt, struct scope *scope, uint32_t node)
{
    if (scope_has(attempt, scope, node) && bitset_has(&attempt->sketch->fit->cluster->live_nodes, node))
        *SLICE_APPEND(attempt->sketch->arena, scope->nodes) = node;
}

node_list scope_nodes(struct attempt *attempt, struct scope *scope)
{
    if (scope->listed)
        return scope->nodes;
    if (scope->only && !scope->outer->outer) {
        BITSET_FOR_EACH (node, scope->only)
            list_if_inside(attempt, scope, node);
    } else {
        node_list nodes =
            scope->only ? scope_nodes(attempt, scope->outer) : scope->layout->domains.items[scope->domain].nodes;
        SLICE_FOR_EACH (node, nodes)
            list_if_inside(attempt, scope, *node);
    }
    scope->listed = true;
    attempt->sketch->steps += scope->nodes.count;
    return scope->nodes;
}

static bool has_room(const struct sketch *sketch, uint32_t node)
{
    SLICE_FOR_EACH (role, sketch->roles)
        if (resources_fit_alone(*role, node))
            return true;
    return false;
}

/* On a full cluster most nodes need not be sorted. */
static node_list roomy_nodes(struct attempt *attempt, struct scope *scope)
{
    if (scope->ranked)
        return scope->roomy;
    node_list nodes = scope_nodes(attempt, scope);
    SLICE_FOR_EACH (node, nodes)
        if (has_room(attempt->sketch, *node))
            *SLICE_APPEND(attempt->sketch->arena, scope->roomy) = *node;
    scope->ranked = true;
    return sorted(attempt, scope->roomy);
}

struct scope *scope_favoured(struct attempt *attempt, struct scope *scope)
{
    if (!scope->favoured && attempt->request->preferred) {
        scope->favoured = ARENA_NEW(attempt->sketch->arena, struct scope, 1);
        *scope->favoured = (struct scope){scope, .only = attempt->request->preferred};
    }
    return scope->favoured;
}

struct visiting {
    struct attempt *attempt;
    const struct scope *scope;
    struct scope_walk *walk;
};

/* What the index lets through in vain depends on its history, so only nodes that pass count as steps. */
static bool visit_node(void *context, uint32_t node)
{
    const struct visiting *visiting = context;
    struct sketch *sketch = visiting->attempt->sketch;
    struct role *role = visiting->walk->role;
    if (!bitset_has(&role->eligible->nodes, node)) {
        role->eligible->misses += !visiting->scope->outer;
        return false;
    }
    if (!visiting->scope->outer && !scope_has(visiting->attempt, visiting->scope, node))
        return false;
    uint32_t slots = resources_slots(sketch, role, node, role_left(role));
    if (slots && visiting->walk->sparing)
        slots = resources_sparing_slots(sketch, role, node, slots);
    sketch->steps += slots > 0;
    return slots && visiting->walk->visit(visiting->walk, node, slots);
}

void scope_walk(struct attempt *attempt, struct scope *scope, struct scope_walk *walk)
{
    const struct role *role = walk->role;
    struct visiting visiting = {attempt, scope, walk};
    if (role->unoffered || !role->eligible->count || !role_left(role))
        return;
    if (scope->outer) {
        node_list nodes = roomy_nodes(attempt, scope);
        SLICE_FOR_EACH (node, nodes)
            if (visit_node(&visiting, *node))
                return;
        return;
    }
    room_index_walk(attempt->sketch->fit->rooms, &(struct room_query){
                                                     .view = attempt->sketch->view,
                                                     .demands = role->demands,
                                                     .accelerators = role->accelerators,
                                                     .sparing = walk->sparing,
                                                     .mark = role->eligible->mark,
                                                     .visit = visit_node,
                                                     .context = &visiting,
                                                 });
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

node_list scope_candidates(struct attempt *attempt, struct scope *scope)
{
    struct gathering gathering = {.walk.visit = gather, .arena = attempt->sketch->arena};
    struct tally walked = {0};
    SLICE_FOR_EACH (role, attempt->sketch->roles) {
        gathering.walk.role = *role;
        if (role_left(*role) && !(*tally_at(&walked, gathering.arena, (*role)->shape->room_digest))++)
            scope_walk(attempt, scope, &gathering.walk);
    }
    bitset_free(&gathering.seen);
    return sorted(attempt, gathering.nodes);
}
