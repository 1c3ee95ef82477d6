/* A pod's claims: whether they let it go anywhere at all, and ReadWriteOncePod. */
#include "base/hash.h"
#include "sched/fit/rules.h"

#include <string.h>

static const char *resolve_bound(struct sketch *sketch, struct claim_use *use)
{
    const char *name = symbol_text(use->claim->volume);
    use->volume = cluster_find(sketch->fit->cluster, OBJECT_VOLUME, SYMBOL_NONE, name);
    if (!use->volume)
        return arena_printf(sketch->arena, "is bound to the volume %s, which does not exist", name);
    if (use->volume->meta.problem)
        return arena_printf(sketch->arena, "is bound to the volume %s: %s", name, use->volume->meta.problem);
    return NULL;
}

static const char *resolve_unbound(struct sketch *sketch, struct claim_use *use)
{
    const char *name = symbol_text(use->claim->storage_class);
    if (use->claim->volume || !*name)
        return "is not bound yet";
    use->class = cluster_find(sketch->fit->cluster, OBJECT_STORAGE_CLASS, SYMBOL_NONE, name);
    if (!use->class)
        return arena_printf(sketch->arena, "is not bound, and its storage class %s does not exist", name);
    if (use->class->meta.problem)
        return arena_printf(sketch->arena, "has the storage class %s: %s", name, use->class->meta.problem);
    return use->class->waits_for_consumer ? NULL : "is not bound yet";
}

static bool is_in_use(const struct sketch *sketch, const struct claim_use *use)
{
    pointers users = storage_index_users(sketch->fit->storage, use->claim->meta.namespace, use->name);
    SLICE_FOR_EACH (user, users)
        if (sketch_counts(sketch, *user))
            return true;
    return false;
}

/* Returns what is wrong with the claim, or NULL. */
static const char *resolve(struct sketch *sketch, const struct pod_spec *pod, bool ephemeral, struct claim_use *use)
{
    const struct claim_spec *claim = use->claim =
        cluster_find(sketch->fit->cluster, OBJECT_CLAIM, pod->meta.namespace, symbol_text(use->name));
    if (!claim)
        return ephemeral ? "has not been created yet" : "does not exist";
    if (claim->meta.problem)
        return arena_printf(sketch->arena, "cannot be read: %s", claim->meta.problem);
    if (claim->meta.terminating)
        return "is being deleted";
    if (claim->lost)
        return "has lost its volume";
    if (ephemeral && (!claim->controller_uid || strcmp(claim->controller_uid, pod->meta.uid) != 0))
        return "was not created for this pod";
    if (claim->access_modes & ACCESS_ONCE_POD && is_in_use(sketch, use))
        return "is ReadWriteOncePod, and another pod uses it";
    use->attachable = attachable_of(sketch->fit->cluster, claim);
    return claim->volume && claim->bind_completed ? resolve_bound(sketch, use) : resolve_unbound(sketch, use);
}

static void insert_by_size(struct member *member, const struct claim_use *use)
{
    struct claim_use *at = SLICE_PUSH(member->claims);
    for (; at > member->claims.items && at[-1].claim->bytes > use->claim->bytes; at--)
        *at = at[-1];
    *at = *use;
}

static bool has_claim(const struct member *member, symbol name)
{
    SLICE_FOR_EACH (use, member->claims)
        if (use->name == name)
            return true;
    return false;
}

void claims_resolve(struct sketch *sketch, struct member *member)
{
    const struct pod_spec *pod = member->pod->spec;
    SLICE_RESERVE(sketch->arena, member->claims, pod->claims.count);
    SLICE_FOR_EACH (wanted, pod->claims) {
        struct claim_use use = {.name = wanted->name};
        const char *wrong = resolve(sketch, pod, wanted->ephemeral, &use);
        if (wrong) {
            member->veto.cause = CAUSE_VOLUME;
            member->veto.message = arena_printf(sketch->arena, "pod %s needs the claim %s, which %s", pod->meta.name,
                                                symbol_text(wanted->name), wrong);
            member->claims.count = 0;
            return;
        }
        if (has_claim(member, use.name))
            continue;
        insert_by_size(member, &use);
        ++*tally_at(&sketch->claim_users, sketch->arena, use.name);
    }
}

bool claim_is_anonymous(const struct sketch *sketch, const struct claim_use *use)
{
    const struct storage_index *storage = sketch->fit->storage;
    if (tally_get(&sketch->claim_users, use->name) > 1 || is_in_use(sketch, use))
        return false;
    if (use->volume)
        return !storage_index_is_attached(storage, use->claim->volume);
    return !storage_index_assumed(storage, use->claim) &&
           !storage_index_promised(storage, use->claim->meta.namespace, use->name).count;
}

static uint64_t fold_volume(uint64_t digest, const struct volume_spec *volume)
{
    SLICE_FOR_EACH (term, volume->node_affinity.any)
        digest = hash_fold(requirements_fold(digest, term->on_labels), term->on_name.count);
    return labels_fold(hash_fold(digest, multimap_pair(volume->driver, volume->node_affinity.present)), volume->labels);
}

static uint64_t fold_claim(uint64_t digest, const struct claim_spec *claim)
{
    digest = hash_fold(hash_fold(digest, multimap_pair(claim->storage_class, claim->attributes_class)), claim->bytes);
    digest = hash_fold(digest, multimap_pair(claim->selected_node, claim->access_modes << 1 | claim->block_mode));
    return requirements_fold(digest, claim->selector.all);
}

uint64_t claims_digest(const struct sketch *sketch, const struct member *member)
{
    uint64_t digest = 0;
    SLICE_FOR_EACH (use, member->claims) {
        if (!claim_is_anonymous(sketch, use))
            digest = hash_fold(digest, use->name);
        else
            digest = use->volume ? fold_volume(digest, use->volume) : fold_claim(digest, use->claim);
    }
    return digest;
}

void claims_count(struct sketch *sketch, const struct member *member, int delta)
{
    SLICE_FOR_EACH (use, member->claims)
        if (use->claim->access_modes & ACCESS_ONCE_POD)
            *tally_at(&sketch->claim_holders, sketch->arena, use->name) += delta;
}

bool sole_claims_pass(struct sketch *sketch, const struct role *role, uint32_t node G_GNUC_UNUSED)
{
    const struct member *member = role_next(role);
    SLICE_FOR_EACH (use, member->claims)
        if (tally_get(&sketch->claim_holders, use->name))
            return false;
    return true;
}
