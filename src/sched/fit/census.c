#include "sched/fit/census.h"

#include "base/hash.h"
#include "model/catalog.h"

struct census *census_obtain(struct sketch *sketch, uint64_t key, symbol topology_key, bool *is_new)
{
    int32_t *number = tally_at(&sketch->census_numbers, sketch->arena, key);
    *is_new = !*number;
    if (*is_new) {
        struct census *census = ARENA_NEW(sketch->arena, struct census, 1);
        census->layout = layouts_by_label(sketch->fit->layouts, topology_key);
        *SLICE_APPEND(sketch->arena, sketch->censuses) = census;
        *number = sketch->censuses.count;
    }
    return sketch->censuses.items[*number - 1];
}

static void move_level(struct sketch *sketch, struct census *census, int32_t from, int32_t to)
{
    --*tally_at(&census->levels, sketch->arena, from);
    ++*tally_at(&census->levels, sketch->arena, to);
    census->least = MIN(census->least, to);
    while (!tally_get(&census->levels, census->least))
        census->least++;
}

void census_add(struct sketch *sketch, struct census *census, uint32_t node, int32_t delta)
{
    if (!census_covers(census, node))
        return;
    int32_t *count = tally_at(&census->counts, sketch->arena, layout_domain(census->layout, node));
    *count += delta;
    census->total += delta;
    if (census->nodes)
        move_level(sketch, census, *count - delta, *count);
}

bool census_is_fed_by(const struct census *census, const struct role *role)
{
    SLICE_FOR_EACH (fed, role->feeds)
        if (*fed == census)
            return true;
    return false;
}

struct tie *census_tie(struct sketch *sketch, tie_list *ties, struct census *census, const struct role *role)
{
    struct tie *tie = SLICE_APPEND(sketch->arena, *ties);
    tie->census = census;
    tie->feeds = tie->matches_self = census_is_fed_by(census, role);
    return tie;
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
    struct sketch *sketch;
    struct census *census;
    affinity_terms terms;
    bool skips_terminating;
};

static bool is_selected(const struct counting *counting, const struct pod_spec *pod)
{
    SLICE_FOR_EACH (term, counting->terms)
        if (!term_selects(counting->sketch->fit->cluster, term, pod))
            return false;
    return !(counting->skips_terminating && pod->meta.terminating);
}

static void count_pod(void *context, const struct pod *pod)
{
    const struct counting *counting = context;
    if (sketch_counts(counting->sketch, pod) && is_selected(counting, pod->spec))
        census_add(counting->sketch, counting->census, pod->node->index, +1);
}

static void count_all(struct counting *counting)
{
    struct sketch *sketch = counting->sketch;
    pod_index_select(sketch->fit->pods, &counting->terms.items[0].selector, count_pod, counting);
    SLICE_FOR_EACH (role, sketch->roles)
        if (!(*role)->closed && is_selected(counting, role_pod(*role)))
            *SLICE_APPEND(sketch->arena, (*role)->feeds) = counting->census;
}

struct census *census_of_terms(struct sketch *sketch, affinity_terms terms, const struct affinity_term *term)
{
    bool is_new;
    uint64_t digest =
        hash_fold(affinity_terms_fold(0, terms), term->topology_key); /* Roles often repeat their terms. */
    struct census *census = census_obtain(sketch, digest, term->topology_key, &is_new);
    if (is_new)
        count_all(&(struct counting){sketch, census, terms});
    return census;
}

void census_count_spread(struct sketch *sketch, struct census *census, const struct spread_constraint *constraint)
{
    if (constraint->selector.all.count == 0) /* Here Kubernetes has the empty selector count no pods. */
        return;
    symbol namespace = sketch->gang->key.namespace;
    struct affinity_term term = {.selector = constraint->selector, .namespaces = {&namespace, 1}};
    count_all(&(struct counting){sketch, census, {&term, 1}, .skips_terminating = true});
}
