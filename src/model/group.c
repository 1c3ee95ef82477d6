#include "model/group.h"

#include "base/hash.h"

const char *group_phase_name(enum group_phase phase)
{
    static const char *const names[PHASE_COUNT] = {
        [PHASE_PENDING] = "Pending", [PHASE_INQUEUE] = "Inqueue",       [PHASE_RUNNING] = "Running",
        [PHASE_UNKNOWN] = "Unknown", [PHASE_COMPLETING] = "Completing", [PHASE_COMPLETED] = "Completed",
    };
    return names[phase];
}

static bool digest_membership(const struct subgroup_policy *policy, labels list, uint64_t *digest)
{
    *digest = hash_fold(0, (uintptr_t)policy);
    SLICE_FOR_EACH (key, policy->label_keys) {
        const struct label *label = labels_find(list, *key);
        if (!label)
            return false;
        *digest = hash_fold(*digest, label->value);
    }
    return requirements_match(policy->selector.all, list);
}

const struct subgroup_policy *group_find_subgroup(const struct group_spec *group, labels list, uint64_t *digest)
{
    SLICE_FOR_EACH (policy, group->subgroups)
        if (digest_membership(policy, list, digest))
            return policy;
    return NULL;
}
