#include "sched/fit/headcount.h"

#include "base/hash.h"
#include "model/catalog.h"

struct headcount *headcount_obtain(struct sketch *sketch, uint64_t key, symbol topology_key, bool *is_new)
{
    int32_t *number = tally_at(&sketch->headcount_numbers, sketch->arena, key);
    *is_new = !*number;
    if (*is_new) {
        struct headcount *headcount = ARENA_NEW(sketch->arena, struct headcount, 1);
        headcount->layout = layouts_by_label(sketch->fit->layouts, topology_key);
        *SLICE_APPEND(sketch->arena, sketch->headcounts) = headcount;
        *number = sketch->headcounts.count;
    }
    return sketch->headcounts.items[*number - 1];
}

static void move_level(struct sketch *sketch, struct headcount *headcount, int32_t from, int32_t to)
{
    --*tally_at(&headcount->levels, sketch->arena, from);
    ++*tally_at(&headcount->levels, sketch->arena, to);
    headcount->least = MIN(headcount->least, to);
    while (!tally_get(&headcount->levels, headcount->least))
        headcount->least++;
}

void headcount_add(struct sketch *sketch, struct headcount *headcount, uint32_t node, int32_t delta)
{
    if (!headcount_covers(headcount, node))
        return;
    int32_t *count = tally_at(&headcount->counts, sketch->arena, layout_domain(headcount->layout, node));
    *count += delta;
    headcount->total += delta;
    if (headcount->nodes)
        move_level(sketch, headcount, *count - delta, *count);
}

bool headcount_is_fed_by(const struct headcount *headcount, const struct role *role)
{
    SLICE_FOR_EACH (fed, role->feeds)
        if (*fed == headcount)
            return true;
    return false;
}

struct tie *headcount_tie(struct sketch *sketch, tie_list *ties, struct headcount *headcount, const struct role *role)
{
    struct tie *tie = SLICE_APPEND(sketch->arena, *ties);
    tie->headcount = headcount;
    tie->feeds = tie->matches_self = headcount_is_fed_by(headcount, role);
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
    struct headcount *headcount;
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
        headcount_add(counting->sketch, counting->headcount, pod->node->index, +1);
}

static void count_all(struct counting *counting)
{
    struct sketch *sketch = counting->sketch;
    pod_index_select(sketch->fit->pods, &counting->terms.items[0].selector, count_pod, counting);
    SLICE_FOR_EACH (role, sketch->roles)
        if (!(*role)->closed && is_selected(counting, role_pod(*role)))
            *SLICE_APPEND(sketch->arena, (*role)->feeds) = counting->headcount;
}

struct headcount *headcount_of_terms(struct sketch *sketch, affinity_terms terms, const struct affinity_term *term)
{
    bool is_new;
    uint64_t digest =
        hash_fold(affinity_terms_fold(0, terms), term->topology_key); /* Roles often repeat their terms. */
    struct headcount *headcount = headcount_obtain(sketch, digest, term->topology_key, &is_new);
    if (is_new)
        count_all(&(struct counting){sketch, headcount, terms});
    return headcount;
}

void headcount_count_spread(struct sketch *sketch, struct headcount *headcount,
                            const struct spread_constraint *constraint)
{
    if (constraint->selector.all.count == 0) /* Here Kubernetes has the empty selector count no pods. */
        return;
    symbol namespace = sketch->gang->key.namespace;
    struct affinity_term term = {.selector = constraint->selector, .namespaces = {&namespace, 1}};
    count_all(&(struct counting){sketch, headcount, {&term, 1}, .skips_terminating = true});
}
