#include "model/shape.h"

#include "base/hash.h"

/* Sealed shapes by digest. The digest is 64 bits under a secret seed, so a collision is no practical concern. */
static GHashTable *sealed;

/* Folds a list of integer fields, whatever their types. */
#define FOLD(digest, ...)                                                                                              \
    fold_values((digest), (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

static uint64_t fold_values(uint64_t digest, const uint64_t *values, size_t bytes)
{
    return hash_fold(digest, hash_bytes(values, bytes));
}

const char *node_feature_name(enum node_feature feature)
{
    static const char *const names[FEATURE_COUNT] = {
        [FEATURE_RESTART_ALL_CONTAINERS] = "RestartAllContainersOnContainerExits",
        [FEATURE_USER_NAMESPACE_ON_HOST_NETWORK] = "UserNamespacesHostNetworkSupport",
    };
    return names[feature];
}

static uint64_t fold_selector(uint64_t digest, const struct selector *selector)
{
    return requirements_fold(hash_fold(digest, selector->present), selector->all);
}

static uint64_t fold_node_term(uint64_t digest, const struct node_term *term)
{
    return requirements_fold(requirements_fold(digest, term->on_labels), term->on_name);
}

uint64_t affinity_terms_fold(uint64_t digest, affinity_terms terms)
{
    SLICE_FOR_EACH (term, terms) {
        digest = fold_selector(fold_selector(digest, &term->selector), &term->namespace_selector);
        digest = FOLD(symbols_fold(digest, term->namespaces), term->topology_key, term->weight);
    }
    return digest;
}

uint64_t pool_affinity_digest(const struct pool_affinity *affinity)
{
    if (!(affinity->required.count | affinity->forbidden.count | affinity->preferred.count | affinity->avoided.count))
        return 0;
    uint64_t digest = symbols_fold(symbols_fold(0, affinity->required), affinity->forbidden);
    return symbols_fold(symbols_fold(digest, affinity->preferred), affinity->avoided) | 1;
}

static uint64_t fold_filter(const struct shape *shape)
{
    uint64_t digest = FOLD(0, shape->node_affinity.present, shape->node_affinity.any.count, shape->tolerations.count,
                           shape->features, shape->devices.requests_digest);
    SLICE_FOR_EACH (term, shape->node_affinity.any)
        digest = fold_node_term(digest, term);
    SLICE_FOR_EACH (toleration, shape->tolerations)
        digest = FOLD(digest, toleration->key, toleration->value, toleration->op, toleration->effect);
    return requirements_fold(digest, shape->node_labels);
}

static uint64_t fold_rest(uint64_t digest, const struct shape *shape)
{
    digest = FOLD(digest, shape->preferred_nodes.count, shape->host_ports.count, shape->affinity.count,
                  shape->anti_affinity.count, shape->preferred_affinity.count, shape->spread.count, shape->disks.count,
                  shape->unsupported, shape->devices.are_asked, shape->devices.added.count);
    SLICE_FOR_EACH (amount, shape->devices.added)
        digest = FOLD(digest, amount->name, amount->value);
    SLICE_FOR_EACH (amount, shape->devices.surplus)
        digest = FOLD(digest, amount->name, amount->value);
    SLICE_FOR_EACH (preferred, shape->preferred_nodes)
        digest = fold_node_term(hash_fold(digest, preferred->weight), &preferred->term);
    SLICE_FOR_EACH (port, shape->host_ports)
        digest = FOLD(digest, port->ip, port->protocol, port->port);
    SLICE_FOR_EACH (spread, shape->spread)
        digest = FOLD(fold_selector(digest, &spread->selector), spread->topology_key, spread->max_skew,
                      spread->min_domains, spread->hard, spread->honors_node_affinity, spread->honors_taints);
    SLICE_FOR_EACH (disk, shape->disks)
        digest = FOLD(digest, disk->id, disk->driver, disk->can_share);
    digest = affinity_terms_fold(affinity_terms_fold(digest, shape->affinity), shape->anti_affinity);
    return affinity_terms_fold(digest, shape->preferred_affinity);
}

static void normalise_requests(struct shape *shape)
{
    amounts given = shape->requests;
    SLICE_RESERVE(shape->arena, shape->requests, given.count + 1);
    *SLICE_PUSH(shape->requests) = (struct amount){resource_pods(), 1};
    SLICE_FOR_EACH (amount, given)
        if (amount->value > 0 && amount->name != resource_pods())
            *SLICE_PUSH(shape->requests) = *amount;
    amounts_sort(shape->requests);
}

static void unseal(void *shape)
{
    g_hash_table_remove(sealed, &((struct shape *)shape)->digest);
}

struct shape *shape_draft(void)
{
    struct arena *arena = arena_create();
    struct shape *shape = ARENA_NEW(arena, struct shape, 1);
    shape->arena = arena;
    return shape;
}

struct shape *shape_draft_from(const struct shape *shape)
{
    struct shape *draft = shape_draft();
    struct arena *arena = draft->arena;
    *draft = *shape_hold(arena, shape);
    draft->arena = arena;
    return draft;
}

const struct shape *shape_seal(struct shape *draft)
{
    normalise_requests(draft);
    uint64_t filter = fold_filter(draft), requests = 0;
    SLICE_FOR_EACH (amount, draft->requests)
        requests = FOLD(requests, amount->name, amount->value);
    draft->filter_digest = symbols_fold(symbols_fold(filter, draft->pools.required), draft->pools.forbidden);
    draft->room_digest = hash_fold(draft->filter_digest, requests);
    draft->own_digest = fold_rest(hash_fold(filter, requests), draft);
    draft->pools_digest = pool_affinity_digest(&draft->pools);
    draft->digest = hash_fold(draft->own_digest, draft->pools_digest);

    if (!sealed)
        sealed = g_hash_table_new(g_int64_hash, g_int64_equal);
    const struct shape *known = g_hash_table_lookup(sealed, &draft->digest);
    if (known) {
        arena_destroy(draft->arena);
        return shape_retain(known);
    }
    g_hash_table_insert(sealed, &draft->digest, draft);
    arena_defer(draft->arena, unseal, draft);
    return draft;
}

const struct shape *shape_retain(const struct shape *shape)
{
    arena_retain(shape->arena);
    return shape;
}

void shape_release(const struct shape *shape)
{
    if (shape)
        arena_destroy(shape->arena);
}

const struct shape *shape_hold(struct arena *arena, const struct shape *shape)
{
    arena_keep(arena, shape->arena);
    return shape;
}

bool shape_has_hard_spread(const struct shape *shape)
{
    SLICE_FOR_EACH (spread, shape->spread)
        if (spread->hard)
            return true;
    return false;
}

bool shape_depends_on_pods(const struct shape *shape)
{
    return shape->host_ports.count || shape->affinity.count || shape->anti_affinity.count || shape->disks.count ||
           shape_has_hard_spread(shape);
}

bool shape_looks_beyond_node(const struct shape *shape)
{
    SLICE_FOR_EACH (term, shape->anti_affinity)
        if (!g_str_equal(symbol_text(term->topology_key), "kubernetes.io/hostname"))
            return true;
    return shape->affinity.count || shape_has_hard_spread(shape);
}
