/* Required anti-affinity works both ways: a pod keeps out of the domains of the pods that its terms select, and out of
 * the domains of the pods whose terms select it. A node without the topology key is in no domain, and passes.
 *
 * What the pods on nodes forbid is worked out beforehand. Members are compared with each other only where they meet,
 * since each may have terms of its own. */
#include "base/hash.h"
#include "sched/rules/terms.h"

enum { EXCLUSIVE_SETS_MAX = 16 };

/* A podset that has members in some domain. */
struct presence {
    const struct podset *podset;
    int32_t earlier; /* The number of the one before it in that domain, or 0. */
};

/* The members' places under one of the topology keys that their terms have. */
struct division {
    symbol key;
    const struct layout *layout;
    struct tally members; /* By domain and podset. */
    struct tally latest;  /* By domain: the number of its latest presence. */
    SLICE(struct presence) presences;
};

struct gang_state {
    bool has_terms;
    SLICE(struct division) divisions;
    struct tally keys;
};

struct state {
    struct podset *podset;
    struct gang_state *gang;
    term_list terms;
    SLICE(const struct layout *) barring; /* Where other pods' terms keep it out: these layouts, */
    struct tally barred;                  /* and these of their domains, by barred_key. */
};

struct inquiry {
    struct draft *draft;
    struct member *member;
    struct state *state;
};

static bool selects_member(const struct inquiry *inquiry, const struct affinity_term *term)
{
    return term_selects(inquiry->draft->indexes->cluster, term, inquiry->member->pod->spec);
}

static bool add_to_key(void *context, const void *term)
{
    const struct inquiry *inquiry = context;
    inquiry->draft->steps++;
    inquiry->member->key += selects_member(inquiry, term) ? hash_fold(0, (uintptr_t)term) : 0;
    return false;
}

static void *begin(struct draft *draft)
{
    struct gang_state *gang = ARENA_NEW(draft->arena, struct gang_state, 1);
    SLICE_FOR_EACH (member, draft->members) {
        const struct pod_spec *pod = (*member)->pod->spec;
        gang->has_terms |= pod->shape->anti_affinity.count && !(*member)->error.cause;
        pod_index_visit_repellers(draft->indexes->pods, pod->labels, add_to_key, &(struct inquiry){draft, *member});
    }
    return gang;
}

static uint64_t barred_key(const struct layout *layout, uint32_t domain)
{
    return layout->serial << 32 | domain;
}

static void bar_domain(struct state *state, symbol key, const struct node *node)
{
    struct draft *draft = state->podset->draft;
    if (!node->spec || !labels_find(node->spec->labels, key))
        return;
    const struct layout *layout = draft_layout(draft, key);
    if (!(*tally_at(&state->barred, draft->arena, key))++)
        *SLICE_APPEND(draft->arena, state->barring) = layout;
    *tally_at(&state->barred, draft->arena, barred_key(layout, layout_domain(layout, node->index))) = true;
}

static bool bar_holders(void *context, const void *item)
{
    const struct inquiry *inquiry = context;
    const struct affinity_term *term = item;
    pointers holders =
        selects_member(inquiry, term) ? pod_index_holders(inquiry->draft->indexes->pods, term) : (pointers){0};
    inquiry->draft->index_steps += holders.count;
    SLICE_FOR_EACH (holder, holders)
        if (draft_sees(inquiry->draft, *holder))
            bar_domain(inquiry->state, term->topology_key, ((const struct pod *)*holder)->node);
    return false;
}

static void join_exclusive_set(struct draft *draft, struct podset *podset, struct term term)
{
    uint32_t at = 0;
    while (at < draft->exclusive_sets.count && draft->exclusive_sets.items[at].counts != term.counts)
        at++;
    if (at == EXCLUSIVE_SETS_MAX)
        return;
    if (at == draft->exclusive_sets.count)
        SLICE_APPEND(draft->arena, draft->exclusive_sets)->counts = term_follow(draft, term, false).counts;
    *SLICE_APPEND(draft->arena, draft->exclusive_sets.items[at].podsets) = podset;
}

