#include "model/node.h"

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

bool taint_is_tolerated(const struct taint *taint, tolerations list)
{
    SLICE_FOR_EACH (toleration, list)
        if ((toleration->effect == TAINT_ANY_EFFECT || toleration->effect == taint->effect) &&
            (!toleration->key || toleration->key == taint->key) && accepts_value(toleration, taint->value))
            return true;
    return false;
}

bool node_has_failed(const struct node_spec *spec)
{
    const char *const *failures =
        NAMES("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable", "node.kubernetes.io/out-of-service");
    SLICE_FOR_EACH (taint, spec->taints)
        if (g_strv_contains(failures, symbol_text(taint->key)))
            return true;
    return false;
}
