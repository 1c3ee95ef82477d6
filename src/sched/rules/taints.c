#include "sched/rules/taints.h"

static bool accepts_value(const struct toleration *toleration, symbol value)
{
    switch (toleration->op) {
    case TOLERATE_EQUAL: return toleration->value == value;
    case TOLERATE_EXISTS: return true;
    case TOLERATE_GREATER: return value_is_greater(value, toleration->value);
    case TOLERATE_LESS: return value_is_greater(toleration->value, value);
    case TOLERATE_NOTHING: return false;
    }
    return false;
}

static bool is_tolerated(const struct shape *shape, const struct taint *taint)
{
    SLICE_FOR_EACH (toleration, shape->tolerations)
        if ((toleration->effect == TAINT_ANY_EFFECT || toleration->effect == taint->effect) &&
            (!toleration->key || toleration->key == taint->key) && accepts_value(toleration, taint->value))
            return true;
    return false;
}

const struct taint *taints_find_barring(const struct shape *shape, const struct node_spec *node)
{
    SLICE_FOR_EACH (taint, node->taints)
        if ((taint->effect == TAINT_NO_SCHEDULE || taint->effect == TAINT_NO_EXECUTE) && !is_tolerated(shape, taint))
            return taint;
    return NULL;
}

uint32_t taints_count_discouraging(const struct shape *shape, const struct node_spec *node)
{
    uint32_t count = 0;
    SLICE_FOR_EACH (taint, node->taints)
        count += taint->effect == TAINT_PREFER_NO_SCHEDULE && !is_tolerated(shape, taint);
    return count;
}

bool taints_tolerate_cordon(const struct shape *shape)
{
    static symbol key;
    if (!key)
        key = symbol_intern("node.kubernetes.io/unschedulable");
    return is_tolerated(shape, &(struct taint){.key = key, .effect = TAINT_NO_SCHEDULE});
}

char *taint_describe(const struct taint *barring)
{
    return g_strconcat(symbol_text(barring->key), barring->value ? "=" : "", symbol_text(barring->value),
                       barring->effect == TAINT_NO_EXECUTE ? ":NoExecute" : ":NoSchedule", NULL);
}
