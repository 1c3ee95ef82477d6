/* Follows the volumes of a pod that has its node and waits to be bound. */
#include "sched/rules/volumes.h"

#include <string.h>

static void list_writes(struct draft *draft, effect_list *writes)
{
    SLICE_FOR_EACH (choice, gang_claims(draft)->choices)
        *SLICE_APPEND(draft->arena, *writes) = *choice;
}

static bool assume(struct indexes *indexes, const struct effect *write)
{
    if (write->kind == EFFECT_BIND_VOLUME)
        storage_index_assume(storage_of(indexes), &write->volume);
    return false;
}

static bool explain_failed_write(const struct pod_spec *pod, const struct object *object, const char *message,
                                 struct reason *reason)
{
    SLICE_FOR_EACH (claim, pod->claims)
        if (object->kind == OBJECT_CLAIM && object->namespace == pod->meta.namespace &&
            strcmp(symbol_text(claim->name), object->name) == 0) {
            reason_set(reason, CAUSE_VOLUME, "claim %s could not be given a volume: %s", object->name,
                       message ? message : "the write was refused");
            return true;
        }
    return false;
}

static bool belongs_to(const struct pod_spec *pod, const struct gang *gang)
{
    const struct membership *membership = &pod->membership;
    return strcmp(gang->key.name, gang->lone ? pod->meta.name : symbol_text(membership->group)) == 0 &&
           gang->part == membership->part && gang->replica == membership->replica;
}

/* Another gang may be waiting for the same claim. */
static bool is_awaited_by_another(const struct indexes *indexes, const struct pod_spec *pod, symbol claim)
{
    pointers users = storage_index_users(storage_of(indexes), pod->meta.namespace, claim);
    SLICE_FOR_EACH (item, users) {
        const struct pod *user = *item;
        if (user->binding == BINDING_RESERVED && !belongs_to(pod, user->gang))
            return true;
    }
    return false;
}

static void release(struct indexes *indexes, const struct pod_spec *pod)
{
    SLICE_FOR_EACH (claim, pod->claims)
        if (!is_awaited_by_another(indexes, pod, claim->name))
            storage_index_forget(storage_of(indexes), pod->meta.namespace, claim->name);
}

struct state {
    enum readiness progress;
    const char *words;
};

static struct state judge_bound(const struct indexes *indexes, const struct claim_spec *claim, const struct node *node)
{
    const struct volume_spec *volume =
        cluster_find(indexes->cluster, OBJECT_VOLUME, SYMBOL_NONE, symbol_text(claim->volume));
    if (!volume) /* Its watch may be behind the claim's. */
        return (struct state){PREBIND_PENDING, "is bound to a volume that has not been seen yet"};
    if (volume->meta.problem || !node->spec || !volume_reaches(volume, node->spec))
        return (struct state){PREBIND_FAILED, "is bound to a volume that the chosen node cannot reach"};
    return (struct state){PREBIND_READY};
}

static struct state judge_static(const struct indexes *indexes, const struct claim_spec *claim,
                                 const struct assumed_volume *assumed)
{
    const struct volume_spec *volume =
        cluster_find(indexes->cluster, OBJECT_VOLUME, SYMBOL_NONE, assumed->choice.volume->meta.name);
    if (!volume || (!volume_names_claim(volume, claim) && (assumed->seen || volume->claim_name)))
        return (struct state){PREBIND_FAILED, "has lost the volume that was chosen for it"};
    return (struct state){PREBIND_PENDING, "is being bound to its volume"};
}

static struct state judge(const struct indexes *indexes, const struct pod *pod, symbol name)
{
    const struct claim_spec *claim =
        cluster_find(indexes->cluster, OBJECT_CLAIM, pod->spec->meta.namespace, symbol_text(name));
    if (!claim || claim->meta.terminating)
        return (struct state){PREBIND_FAILED, "has been deleted"};
    if (claim->meta.problem || claim->lost)
        return (struct state){PREBIND_FAILED, "can no longer be used"};
    if (claim->volume && claim->bind_completed)
        return judge_bound(indexes, claim, pod->node);
    const struct assumed_volume *assumed = storage_index_assumed(storage_of(indexes), claim);
    if (assumed && strcmp(assumed->choice.claim->meta.uid, claim->meta.uid) != 0)
        return (struct state){PREBIND_FAILED, "has been replaced"};
    if (assumed && assumed->choice.volume)
        return judge_static(indexes, claim, assumed);
    if (claim->selected_node ? claim->selected_node != pod->node->name && !claim_spans_nodes(claim)
                             : assumed && assumed->seen)
        return (struct state){PREBIND_FAILED, "could not be provisioned for the chosen node"};
    return (struct state){PREBIND_PENDING, "is being provisioned"};
}

static enum readiness check(struct indexes *indexes, const struct pod *pod, struct reason *reason)
{
    enum readiness progress = PREBIND_READY;
    SLICE_FOR_EACH (claim, pod->spec->claims) {
        struct state state = judge(indexes, pod, claim->name);
        if (state.progress <= progress)
            continue;
        progress = state.progress;
        reason_set(reason, CAUSE_VOLUME, "pod %s needs the claim %s, which %s", pod->spec->meta.name,
                   symbol_text(claim->name), state.words);
    }
    return progress;
}

const struct rule_prebind volume_prebind = {list_writes, assume, check, explain_failed_write, release};
