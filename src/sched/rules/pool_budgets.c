/* The members on the nodes of some pools may request only so much together. */
#include "sched/rules/draft.h"

/* Returns what is left of each budget. */
static void *begin(struct draft *draft)
{
    if (!draft->pool_budgets.count)
        return NULL;
    int64_t *left = ARENA_NEW(draft->arena, int64_t, draft->pool_budgets.count);
    for (uint32_t i = 0; i < draft->pool_budgets.count; i++)
        left[i] = draft->pool_budgets.items[i].left;
    return left;
}

static void *prepare(struct draft *draft, struct podset *podset)
{
    SLICE_FOR_EACH (budget, draft->pool_budgets)
        if (amounts_get(podset->shape->requests, budget->resource))
            return podset;
    return NULL;
}

static int64_t *left_of(const struct podset *podset, uint32_t budget)
{
    return (int64_t *)podset->draft->of_rule[RULE_POOL_BUDGETS] + budget;
}

/* What a member on the node takes of the budget. */
static int64_t cost_of(const struct podset *podset, uint32_t budget, uint32_t node)
{
    const struct pool_budget *limit = &podset->draft->pool_budgets.items[budget];
    return limit->pools & pool_bit(draft_node_at(podset->draft, node)->pool->index)
               ? amounts_get(podset->shape->requests, limit->resource)
               : 0;
}

static uint32_t budget_count(const struct podset *podset)
{
    return podset->draft->pool_budgets.count;
}

static bool filter(void *podset, uint32_t node)
{
    for (uint32_t i = 0; i < budget_count(podset); i++)
        if (cost_of(podset, i, node) > *left_of(podset, i))
            return false;
    return true;
}

static void assign(void *podset, uint32_t node)
{
    for (uint32_t i = 0; i < budget_count(podset); i++)
        *left_of(podset, i) -= cost_of(podset, i, node);
}

static void unassign(void *podset, uint32_t node)
{
    for (uint32_t i = 0; i < budget_count(podset); i++)
        *left_of(podset, i) += cost_of(podset, i, node);
}

static uint64_t node_key(void *podset, uint32_t node)
{
    return draft_node_at(((struct podset *)podset)->draft, node)->pool->index;
}

/* Each node's slots are charged to the tightest budget that covers it. */
static uint64_t bound(void *podset, slot_list slots)
{
    g_autofree int64_t *spent = g_new0(int64_t, budget_count(podset));
    uint64_t members = 0;
    SLICE_FOR_EACH (slot, slots) {
        int64_t fewest = INT64_MAX;
        uint32_t tightest = 0;
        for (uint32_t i = 0; i < budget_count(podset); i++) {
            int64_t cost = cost_of(podset, i, slot->node);
            if (cost && *left_of(podset, i) / cost < fewest) {
                fewest = *left_of(podset, i) / cost;
                tightest = i;
            }
        }
        int64_t count = MIN(slot->count, fewest - (fewest < INT64_MAX ? spent[tightest] : 0));
        spent[tightest] += fewest < INT64_MAX ? count : 0;
        members += count;
    }
    return members;
}

const struct rule pool_budgets_rule = {
    .name = "pool-budget",
    .phrase = "its queue's limits on pools",
    .detail = "are in a pool of which its queue may have no more",
    .begin = begin,
    .prepare = prepare,
    .filter = filter,
    .assign = assign,
    .unassign = unassign,
    .node_key = node_key,
    .bound = bound,
};
