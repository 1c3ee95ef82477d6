/* A pod's claims: whether they let it go anywhere at all, and whether they tell it from other members. */
#include "base/hash.h"
#include "sched/rules/volumes.h"

#include <string.h>

static const char *resolve_bound(struct draft *draft, struct claim_use *use)
{
    const char *name = symbol_text(use->claim->volume);
    use->volume = cluster_find(draft->indexes->cluster, OBJECT_VOLUME, SYMBOL_NONE, name);
    if (!use->volume)
        return arena_printf(draft->arena, "is bound to the volume %s, which does not exist", name);
    if (use->volume->meta.problem)
        return arena_printf(draft->arena, "is bound to the volume %s: %s", name, use->volume->meta.problem);
    return NULL;
}

static const char *resolve_unbound(struct draft *draft, struct claim_use *use)
{
    const char *name = symbol_text(use->claim->storage_class);
    if (use->claim->volume || !*name)
        return "is not bound yet";
    use->class = cluster_find(draft->indexes->cluster, OBJECT_STORAGE_CLASS, SYMBOL_NONE, name);
    if (!use->class)
        return arena_printf(draft->arena, "is not bound, and its storage class %s does not exist", name);
    if (use->class->meta.problem)
        return arena_printf(draft->arena, "has the storage class %s: %s", name, use->class->meta.problem);
    return use->class->waits_for_consumer ? NULL : "is not bound yet";
}

static bool is_in_use(const struct draft *draft, const struct claim_use *use)
{
    pointers users = storage_index_users(storage_of(draft->indexes), use->claim->meta.namespace, use->name);
    SLICE_FOR_EACH (user, users)
        if (draft_sees(draft, *user))
            return true;
    return false;
}

/* Returns what is wrong with the claim, or NULL. */
static const char *resolve(struct draft *draft, const struct pod_spec *pod, bool ephemeral, struct claim_use *use)
{
    const struct claim_spec *claim = use->claim =
        cluster_find(draft->indexes->cluster, OBJECT_CLAIM, pod->meta.namespace, symbol_text(use->name));
    if (!claim)
        return ephemeral ? "has not been created yet" : "does not exist";
    if (claim->meta.problem)
        return arena_printf(draft->arena, "cannot be read: %s", claim->meta.problem);
    if (claim->meta.terminating)
        return "is being deleted";
    if (claim->lost)
        return "has lost its volume";
    if (ephemeral && (!claim->controller_uid || strcmp(claim->controller_uid, pod->meta.uid) != 0))
        return "was not created for this pod";
    if (claim->access_modes & ACCESS_ONCE_POD && is_in_use(draft, use))
        return "is ReadWriteOncePod, and another pod uses it";
    use->attachable = attachable_of(draft->indexes->cluster, claim);
    return claim->volume && claim->bind_completed ? resolve_bound(draft, use) : resolve_unbound(draft, use);
}

static void insert_by_size(claim_list *claims, const struct claim_use *use)
{
    struct claim_use *at = SLICE_PUSH(*claims);
    for (; at > claims->items && at[-1].claim->bytes > use->claim->bytes; at--)
        *at = at[-1];
    *at = *use;
}

static bool has_claim(claim_list claims, symbol name)
{
    SLICE_FOR_EACH (use, claims)
        if (use->name == name)
            return true;
    return false;
}

static void resolve_member(struct draft *draft, struct gang_claims *gang, struct member *member)
{
    const struct pod_spec *pod = member->pod->spec;
    claim_list *claims = &gang->of_member[member->index];
    SLICE_RESERVE(draft->arena, *claims, pod->claims.count);
    SLICE_FOR_EACH (wanted, pod->claims) {
        struct claim_use use = {.name = wanted->name};
        const char *wrong = resolve(draft, pod, wanted->ephemeral, &use);
        if (wrong) {
            member->error = (struct member_error){CAUSE_VOLUME, volumes_rule.name,
                                                  arena_printf(draft->arena, "pod %s needs the claim %s, which %s",
                                                               pod->meta.name, symbol_text(wanted->name), wrong)};
            claims->count = 0;
            return;
        }
        if (has_claim(*claims, use.name))
            continue;
        insert_by_size(claims, &use);
        ++*tally_at(&gang->users, draft->arena, use.name);
    }
}

bool claim_is_anonymous(const struct draft *draft, const struct gang_claims *gang, const struct claim_use *use)
{
    const struct storage_index *storage = storage_of(draft->indexes);
    if (tally_get(&gang->users, use->name) > 1 || is_in_use(draft, use))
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

static uint64_t digest_claims(const struct draft *draft, const struct gang_claims *gang, claim_list claims)
{
    uint64_t digest = 0;
    SLICE_FOR_EACH (use, claims) {
        if (!claim_is_anonymous(draft, gang, use))
            digest = hash_fold(digest, use->name);
        else
            digest = use->volume ? fold_volume(digest, use->volume) : fold_claim(digest, use->claim);
    }
    return digest;
}

void *claims_resolve(struct draft *draft)
{
    size_t count = 0;
    SLICE_FOR_EACH (member, draft->members)
        count += (*member)->pod->spec->claims.count;
    if (!count)
        return NULL;
    struct gang_claims *gang = ARENA_NEW(draft->arena, struct gang_claims, 1);
    gang->of_member = ARENA_NEW(draft->arena, claim_list, draft->members.count);
    SLICE_RESERVE(draft->arena, gang->choices, count);
    SLICE_FOR_EACH (member, draft->members)
        if (!(*member)->error.cause)
            resolve_member(draft, gang, *member);
    SLICE_FOR_EACH (member, draft->members)
        (*member)->key += digest_claims(draft, gang, gang->of_member[(*member)->index]);
    draft->steps += count;
    return gang;
}
