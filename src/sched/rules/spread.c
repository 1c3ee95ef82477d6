/* Hard topology spread: with the pod, the node's domain may hold at most maxSkew more selected pods than the emptiest
 * domain does. Only the nodes that the constraint's policies admit are looked at. */
#include "base/hash.h"
#include "sched/rules/taints.h"
#include "sched/rules/terms.h"

enum { NODE_SETS_KEPT_MAX = 256 };

/* The rule's index keeps these by digest, until a node changes. */
struct node_set {
    struct spread_nodes within;
    const struct shape *shape; /* Keeps the digest valid. */
};

static void node_set_free(gpointer data)
{
    struct node_set *set = data;
    shape_release(set->shape);
    bitset_free(&set->within.nodes);
    g_free(set);
}

static void note_node(void *sets, const struct node *node G_GNUC_UNUSED, const struct node_spec *old G_GNUC_UNUSED)
{
    g_hash_table_remove_all(sets);
}

static void *create_index(struct cluster *cluster)
{
    GHashTable *sets = g_hash_table_new_full(g_int64_hash, g_int64_equal, node_set_free, NULL);
    cluster_observe(cluster, &(struct cluster_observer){.context = sets, .node_changed = note_node});
    return sets;
}

static void destroy_index(void *sets)
{
    g_hash_table_unref(sets);
}

static void *begin(struct draft *draft)
{
    if (g_hash_table_size(draft->indexes->of_rule[RULE_SPREAD]) > NODE_SETS_KEPT_MAX)
        g_hash_table_remove_all(draft->indexes->of_rule[RULE_SPREAD]);
    return NULL;
}

static bool is_admitted(const struct shape *shape, const struct spread_constraint *constraint, const struct node *node)
{
    labels list = node->spec->labels;
    SLICE_FOR_EACH (other, shape->spread)
        if (other->hard && !labels_find(list, other->topology_key))
            return false;
    if (constraint->honors_node_affinity && !(requirements_match(shape->node_labels, list) &&
                                              node_selector_matches(&shape->node_affinity, node->name, list)))
        return false;
    return !constraint->honors_taints || !taints_find_barring(shape, node->spec);
}

/* Jobs that differ only in their selectors have the same nodes. */
static const struct spread_nodes *obtain_nodes(struct draft *draft, const struct shape *shape,
                                               const struct spread_constraint *constraint)
{
    uint64_t digest =
        hash_fold(shape->filter_digest, (uint64_t)constraint->topology_key << 2 |
                                            constraint->honors_node_affinity << 1 | constraint->honors_taints);
    SLICE_FOR_EACH (other, shape->spread)
        digest = hash_fold(digest, other->hard ? other->topology_key : 0);
    struct node_set *set = g_hash_table_lookup(draft->indexes->of_rule[RULE_SPREAD], &digest);
    if (set)
        return &set->within;
    set = g_new(struct node_set, 1);
    *set = (struct node_set){{digest}, shape_retain(shape)};
    const struct layout *layout = draft_layout(draft, constraint->topology_key);
    SLICE_FOR_EACH (domain, layout->domains) {
        bool counted = false;
        SLICE_FOR_EACH (node, domain->nodes)
            if (is_admitted(shape, constraint, draft_node_at(draft, *node))) {
                bitset_put(&set->within.nodes, *node, true);
                counted = true;
            }
        set->within.domain_count += counted;
        draft->index_steps += domain->nodes.count;
    }
    g_hash_table_add(draft->indexes->of_rule[RULE_SPREAD], set);
    return &set->within;
}

static bool concerns(const struct pod_spec *pod)
{
    return shape_has_hard_spread(pod->shape);
}

struct state {
    struct podset_terms own;
    const struct spread_constraint **constraints; /* By term. */
};

static void *prepare(struct draft *draft, struct podset *podset)
{
    struct state *state = ARENA_NEW(draft->arena, struct state, 1);
    *state = (struct state){{podset},
                            ARENA_NEW(draft->arena, const struct spread_constraint *, podset->shape->spread.count)};
    SLICE_FOR_EACH (constraint, podset->shape->spread) {
        if (!constraint->hard)
            continue;
        struct pod_query query = {.spread = constraint,
                                  .namespace = draft->gang->key.namespace,
                                  .topology_key = constraint->topology_key,
                                  .within = obtain_nodes(draft, podset->shape, constraint)};
        state->constraints[state->own.terms.count] = constraint;
        *SLICE_APPEND(draft->arena, state->own.terms) = term_follow(draft, term_create(podset, query), true);
    }
    return state;
}

