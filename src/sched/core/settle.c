/* These play the API server's part, for commands that only ask what would happen. */
#include "sched/core/internal.h"

struct answer {
    enum event_kind kind;
    const struct object *object; /* Retained, since one answer may free what the next is about. */
};

void core_put_all(struct core *core, const GPtrArray *objects, int64_t now_ms)
{
    ARRAY_FOR_EACH (const struct object, object, objects)
        core_step(core, &(struct event){.kind = EVENT_PUT, .now_ms = now_ms, .object = object});
}

static void note_answer(GArray *answers, const struct effect *effect)
{
    struct answer answer;
    if (effect->kind == EFFECT_BIND)
        answer = (struct answer){EVENT_BIND_ANSWERED, &effect->pod->meta};
    else if (effect->kind == EFFECT_EVICT)
        answer = (struct answer){EVENT_DELETE, &effect->pod->meta};
    else if (effect->kind == EFFECT_REREAD_GROUP)
        answer = (struct answer){EVENT_GROUP_REREAD, &effect->gang->spec->meta};
    else
        return;
    object_retain(answer.object);
    g_array_append_val(answers, answer);
}

static void set_settling(struct core *core, bool is_settling)
{
    core->is_settling = core->reports_at_once = core->pending.skips_rests = core->lifecycle.assumes_prebind =
        core->attempts.assumes_cleanup = is_settling;
}

static void run_passes(struct core *core, int64_t now_ms, void (*visit)(const struct effect *, void *), void *context)
{
    g_autoptr(GArray) answers = g_array_new(false, false, sizeof(struct answer));
    for (int64_t due_ms = now_ms; due_ms <= now_ms; g_array_set_size(answers, 0)) {
        const struct effects *effects = core_step(core, &(struct event){.kind = EVENT_PASS, .now_ms = now_ms});
        due_ms = effects->wake_at_ms;
        for (size_t i = 0; i < effects->count; i++) {
            if (visit)
                visit(&effects->items[i], context);
            if (core->is_settling || effects->items[i].kind == EFFECT_REREAD_GROUP)
                note_answer(answers, &effects->items[i]);
        }
        GARRAY_FOR_EACH (struct answer, answer, answers) {
            due_ms = core_step(core, &(struct event){answer->kind, now_ms, answer->object, BIND_DONE})->wake_at_ms;
            object_release(answer->object);
        }
    }
}

void core_run_passes(struct core *core, int64_t now_ms)
{
    core->reports_at_once = true;
    run_passes(core, now_ms, NULL, NULL);
    core->reports_at_once = false;
}

void core_settle(struct core *core, int64_t now_ms, void (*visit)(const struct effect *, void *), void *context)
{
    set_settling(core, true);
    run_passes(core, now_ms, visit, context);
    set_settling(core, false);
}
