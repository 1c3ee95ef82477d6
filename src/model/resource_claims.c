/* The cluster's resource claims: who uses each, who pays for it, and what Muster has chosen and sent for it. */
#include "model/devices_internal.h"

#include <string.h>

bool devices_have_claims(const struct cluster *cluster)
{
    return g_hash_table_size(cluster->devices->claims);
}

struct resource_claim *devices_find_claim(const struct cluster *cluster, symbol namespace, symbol name)
{
    return g_hash_table_lookup(cluster->devices->claims, &(uint64_t){multimap_pair(namespace, name)});
}

pointers devices_claims_in(const struct cluster *cluster, const struct resource_pool *pool)
{
    return multimap_get(cluster->devices->claims_by_pool, pool->key);
}

GPtrArray *devices_claims_of(const struct cluster *cluster, const struct pod *pod)
{
    GPtrArray *claims = g_ptr_array_new();
    for (uint32_t i = 0; i < pod_claim_count(pod->spec); i++) {
        struct resource_claim *claim = pod_claim_at(cluster, pod->spec, i);
        if (claim && (claim->spec || claim->allocation) && !g_ptr_array_find(claims, claim, NULL))
            g_ptr_array_add(claims, claim);
    }
    return claims;
}

bool claim_is_reserved_for(const struct resource_claim *claim, const struct pod_spec *pod)
{
    for (uint32_t i = 0; claim->spec && i < claim->spec->reserved_for.count; i++) {
        const struct claim_consumer *consumer = &claim->spec->reserved_for.items[i];
        if (strcmp(consumer->uid, pod->meta.uid) == 0 && strcmp(consumer->name, pod->meta.name) == 0)
            return true;
    }
    return false;
}

static void set_write(const struct claim_write **slot, const struct claim_write *write)
{
    struct arena *old = *slot ? (*slot)->arena : NULL;
    *slot = write;
    arena_retain(write ? write->arena : NULL);
    arena_destroy(old);
}

void claim_free(gpointer data)
{
    struct resource_claim *claim = data;
    set_write(&claim->chosen, NULL);
    set_write(&claim->sent, NULL);
    set_write(&claim->told, NULL);
    symbol_release(claim->key.namespace);
    symbol_release((symbol)claim->id);
    g_ptr_array_unref(claim->users);
    g_free(claim);
}

static struct resource_claim *obtain(struct cluster *cluster, symbol namespace, symbol name)
{
    struct resource_claim *claim = devices_find_claim(cluster, namespace, name);
    if (claim)
        return claim;
    claim = g_new(struct resource_claim, 1);
    *claim = (struct resource_claim){
        {.name = symbol_text(symbol_retain(name)),
         .uid = "",
         .namespace = symbol_retain(namespace),
         .kind = OBJECT_RESOURCE_CLAIM},
        multimap_pair(namespace, name),
        .users = g_ptr_array_sized_new(1),
    };
    g_hash_table_insert(cluster->devices->claims, &claim->id, claim);
    return claim;
}

static void index_results(struct cluster *cluster, const struct resource_claim *claim, bool present)
{
    for (uint32_t i = 0; claim->allocation && i < claim->allocation->results.count; i++) {
        const struct device_result *result = &claim->allocation->results.items[i];
        multimap_put(cluster->devices->claims_by_pool, resource_pool_key(result->driver, result->pool), claim, present);
    }
}

/* What the watch shows goes before what was chosen. */
static void set_allocation(struct cluster *cluster, struct resource_claim *claim, const struct claim_write *chosen)
{
    const struct device_allocation *seen = claim->spec ? claim->spec->allocation : NULL;
    index_results(cluster, claim, false);
    set_write(&claim->chosen, seen ? NULL : chosen);
    claim->allocation = claim->chosen ? claim->chosen->allocation : seen;
    index_results(cluster, claim, true);
    if (!claim->allocation) {
        claim->is_ours = claim->is_vacated = false;
        claim->release_ms = 0;
    }
}