/* How many pods a domain may hold above the emptiest, if it is to take another. The empty selector counts no pods, yet
 * matches this one. */
static int32_t skew_allowed(const struct term *term, const struct spread_constraint *constraint)
{
    return constraint->max_skew -
           (term->counts_own || (constraint->selector.present && !constraint->selector.all.count));
}

static bool has_enough_domains(const struct term *term, const struct spread_constraint *constraint)
{
    return (int64_t)term->counts->query.within->domain_count >= constraint->min_domains;
}

static bool filter(void *context, uint32_t node)
{
    const struct state *state = context;
    SLICE_FOR_EACH (term, state->own.terms) {
        const struct spread_constraint *constraint = state->constraints[term - state->own.terms.items];
        int32_t least = has_enough_domains(term, constraint) ? term->counts->least : 0;
        if (!domain_counts_covers(term->counts, node) ||
            domain_counts_at(term->counts, node) - least > skew_allowed(term, constraint))
            return false;
    }
    return true;
}

/* The most that the emptiest domain can come to hold, given draft->domain_slots. */
static int64_t highest_floor(const struct podset *podset, const struct term *term)
{
    struct draft *draft = podset->draft;
    const struct domain_counts *counts = term->counts;
    g_autoptr(owned_arena) arena = arena_create();
    struct tally open_levels = {0};
    int64_t floor = (int64_t)counts->least + podset_left(podset);
    TALLY_FOR_EACH (entry, &draft->domain_slots) {
        int32_t count = domain_counts_in(counts, entry->key);
        floor = MIN(floor, (int64_t)count + (term->counts_own ? entry->value : 0));
        ++*tally_at(&open_levels, arena, count);
    }
    for (int64_t level = counts->least; level < floor; level++) /* A domain without slots stays as it is. */
        if (domain_counts_level(counts, level) > tally_get(&open_levels, level))
            floor = level;
    draft->steps += (floor - counts->least + draft->podsets.count) / 2;
    SLICE_FOR_EACH (other, draft->podsets)
        if (*other != podset && term_counts(term, *other))
            floor += podset_left(*other);
    return floor;
}

static uint64_t bound(void *context, slot_list slots)
{
    const struct state *state = context;
    struct draft *draft = state->own.podset->draft;
    uint64_t most = UINT64_MAX;
    SLICE_FOR_EACH (term, state->own.terms) {
        const struct spread_constraint *constraint = state->constraints[term - state->own.terms.items];
        draft_sum_slots(draft, slots, term->counts->layout);
        int64_t floor = has_enough_domains(term, constraint) ? highest_floor(state->own.podset, term) : 0;
        uint64_t room = 0;
        TALLY_FOR_EACH (entry, &draft->domain_slots) {
            int64_t spare = floor + skew_allowed(term, constraint) - domain_counts_in(term->counts, entry->key);
            if (spare >= 0)
                room += term->counts_own ? MIN(spare + 1, entry->value) : entry->value;
        }
        most = MIN(most, room);
    }
    return most;
}

/* No member will ever open a node that the constraints do not look at. */
static uint32_t node_bound(void *context, uint32_t node)
{
    const struct state *state = context;
    SLICE_FOR_EACH (term, state->own.terms)
        if (!domain_counts_covers(term->counts, node))
            return 0;
    return UINT32_MAX;
}

const struct rule spread_rule = {
    .name = "topology-spread",
    .phrase = "topology spread",
    .detail = "would break its topology spread",
    .traits = TRAIT_ORDERED | TRAIT_ONE_BY_ONE,
    .wakes_on = CHANGE_ARRIVAL,
    .concerns = concerns,
    .create_index = create_index,
    .destroy_index = destroy_index,
    .begin = begin,
    .prepare = prepare,
    .filter = filter,
    .node_key = podset_terms_node_key,
    .node_bound = node_bound,
    .bound = bound,
};
