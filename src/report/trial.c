#include "report/trial.h"

struct trial trial_begin(const struct cluster_snapshot *snapshot, const struct gang *gang)
{
    return (struct trial){
        snapshot, gang, g_ptr_array_new_with_free_func(object_release_data), {.victims = g_ptr_array_new()}};
}

void trial_end(struct trial *trial)
{
    g_ptr_array_unref(trial->changes);
    g_ptr_array_unref(trial->outcome.victims);
}

void trial_undo(struct trial *trial, guint kept)
{
    g_ptr_array_set_size(trial->changes, kept);
}

void *trial_edit(struct trial *trial, const struct object *object, size_t size)
{
    struct object *copy = object_copy(object, size);
    g_ptr_array_add(trial->changes, copy);
    return copy;
}

void trial_edit_shapes(struct trial *trial, void (*edit)(struct shape *draft, const void *context), const void *context)
{
    LIST_FOR_EACH (struct pod, pod, &trial->gang->members, gang_link) {
        if (!pod_is_waiting(pod))
            continue;
        struct shape *draft = shape_draft_from(pod->spec->shape);
        edit(draft, context);

        const struct shape *shape = shape_seal(draft);
        struct pod_spec *copy = TRIAL_EDIT(trial, pod->spec);
        copy->shape = shape_hold(copy->meta.arena, shape);
        shape_release(shape);
    }
}

bool trial_starts(struct trial *trial)
{
    return core_would_start(trial->snapshot->core, trial->gang, trial->changes, &trial->outcome);
}

bool trial_helps(struct trial *trial)
{
    bool starts = trial->changes->len && trial_starts(trial);
    trial_undo(trial, 0);
    return starts;
}

enum cause trial_cause(const struct trial *trial)
{
    return core_view_gang(trial->snapshot->core, trial->gang).status->reason.cause;
}

static bool starts_at(struct trial *trial, struct knob knob, uint32_t size)
{
    guint kept = trial->changes->len;
    knob.apply(trial, size, knob.context);
    bool starts = trial_starts(trial);
    trial_undo(trial, kept);
    return starts;
}

/* A right guess is confirmed in two tries, and a hopeless change dropped in two. */
uint32_t trial_least(struct trial *trial, struct knob knob)
{
    if (knob.most == 0)
        return 0;
    uint32_t too_little = 0, enough = CLAMP(knob.guess, 1, knob.most);
    bool guess_is_enough = starts_at(trial, knob, enough);
    if (!guess_is_enough) {
        if (enough == knob.most || !starts_at(trial, knob, knob.most))
            return 0;
        too_little = enough;
        enough = knob.most;
    }
    for (uint32_t stride = 1; enough - too_little > 1; stride = MIN(stride * 2, knob.most)) {
        uint32_t step = MIN(stride, (enough - too_little) / 2);
        uint32_t size = guess_is_enough ? enough - step : too_little + step;
        *(starts_at(trial, knob, size) ? &enough : &too_little) = size;
    }
    return enough;
}
