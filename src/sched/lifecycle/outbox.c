#include "sched/lifecycle/outbox.h"

const uint32_t size_class_limits[SIZE_CLASS_COUNT] = {1, 8, 64, 512, UINT32_MAX};
const int64_t wait_bucket_limits_ms[WAIT_BUCKET_COUNT] = {
    SECOND_MS, 10 * SECOND_MS, MINUTE_MS,    5 * MINUTE_MS, 15 * MINUTE_MS,
    HOUR_MS,   4 * HOUR_MS,    12 * HOUR_MS, 48 * HOUR_MS,  NEVER,
};

/* A gang's effects come in a row, and share their texts. */
static const char *keep(struct outbox *outbox, const char *text, const char *last)
{
    if (!text || (last && g_str_equal(text, last)))
        return text ? last : NULL;
    if (!outbox->texts)
        outbox->texts = g_string_chunk_new(1024);
    return g_string_chunk_insert(outbox->texts, text);
}

void outbox_send(struct outbox *outbox, struct effect effect)
{
    guint count = outbox->effects->len;
    const struct effect *last = count ? &g_array_index(outbox->effects, struct effect, count - 1) : NULL;
    effect.message = keep(outbox, effect.message, last ? last->message : NULL);
    effect.start_mark = keep(outbox, effect.start_mark, last ? last->start_mark : NULL);
    effect.scale_up_mark = keep(outbox, effect.scale_up_mark, last ? last->scale_up_mark : NULL);
    effect.provisioning_request = keep(outbox, effect.provisioning_request, last ? last->provisioning_request : NULL);
    outbox->counters.evictions[effect.why] += effect.kind == EFFECT_EVICT;
    if (effect.pod) /* The cluster may replace its copy within the step. */
        object_retain(&effect.pod->meta);
    arena_retain(effect.claim ? effect.claim->arena : NULL);
    g_array_append_val(outbox->effects, effect);
}

void outbox_empty(struct outbox *outbox)
{
    GARRAY_FOR_EACH (struct effect, effect, outbox->effects) {
        object_release((const struct object *)effect->pod);
        arena_destroy(effect->claim ? effect->claim->arena : NULL);
    }
    if (outbox->effects->len)
        g_array_set_size(outbox->effects, 0);
    g_clear_pointer(&outbox->texts, g_string_chunk_free);
}

void outbox_count_start(struct outbox *outbox, uint32_t quorum, int64_t wait_ms)
{
    int size = 0, bucket = 0;
    while (quorum > size_class_limits[size])
        size++;
    while (wait_ms > wait_bucket_limits_ms[bucket])
        bucket++;
    outbox->counters.gangs_started++;
    outbox->counters.waits[size][bucket]++;
    outbox->counters.wait_sum_ms[size] = saturating_add(outbox->counters.wait_sum_ms[size], wait_ms);
}
