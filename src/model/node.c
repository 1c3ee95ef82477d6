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
