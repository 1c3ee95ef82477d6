/* Hard topology spread: with the pod, the node's domain may hold at most maxSkew more selected pods than the emptiest
 * domain does. Only the nodes that the constraint's policies admit, its field, are looked at. */
#include "base/hash.h"
#include "sched/rules/domain_counts.h"
#include "sched/rules/rules.h"
#include "sched/rules/taints.h"

struct field {
    uint64_t digest;
    const struct shape *shape; /* Keeps the digest valid. */
    struct bitset nodes;
    uint32_t domain_count;
};

static void field_free(gpointer data)
{
    struct field *field = data;
    shape_release(field->shape);
    bitset_free(&field->nodes);
    g_free(field);
}

GHashTable *spread_fields_create(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, field_free, NULL);
}

static bool is_in_field(const struct shape *shape, const struct spread_constraint *constraint, const struct node *node)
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

/* Jobs that differ only in their selectors have the same field. */
static const struct field *obtain_field(struct indexes *indexes, const struct shape *shape,
                                        const struct spread_constraint *constraint, const struct layout *layout)
{
    uint64_t digest =
        hash_fold(shape->filter_digest, (uint64_t)constraint->topology_key << 2 |
                                            constraint->honors_node_affinity << 1 | constraint->honors_taints);
    SLICE_FOR_EACH (other, shape->spread)
        digest = hash_fold(digest, other->hard ? other->topology_key : 0);
    struct field *field = g_hash_table_lookup(indexes->spread_fields, &digest);
    if (field)
        return field;
    field = g_new(struct field, 1);
    *field = (struct field){digest, shape_retain(shape)};
    SLICE_FOR_EACH (domain, layout->domains) {
        bool counted = false;
        SLICE_FOR_EACH (node, domain->nodes)
            if (is_in_field(shape, constraint, cluster_node(indexes->cluster, *node))) {
                bitset_put(&field->nodes, *node, true);
                counted = true;
            }
        field->domain_count += counted;
    }
    g_hash_table_add(indexes->spread_fields, field);
    return field;
}

void spread_prepare(struct draft *draft, struct podset *podset)
{
    SLICE_FOR_EACH (constraint, podset->shape->spread) {
        if (!constraint->hard)
            continue;
        bool is_new;
        struct domain_counts *counts =
            domain_counts_obtain(draft, (uintptr_t)constraint, constraint->topology_key, &is_new);
        if (is_new) {
            const struct field *field = obtain_field(draft->indexes, podset->shape, constraint, counts->layout);
            counts->nodes = &field->nodes;
            counts->domain_count = field->domain_count;
            *tally_at(&counts->levels, draft->arena, 0) = field->domain_count;
            domain_counts_count_spread(draft, counts, constraint);
        }
        struct term *term = terms_append(draft, &podset->spreads, counts, podset);
        term->spread = constraint;
        term->matches_self = selector_matches(&constraint->selector, podset_pod(podset)->labels);
    }
}

bool spread_passes(struct draft *draft G_GNUC_UNUSED, const struct podset *podset, uint32_t node)
{
    SLICE_FOR_EACH (term, podset->spreads) {
        const struct domain_counts *counts = term->counts;
        int32_t least = (int64_t)counts->domain_count < term->spread->min_domains ? 0 : counts->least;
        if (!domain_counts_covers(counts, node) ||
            domain_counts_at(counts, node) + term->matches_self - least > term->spread->max_skew)
            return false;
    }
    return true;
}
