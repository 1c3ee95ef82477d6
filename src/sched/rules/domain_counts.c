#include "sched/rules/domain_counts.h"

#include "base/hash.h"
#include "model/catalog.h"

struct domain_counts *domain_counts_obtain(struct draft *draft, uint64_t key, symbol topology_key, bool *is_new)
{
    int32_t *number = tally_at(&draft->count_numbers, draft->arena, key);
    *is_new = !*number;
    if (*is_new) {
        struct domain_counts *counts = ARENA_NEW(draft->arena, struct domain_counts, 1);
        counts->layout = layouts_by_label(draft->indexes->layouts, topology_key);
        *SLICE_APPEND(draft->arena, draft->domain_counts) = counts;
        *number = draft->domain_counts.count;
    }
    return draft->domain_counts.items[*number - 1];
}

static void move_level(struct draft *draft, struct domain_counts *counts, int32_t from, int32_t to)
{
    --*tally_at(&counts->levels, draft->arena, from);
    ++*tally_at(&counts->levels, draft->arena, to);
    counts->least = MIN(counts->least, to);
    while (!tally_get(&counts->levels, counts->least))
        counts->least++;
}

void domain_counts_add(struct draft *draft, struct domain_counts *counts, uint32_t node, int32_t delta)
{
    if (!domain_counts_covers(counts, node))
        return;
    int32_t *count = tally_at(&counts->by_domain, draft->arena, layout_domain(counts->layout, node));
    *count += delta;
    counts->total += delta;
    if (counts->nodes)
        move_level(draft, counts, *count - delta, *count);
}

bool domain_counts_is_fed_by(const struct domain_counts *counts, const struct podset *podset)
{
    SLICE_FOR_EACH (fed, podset->feeds)
        if (*fed == counts)
            return true;
    return false;
}

struct term *terms_append(struct draft *draft, term_list *terms, struct domain_counts *counts,
                          const struct podset *podset)
{
    struct term *term = SLICE_APPEND(draft->arena, *terms);
    term->counts = counts;
    term->feeds = term->matches_self = domain_counts_is_fed_by(counts, podset);
    return term;
}

static bool namespace_matches(const struct cluster *cluster, const struct selector *selector, symbol name)
{
    static symbol name_key;
    if (!selector->present || selector->all.count == 0)
        return selector->present;
    const struct namespace_spec *known = cluster_find(cluster, OBJECT_NAMESPACE, SYMBOL_NONE, symbol_text(name));
    if (known)
        return selector_matches(selector, known->labels);
    /* Manifests often leave the Namespace out. It would have at least this label. */
    if (!name_key)
        name_key = symbol_intern("kubernetes.io/metadata.name");
    return selector_matches(selector, (labels){&(struct label){name_key, name}, 1});
}

bool term_selects(const struct cluster *cluster, const struct affinity_term *term, const struct pod_spec *pod)
{
    return selector_matches(&term->selector, pod->labels) &&
           (symbols_contain(term->namespaces, pod->meta.namespace) ||
            namespace_matches(cluster, &term->namespace_selector, pod->meta.namespace));
}

struct counting {
    struct draft *draft;
    struct domain_counts *counts;
    affinity_terms terms;
    bool skips_terminating, repels;
};

static bool is_selected(const struct counting *counting, const struct pod_spec *pod)
{
    SLICE_FOR_EACH (term, counting->terms)
        if (!term_selects(counting->draft->indexes->cluster, term, pod))
            return false;
    return !(counting->skips_terminating && pod->meta.terminating);
}

static void count_pod(void *context, const struct pod *pod)
{
    const struct counting *counting = context;
    if (draft_sees(counting->draft, pod) && (counting->repels || !pod->held) && is_selected(counting, pod->spec))
        domain_counts_add(counting->draft, counting->counts, pod->node->index, +1);
}

static void count_all(struct counting *counting)
{
    struct draft *draft = counting->draft;
    pod_index_select(draft->indexes->pods, &counting->terms.items[0].selector, count_pod, counting);
    SLICE_FOR_EACH (podset, draft->podsets)
        if (!(*podset)->closed && is_selected(counting, podset_pod(*podset)))
            *SLICE_APPEND(draft->arena, (*podset)->feeds) = counting->counts;
}

struct domain_counts *domain_counts_of_terms(struct draft *draft, affinity_terms terms,
                                             const struct affinity_term *term, bool repels)
{
    bool is_new;
    uint64_t digest =
        hash_fold(affinity_terms_fold(repels, terms), term->topology_key); /* Podsets often repeat their terms. */
    struct domain_counts *counts = domain_counts_obtain(draft, digest, term->topology_key, &is_new);
    if (is_new)
        count_all(&(struct counting){draft, counts, terms, .repels = repels});
    return counts;
}

void domain_counts_count_spread(struct draft *draft, struct domain_counts *counts,
                                const struct spread_constraint *constraint)
{
    if (constraint->selector.all.count == 0) /* Here Kubernetes has the empty selector count no pods. */
        return;
    symbol namespace = draft->gang->key.namespace;
    struct affinity_term term = {.selector = constraint->selector, .namespaces = {&namespace, 1}};
    count_all(&(struct counting){draft, counts, {&term, 1}, .skips_terminating = true});
}
