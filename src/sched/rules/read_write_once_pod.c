/* Only one member can have a ReadWriteOncePod claim. If a pod on a node has it, volume_claims.c says so. */
#include "sched/rules/volumes.h"

static void *prepare(struct draft *draft, struct podset *podset)
{
    claim_list claims = member_claims(podset_next(podset));
    SLICE_FOR_EACH (use, claims)
        if (use->claim->access_modes & ACCESS_ONCE_POD && tally_get(&gang_claims(draft)->users, use->name) > 1)
            return podset;
    return NULL;
}

static bool filter(void *state, uint32_t node G_GNUC_UNUSED)
{
    const struct podset *podset = state;
    claim_list claims = member_claims(podset_next(podset));
    SLICE_FOR_EACH (use, claims)
        if (tally_get(&gang_claims(podset->draft)->holders, use->name))
            return false;
    return true;
}

static void count_holder(const struct podset *podset, int32_t delta)
{
    claim_list claims = member_claims(podset_next(podset));
    SLICE_FOR_EACH (use, claims)
        if (use->claim->access_modes & ACCESS_ONCE_POD)
            *tally_at(&gang_claims(podset->draft)->holders, podset->draft->arena, use->name) += delta;
}

static void assign(void *podset, uint32_t node G_GNUC_UNUSED)
{
    count_holder(podset, +1);
}

static void unassign(void *podset, uint32_t node G_GNUC_UNUSED)
{
    count_holder(podset, -1);
}

/* The members of a podset have the same shared claims. */
static uint64_t bound(void *podset G_GNUC_UNUSED, slot_list slots G_GNUC_UNUSED)
{
    return 1;
}

const struct rule read_write_once_pod_rule = {
    .name = "read-write-once-pod",
    .phrase = "a ReadWriteOncePod claim",
    .detail = "cannot share its ReadWriteOncePod claim",
    .cause = CAUSE_VOLUME,
    .concerns = pod_has_claims,
    .prepare = prepare,
    .filter = filter,
    .assign = assign,
    .unassign = unassign,
    .bound = bound,
};
