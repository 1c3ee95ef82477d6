#include "sched/rules/taints.h"

const struct taint *taints_find_barring(const struct shape *shape, const struct node_spec *node)
{
    SLICE_FOR_EACH (taint, node->taints)
        if ((taint->effect == TAINT_NO_SCHEDULE || taint->effect == TAINT_NO_EXECUTE) &&
            !taint_is_tolerated(taint, shape->tolerations))
            return taint;
    return NULL;
}

uint32_t taints_count_discouraging(const struct shape *shape, const struct node_spec *node)
{
    uint32_t count = 0;
    SLICE_FOR_EACH (taint, node->taints)
        count += taint->effect == TAINT_PREFER_NO_SCHEDULE && !taint_is_tolerated(taint, shape->tolerations);
    return count;
}

bool taints_tolerate_cordon(const struct shape *shape)
{
    static symbol key;
    if (!key)
        key = symbol_intern("node.kubernetes.io/unschedulable");
    return taint_is_tolerated(&(struct taint){.key = key, .effect = TAINT_NO_SCHEDULE}, shape->tolerations);
}

char *taint_describe(const struct taint *barring)
{
    return g_strconcat(symbol_text(barring->key), barring->value ? "=" : "", symbol_text(barring->value),
                       barring->effect == TAINT_NO_EXECUTE ? ":NoExecute" : ":NoSchedule", NULL);
}
