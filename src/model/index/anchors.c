#include "model/index/anchors.h"

#include "base/hash.h"

static uint64_t anchor(symbol shelf, symbol key, symbol value)
{
    return shelf ? hash_fold(shelf, multimap_pair(key, value)) : multimap_pair(key, value);
}

static void put_under(struct multimap *anchors, symbol shelf, const struct requirement *requirement, const void *item,
                      bool present)
{
    SLICE_FOR_EACH (value, requirement->values)
        multimap_put(anchors, anchor(shelf, requirement->key, *value), item, present);
}

/* The least crowded label tells best: a job's name rather than its framework's. */
static const struct requirement *rarest(const struct multimap *anchors, symbol shelf, requirements all)
{
    const struct requirement *best = NULL;
    uint64_t least = UINT64_MAX;
    SLICE_FOR_EACH (requirement, all) {
        if (requirement->op != MATCH_IN)
            continue;
        uint64_t crowd = 0;
        SLICE_FOR_EACH (value, requirement->values)
            crowd += multimap_get(anchors, anchor(shelf, requirement->key, *value)).count;
        if (crowd < least) {
            best = requirement;
            least = crowd;
        }
    }
    return best;
}

void anchors_put(struct multimap *anchors, symbol shelf, requirements all, const void *item, bool present)
{
    const struct requirement *chosen = rarest(anchors, shelf, all);
    if (!chosen)
        multimap_put(anchors, anchor(shelf, SYMBOL_NONE, SYMBOL_NONE), item, present);
    else if (present)
        put_under(anchors, shelf, chosen, item, true);
    else
        SLICE_FOR_EACH (requirement, all)
            put_under(anchors, shelf, requirement, item, false);
}

bool anchors_visit(const struct multimap *anchors, symbol shelf, labels list,
                   bool (*visit)(void *context, const void *item), void *context)
{
    if (multimap_is_empty(anchors))
        return false;
    for (uint32_t i = 0; i <= list.count; i++) {
        struct label label = i < list.count ? list.items[i] : (struct label){0};
        pointers items = multimap_get(anchors, anchor(shelf, label.key, label.value));
        SLICE_FOR_EACH (item, items)
            if (visit(context, *item))
                return true;
    }
    return false;
}