static void collect(struct cluster *cluster, struct resource_claim *claim)
{
    if (!claim->spec && !claim->users->len && !claim->allocation)
        g_hash_table_remove(cluster->devices->claims, &claim->id);
}

static void tell_gangs(struct cluster *cluster, const struct resource_claim *claim)
{
    const struct gang *last = NULL;
    ARRAY_FOR_EACH (struct pod, user, claim->users) {
        if (user->gang && user->gang != last && !user->spec->node)
            CLUSTER_NOTIFY(cluster, gang_changed, user->gang);
        last = user->spec->node ? last : user->gang;
    }
}

static void update_users(struct cluster *cluster, const struct resource_claim *claim)
{
    ARRAY_FOR_EACH (struct pod, user, claim->users)
        pods_follow_claims(cluster, user);
}

static struct pod *find_placed_user(const struct resource_claim *claim)
{
    ARRAY_FOR_EACH (struct pod, user, claim->users)
        if (user->node)
            return user;
    return NULL;
}

static bool has_waiting_user(const struct resource_claim *claim)
{
    ARRAY_FOR_EACH (const struct pod, user, claim->users)
        if (user->gang && !user->node)
            return true;
    return false;
}

static void set_payer(struct cluster *cluster, struct resource_claim *claim, struct pod *payer)
{
    struct pod *old = claim->payer;
    claim->payer = payer;
    if (old && old != payer)
        pods_follow_claims(cluster, old);
    if (payer && old != payer)
        pods_follow_claims(cluster, payer);
}

/* A claim counts once: for a user that has a node, or else for the first. */
static void settle_payer(struct cluster *cluster, struct resource_claim *claim)
{
    if (claim->payer && claim->payer->node)
        return;
    struct pod *payer = find_placed_user(claim);
    payer = payer ? payer : claim->payer;
    set_payer(cluster, claim, payer || !claim->users->len ? payer : claim->users->pdata[0]);
}

void claim_assume(struct cluster *cluster, struct resource_claim *claim, const struct claim_write *write,
                  struct pod *pod)
{
    if (!claim->payer || !claim->payer->node)
        set_payer(cluster, claim, pod);
    claim->is_vacated = false;
    if (!write->allocation)
        return;
    set_allocation(cluster, claim, write);
    claim->is_ours = true;
    update_users(cluster, claim);
}

void claim_forget_if_unused(struct cluster *cluster, struct resource_claim *claim)
{
    if (!claim->chosen || (claim->sent && claim->sent->allocation) || find_placed_user(claim))
        return;
    set_write(&claim->sent, NULL);
    set_allocation(cluster, claim, NULL);
    update_users(cluster, claim);
    CLUSTER_NOTIFY(cluster, object_changed, &claim->key, &claim->key);
}

void claim_note_sent(struct resource_claim *claim, const struct claim_write *write)
{
    set_write(write->step == CLAIM_TELL_POD ? &claim->told : &claim->sent, write);
}

static bool is_answered(const struct claim_write *write, const struct object *key)
{
    return write && g_strcmp0(write->claim->meta.version, key->version) == 0;
}

void claim_note_failure(struct cluster *cluster, const struct object *key, int64_t retry_ms)
{
    struct resource_claim *claim = devices_find_claim(cluster, key->namespace, symbol_find(key->name));
    if (claim && is_answered(claim->told, key)) {
        set_write(&claim->told, NULL);
        tell_gangs(cluster, claim);
    }
    if (!claim || !is_answered(claim->sent, key))
        return;
    if (claim->spec && claim->spec->allocation) {
        claim->is_ours = false;
        claim->release_ms = retry_ms;
    }
    set_write(&claim->sent, NULL);
    claim->is_settled = false; /* An earlier try may have had no answer. */
    tell_gangs(cluster, claim);
    claim_forget_if_unused(cluster, claim);
    CLUSTER_NOTIFY(cluster, object_changed, &claim->key, &claim->key);
    collect(cluster, claim);
}

