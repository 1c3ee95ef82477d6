#include "sched/rules/terms.h"

#include "base/hash.h"

/* Notes each key as the label with no value, and each label plus one. */
static void note_selector(struct draft *draft, struct tally *named, const struct selector *selector)
{
    SLICE_FOR_EACH (requirement, selector->all) {
        *tally_at(named, draft->arena, multimap_pair(requirement->key, 0)) = true;
        SLICE_FOR_EACH (value, requirement->values)
            *tally_at(named, draft->arena, multimap_pair(requirement->key, *value + 1)) = true;
    }
}

static void note_shape(struct draft *draft, struct tally *named, const struct shape *shape)
{
    const affinity_terms lists[] = {shape->affinity, shape->anti_affinity, shape->preferred_affinity};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        SLICE_FOR_EACH (term, lists[i])
            note_selector(draft, named, &term->selector);
    SLICE_FOR_EACH (spread, shape->spread)
        note_selector(draft, named, &spread->selector);
}

/* Most members differ only in an index that no selector names. */
void terms_tell_members_apart(struct draft *draft)
{
    struct tally named = {0};
    const struct shape *last = NULL;
    SLICE_FOR_EACH (member, draft->members)
        if (!(*member)->error.cause && (*member)->pod->spec->shape != last)
            note_shape(draft, &named, last = (*member)->pod->spec->shape);
    for (uint32_t i = 0; named.count && i < draft->members.count; i++) {
        struct member *member = draft->members.items[i];
        SLICE_FOR_EACH (label, member->pod->spec->labels) {
            uint64_t key = multimap_pair(label->key, 0), whole = multimap_pair(label->key, label->value + 1);
            if (tally_get(&named, key))
                member->key += hash_fold(0, tally_get(&named, whole) ? whole : key);
        }
    }
}

static struct domain_counts *count_pods(struct draft *draft, const struct pod_query *query)
{
    struct domain_counts *counts = ARENA_NEW(draft->arena, struct domain_counts, 1);
    *counts = (struct domain_counts){draft->arena, *query, draft_layout(draft, query->topology_key)};
    draft->index_steps += domain_counts_fill(counts, draft->indexes->counts) + draft->allocated.count;
    SLICE_FOR_EACH (pod, draft->allocated)
        if (pod_query_selects(draft->indexes->cluster, query, (*pod)->spec))
            domain_counts_add(counts, (*pod)->node->index, +1);
    return counts;
}

struct term term_create(struct podset *podset, struct pod_query query)
{
    struct draft *draft = podset->draft;
    query.shape = podset->shape;
    query.only_resident = draft->view == ROOM_VACANT;
    query.with_held &= !query.only_resident;
    int32_t *number = tally_at(&draft->count_numbers, draft->arena, pod_query_digest(&query));
    if (!*number) {
        struct domain_counts *counts = count_pods(draft, &query);
        *SLICE_APPEND(draft->arena, draft->counts) = counts;
        *number = draft->counts.count;
    }
    struct term term = {draft->counts.items[*number - 1]};
    term.counts_own = term_counts(&term, podset);
    return term;
}

struct term term_follow(struct draft *draft, struct term term, bool ordered)
{
    int32_t *level = tally_at(&draft->followed_counts, draft->arena, (uintptr_t)term.counts);
    if (*level > ordered)
        return term;
    SLICE_FOR_EACH (podset, draft->podsets)
        if (!(*podset)->closed && term_counts(&term, *podset)) {
            (*podset)->ordered |= ordered;
            if (!*level)
                *SLICE_APPEND(draft->arena, (*podset)->counted_in) = term.counts;
        }
    *level = 1 + ordered;
    draft->index_steps += draft->podsets.count;
    return term;
}

uint64_t podset_terms_node_key(void *state, uint32_t node)
{
    const struct podset_terms *own = state;
    uint64_t key = 0;
    SLICE_FOR_EACH (term, own->terms) {
        uint32_t count = domain_counts_at(term->counts, node) * 2 + domain_counts_covers(term->counts, node);
        key = hash_fold(key, multimap_pair(layout_likeness(term->counts->layout, node), count));
    }
    return key;
}