static void *prepare(struct draft *draft, struct podset *podset)
{
    struct gang_state *gang = draft->of_rule[RULE_ANTI_AFFINITY];
    struct state *state = ARENA_NEW(draft->arena, struct state, 1);
    *state = (struct state){podset, gang};
    SLICE_FOR_EACH (own, podset->shape->anti_affinity) {
        struct term term = term_create(
            podset, (struct pod_query){.terms = {own, 1}, .topology_key = own->topology_key, .with_held = true});
        *SLICE_APPEND(draft->arena, state->terms) = term;
        if (term.counts_own && draft->podsets.count > 1)
            join_exclusive_set(draft, podset, term);
        if (!(*tally_at(&gang->keys, draft->arena, own->topology_key))++ && term.counts->layout->domains.count) {
            struct division *division = SLICE_APPEND(draft->arena, gang->divisions);
            *division = (struct division){own->topology_key, term.counts->layout};
            SLICE_RESERVE(draft->arena, division->presences, draft->members.count);
        }
    }
    pod_index_visit_repellers(draft->indexes->pods, podset_pod(podset)->labels, bar_holders,
                              &(struct inquiry){draft, podset->members.items[0], state});
    return gang->has_terms || state->barring.count ? state : NULL;
}

static bool repels(const struct podset *podset, const struct podset *other, symbol key)
{
    podset->draft->steps += podset->shape->anti_affinity.count / 2;
    SLICE_FOR_EACH (term, podset->shape->anti_affinity)
        if (term->topology_key == key && term_selects(podset->draft->indexes->cluster, term, podset_pod(other)))
            return true;
    return false;
}

static bool meets_a_member(const struct podset *podset, const struct division *division, uint32_t node)
{
    for (int32_t number = tally_get(&division->latest, layout_domain(division->layout, node)); number;) {
        const struct presence *presence = &division->presences.items[number - 1];
        podset->draft->steps++;
        if (repels(podset, presence->podset, division->key) || repels(presence->podset, podset, division->key))
            return true;
        number = presence->earlier;
    }
    return false;
}

static bool filter(void *context, uint32_t node)
{
    const struct state *state = context;
    SLICE_FOR_EACH (term, state->terms)
        if (term->counts->total && domain_counts_at(term->counts, node) > 0)
            return false;
    SLICE_FOR_EACH (layout, state->barring)
        if (tally_get(&state->barred, barred_key(*layout, layout_domain(*layout, node))))
            return false;
    SLICE_FOR_EACH (division, state->gang->divisions)
        if (meets_a_member(state->podset, division, node))
            return false;
    return true;
}

static void count_member(const struct state *state, uint32_t node, int32_t delta)
{
    struct arena *arena = state->podset->draft->arena;
    SLICE_FOR_EACH (division, state->gang->divisions) {
        uint32_t domain = layout_domain(division->layout, node);
        if (domain == NO_DOMAIN)
            continue;
        int32_t members = *tally_at(&division->members, arena, multimap_pair(domain, state->podset->index)) += delta;
        int32_t *latest = tally_at(&division->latest, arena, domain);
        if (members == 0) {
            *latest = division->presences.items[--division->presences.count].earlier;
        } else if (members == delta) {
            *SLICE_PUSH(division->presences) = (struct presence){state->podset, *latest};
            *latest = division->presences.count;
        }
    }
}

static void assign(void *state, uint32_t node)
{
    count_member(state, node, +1);
}

static void unassign(void *state, uint32_t node)
{
    count_member(state, node, -1);
}

static uint64_t node_key(void *context, uint32_t node)
{
    const struct state *state = context;
    uint64_t key = 0;
    SLICE_FOR_EACH (term, state->terms)
        key = hash_fold(key, layout_likeness(term->counts->layout, node));
    return key;
}

/* A podset that repels itself has one member in a domain. */
static uint64_t bound(void *context, slot_list slots)
{
    const struct state *state = context;
    struct draft *draft = state->podset->draft;
    uint64_t most = UINT64_MAX;
    SLICE_FOR_EACH (term, state->terms)
        if (term->counts_own) {
            uint64_t outside = draft_sum_slots(draft, slots, term->counts->layout);
            most = MIN(most, outside + draft->domain_slots.count);
        }
    return most;
}

const struct rule anti_affinity_rule = {
    .name = "pod-anti-affinity",
    .phrase = "pod anti-affinity",
    .detail = "are barred by pod anti-affinity",
    .wakes_on = CHANGE_OBJECTS,
    .begin = begin,
    .prepare = prepare,
    .filter = filter,
    .assign = assign,
    .unassign = unassign,
    .node_key = node_key,
    .bound = bound,
};