static bool have_same_devices(const struct device_allocation *a, const struct device_allocation *b)
{
    if (!a || !b || a->results.count != b->results.count)
        return a == b;
    for (uint32_t i = 0; i < a->results.count; i++) {
        const struct device_result *first = &a->results.items[i], *second = &b->results.items[i];
        if (first->device != second->device || first->pool != second->pool || first->driver != second->driver ||
            first->request != second->request)
            return false;
    }
    return true;
}

bool claims_note_spec(struct cluster *cluster, const struct resource_claim_spec *old,
                      const struct resource_claim_spec *new)
{
    const struct object *key = new ? &new->meta : &old->meta;
    symbol name = symbol_intern(key->name);
    struct resource_claim *claim = obtain(cluster, key->namespace, name);
    symbol_release(name);
    const struct claim_write *chosen = new ? claim->chosen : NULL;
    bool is_same = have_same_devices(claim->allocation, new &&new->allocation ? new->allocation
                                                        : chosen              ? chosen->allocation
                                                                              : NULL);
    if (claim->sent && !(old && new && old->meta.version &&g_strcmp0(old->meta.version, new->meta.version) == 0)) {
        set_write(&claim->sent, NULL);
        claim->is_settled = true;
    }
    claim->spec = new;
    set_allocation(cluster, claim, chosen);
    if (!is_same) {
        claim->is_ours = claim->is_vacated = false;
        claim->release_ms = 0;
    }
    if (!is_same || !old || !new)
        update_users(cluster, claim);
    tell_gangs(cluster, claim);
    claim_forget_if_unused(cluster, claim);
    bool concerns_others = !is_same || has_waiting_user(claim);
    collect(cluster, claim);
    return concerns_others;
}

static bool names_claim(const struct pod_spec *pod, symbol name)
{
    for (uint32_t i = 0; pod && pod->phase < POD_SUCCEEDED && i < pod_claim_count(pod); i++)
        if (pod_claim_name(pod, i) == name)
            return true;
    return false;
}

static void remove_user(struct cluster *cluster, struct resource_claim *claim, struct pod *pod)
{
    if (!g_ptr_array_remove(claim->users, pod))
        return;
    if (claim->payer == pod)
        claim->payer = NULL;
    bool was_placed = pod->spec->node || pod_is_bound(pod);
    claim->is_vacated = claim->allocation && (claim->is_vacated || was_placed) && !find_placed_user(claim);
    settle_payer(cluster, claim);
    claim_forget_if_unused(cluster, claim);
    collect(cluster, claim);
}

void claims_note_pod(struct cluster *cluster, struct pod *pod, const struct pod_spec *old, const struct pod_spec *new)
{
    struct resource_claim *extended =
        old && old->devices ? pod_claim_at(cluster, old, old->devices->claims.count) : NULL;
    if (extended && (!new || !old->meta.version || g_strcmp0(old->meta.version, new->meta.version) != 0))
        set_write(&extended->told, NULL);
    if (old && new && old->devices == new->devices && old->phase == new->phase && old->node == new->node)
        return;
    g_autoptr(GPtrArray) claims = g_ptr_array_new();
    for (uint32_t i = 0; new &&new->phase < POD_SUCCEEDED &&i < pod_claim_count(new); i++) {
        symbol name = pod_claim_name(new, i);
        struct resource_claim *claim = name ? obtain(cluster, new->meta.namespace, name) : NULL;
        if (!claim || g_ptr_array_find(claims, claim, NULL))
            continue;
        g_ptr_array_add(claims, claim);
        if (!names_claim(old, name))
            g_ptr_array_add(claim->users, pod);
        claim->payer = claim->payer ? claim->payer : pod;
        claim->is_vacated &= !pod->node;
    }
    for (uint32_t i = 0; old && i < pod_claim_count(old); i++) {
        struct resource_claim *claim = pod_claim_at(cluster, old, i);
        if (claim && !g_ptr_array_find(claims, claim, NULL))
            remove_user(cluster, claim, pod);
    }
    ARRAY_FOR_EACH (struct resource_claim, claim, claims)
        settle_payer(cluster, claim);
}
