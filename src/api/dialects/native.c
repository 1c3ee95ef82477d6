/* The PodGroup of Kubernetes 1.36 (v1alpha2) and 1.37 (v1alpha3 and v1beta1). */
#include "api/dialects/dialect.h"

#define CONDITION_OF_1_36 "PodGroupScheduled"
#define CONDITION_OF_1_37 "PodGroupInitiallyScheduled"

static struct membership read_membership(struct reader *reader, struct json field)
{
    if (!json_present(field))
        return (struct membership){0};
    return (struct membership){read_symbol(reader, read_required(reader, field, "podGroupName"))};
}

/* A word in 1.36, and an object with one member in 1.37. */
static bool read_evicted_whole(struct reader *reader, struct json mode)
{
    if (json_type(mode) == JSON_OBJECT)
        return json_present(json_get(mode, "all"));
    return READ_CHOICE(reader, mode, "Pod", "PodGroup");
}

static const char *read_topology(struct reader *reader, struct json constraints, struct group_spec *group)
{
    struct json topology = read_list(reader, read_member(reader, constraints, "topology"));
    if (json_count(topology) == 0)
        return NULL;
    symbol key = read_symbol(reader, read_required(reader, json_first(topology), "key"));
    bool has_other_key = group->options.required_topology && group->options.required_topology != key;
    group->options.required_topology = key;
    return json_count(topology) > 1 || has_other_key ? "more than one required topology key" : NULL;
}

static void read_native_group(struct reader *reader, struct group_spec *group, struct stored_status *stored)
{
    struct json spec = read_required(reader, reader->root, "spec");
    group->min_member = read_native_policy(reader, spec, "schedulingPolicy");
    group->evicted_whole = read_evicted_whole(reader, json_get(spec, "disruptionMode"));
    group->never_preempts = read_never_preempts(reader, json_get(spec, "preemptionPolicy"));
    group->priority_class = read_symbol(reader, json_get(spec, "priorityClassName"));
    group->priority = read_integer(reader, json_get(spec, "priority"), INT32_MIN, INT32_MAX, 0);
    group->has_priority = group->priority != 0; /* The server writes 0 where no class is named. */

    const char *unsupported = read_topology(reader, json_get(spec, "schedulingConstraints"), group);
    if (json_count(json_get(spec, "resourceClaims")))
        unsupported = "spec.resourceClaims";
    if (json_present(json_get(spec, "parentCompositePodGroupName")))
        unsupported = "spec.parentCompositePodGroupName";
    group->unsupported = arena_symbol(reader->arena, unsupported);

    JSON_FOR_EACH (item, json_path(reader->root, "status.conditions")) {
        struct json type = json_get(item, "type");
        if (json_string_is(type, CONDITION_OF_1_36) || json_string_is(type, CONDITION_OF_1_37))
            stored->condition = condition_read(reader, item);
        if (json_string_is(type, "DisruptionTarget"))
            stored->disruption = condition_read(reader, item);
    }
    if (stored->disruption.holds)
        group->stored_disruption = disruption_named(stored->disruption.reason);
    group->stored_phase = stored->condition.holds ? PHASE_RUNNING : PHASE_PENDING;
}

/* True from the gang's eviction until it has started again. */
static bool encode_disruption_target(struct api_request *request, const struct api_served *served,
                                     const struct group_spec *group, const struct group_status *status, int64_t now_ms)
{
    const struct condition *old = &((const struct stored_status *)group->dialect_data)->disruption;
    if (old->holds ? !group_has_started(status) : !status->disruption)
        return false;
    struct condition condition = {
        .type = "DisruptionTarget",
        .holds = !old->holds,
        .reason = old->holds ? "Scheduled" : disruption_reason(status->disruption),
        .message = disruption_message(status->disruption),
        .since_ms = now_ms,
        .observed_generation = group->generation,
    };
    encode_condition(request, group_path(group, served, "status"), &group->meta, false, &condition);
    return true;
}

static bool encode_scheduled(struct api_request *request, const struct api_served *served,
                             const struct group_spec *group, const struct group_status *status, int64_t now_ms)
{
    const struct condition *old = &((const struct stored_status *)group->dialect_data)->condition;
    bool started = group_has_started(status);
    if (old->holds || (!started && !status->reason.cause)) /* The condition never goes back from True. */
        return false;
    struct condition condition = {
        .type = g_strcmp0(served->version, "v1alpha2") == 0 ? CONDITION_OF_1_36 : CONDITION_OF_1_37,
        .holds = started,
        .reason = started ? "Scheduled" : "Unschedulable",
        .message = started ? "" : status->reason.message,
        .since_ms = !started && old->since_ms ? old->since_ms : now_ms,
        .observed_generation = group->generation,
    };
    if (condition_says_the_same(&condition, old))
        return false;
    /* A False that comes late must not replace a True. */
    encode_condition(request, group_path(group, served, "status"), &group->meta, !started, &condition);
    return true;
}

/* One at a time: the core speaks again when the object has changed. */
static bool encode_status(struct api_request *request, const struct api_served *served, const struct group_spec *group,
                          const struct group_status *status, int64_t now_ms)
{
    return encode_disruption_target(request, served, group, status, now_ms) ||
           encode_scheduled(request, served, group, status, now_ms);
}

const struct dialect native_dialect = {
    .kind = {"PodGroup",
             "podgroups",
             "scheduling.k8s.io",
             {"v1beta1", "v1alpha3", "v1alpha2"},
             OBJECT_GROUP,
             DIALECT_NATIVE,
             .namespaced = true},
    .precedence = 0,
    .permissions = WANTS_PATCH | NEEDS_STATUS_PATCH,
    .pod_field = "schedulingGroup",
    .read_membership = read_membership,
    .read_group = read_native_group,
    .encode_status = encode_status,
};
