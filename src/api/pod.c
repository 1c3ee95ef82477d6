#include "api/decode/pod.h"

#include "api/dialects/dialect.h"
#include "api/pod_origin.h"
#include "api/specs.h"
#include "api/syntax/annotations.h"
#include "api/syntax/times.h"

#include <string.h>

enum { DEFAULT_GRACE_SECONDS = 30 };

static void find_fields(struct reader *reader, struct pod_fields *fields)
{
    READ_FIELDS(reader, json_get(reader->root, "spec"), {"containers", &fields->containers},
                {"initContainers", &fields->init_containers}, {"resources", &fields->resources},
                {"overhead", &fields->overhead}, {"resourceClaims", &fields->resource_claims},
                {"volumes", &fields->volumes}, {"hostNetwork", &fields->host_network}, {"nodeName", &fields->node},
                {"nodeSelector", &fields->node_selector}, {"affinity", &fields->affinity},
                {"tolerations", &fields->tolerations}, {"topologySpreadConstraints", &fields->spread},
                {"schedulerName", &fields->scheduler}, {"schedulingGates", &fields->gates},
                {"priority", &fields->priority}, {"priorityClassName", &fields->priority_class},
                {"preemptionPolicy", &fields->preemption_policy}, {"terminationGracePeriodSeconds", &fields->grace},
                {"activeDeadlineSeconds", &fields->deadline}, {"hostUsers", &fields->host_users});
    READ_FIELDS(reader, json_get(reader->root, "status"), {"phase", &fields->phase}, {"reason", &fields->reason},
                {"message", &fields->message}, {"conditions", &fields->conditions}, {"startTime", &fields->start_time},
                {"containerStatuses", &fields->container_statuses},
                {"initContainerStatuses", &fields->init_container_statuses}, {"resources", &fields->status_resources},
                {"allocatedResources", &fields->status_allocated}, {"resourceClaimStatuses", &fields->claim_statuses},
                {"extendedResourceClaimStatus", &fields->extended_claim},
                {"nodeAllocatableResourceClaimStatuses", &fields->claimed_resources});
}

static bool was_rejected(const struct pod_fields *fields)
{
    static const char *const reasons[] = {
        "UnexpectedAdmissionError", "NodeAffinity",      "NodePorts", "TaintToleration",
        "TopologyAffinityError",    "SMTAlignmentError", NULL};
    const char *reason = json_string_or(fields->reason, "");
    return g_str_has_prefix(reason, "OutOf") || g_strv_contains(reasons, reason) ||
           g_str_has_prefix(json_string_or(fields->message, ""), "Pod was rejected");
}

/* NEVER unless every container says when. */
static int64_t read_end(const struct pod_fields *fields)
{
    int64_t last_ms = 0;
    JSON_FOR_EACH (status, fields->container_statuses) {
        int64_t finished_ms;
        if (!time_parse(json_string(json_path(status, "state.terminated.finishedAt")), &finished_ms))
            return NEVER;
        last_ms = MAX(last_ms, finished_ms);
    }
    return last_ms ? last_ms : NEVER;
}

/* A deletionTimestamp is the end of the grace period, and not the time of the request. */
static int64_t read_deletion_request(struct reader *reader, const struct pod_spec *pod)
{
    if (!pod->meta.terminating)
        return NEVER;
    int64_t seconds = json_integer_or(json_path(reader->root, "metadata.deletionGracePeriodSeconds"), INT32_MAX);
    return pod->deletion_ms - CLAMP(seconds, 0, INT32_MAX) * SECOND_MS;
}

static void read_status(struct reader *reader, struct pod_fields *fields, struct pod_spec *pod)
{
    int phase = READ_CHOICE(reader, fields->phase, "Pending", "Running", "Succeeded", "Failed", "Unknown");
    pod->phase = phase > POD_FAILED ? POD_RUNNING : phase;
    pod->rejected = pod->phase == POD_FAILED && was_rejected(fields);
    pod->started_ms = read_time(reader, fields->start_time);
    if (pod->meta.terminating)
        pod->deletion_ms = read_time(reader, json_path(reader->root, "metadata.deletionTimestamp"));

    int64_t interrupted_ms = read_deletion_request(reader, pod);
    JSON_FOR_EACH (condition, fields->conditions) {
        struct json type = json_get(condition, "type");
        if (json_string_is(type, "DisruptionTarget") && json_string_is(json_get(condition, "status"), "True")) {
            pod->disruption = disruption_named(json_string_or(json_get(condition, "reason"), ""));
            int64_t since_ms = read_time(reader, json_get(condition, "lastTransitionTime"));
            interrupted_ms = MIN(interrupted_ms, since_ms);
        }
        if (json_string_is(type, "PodResizePending"))
            fields->resize_infeasible = json_string_is(json_get(condition, "reason"), "Infeasible");
        if (!json_string_is(type, "PodScheduled"))
            continue;
        if (json_string_is(json_get(condition, "status"), "False"))
            pod->condition_digest = reason_digest(json_string_or(json_get(condition, "reason"), ""),
                                                  json_string(json_get(condition, "message")));
        else if (!pod->started_ms)
            pod->started_ms = read_time(reader, json_get(condition, "lastTransitionTime"));
    }
    pod->ended_first = interrupted_ms != NEVER && read_end(fields) < interrupted_ms;
}

static void read_claims(struct reader *reader, struct json volumes, struct pod_spec *pod)
{
    uint32_t count = 0;
    volumes = read_list(reader, volumes);
    JSON_FOR_EACH (volume, volumes)
        count += json_present(json_get(volume, "persistentVolumeClaim")) || json_present(json_get(volume, "ephemeral"));
    SLICE_RESERVE(reader->arena, pod->claims, count);
    for (struct json volume = json_first(volumes); pod->claims.count < count; volume = json_next(volume)) {
        struct json source = json_get(volume, "persistentVolumeClaim");
        if (json_present(source)) {
            SLICE_PUSH(pod->claims)->name = read_symbol(reader, read_required(reader, source, "claimName"));
        } else if (json_present(json_get(volume, "ephemeral"))) {
            g_autofree char *name =
                g_strconcat(pod->meta.name, "-", read_text(reader, read_required(reader, volume, "name")), NULL);
            *SLICE_PUSH(pod->claims) = (struct pod_claim){arena_symbol(reader->arena, name), .ephemeral = true};
        }
    }
}

static void read_priority(struct reader *reader, const struct pod_fields *fields, struct decoded_pod *decoded)
{
    struct pod_spec *pod = &decoded->spec;
    pod->rank = pod->priority = read_integer(reader, fields->priority, INT32_MIN, INT32_MAX, 0);
    pod->never_preempts = read_never_preempts(reader, fields->preemption_policy);
    decoded->origin.states_priority = json_present(fields->priority);
    decoded->origin.priority_class = read_symbol(reader, fields->priority_class);
    /* No other class may have a name that begins so. */
    pod->never_victim = g_str_has_prefix(symbol_text(decoded->origin.priority_class), "system-") ||
                        strcmp(symbol_text(pod->meta.namespace), "kube-system") == 0 || read_never_victim(reader);
}

static void read_runtime(struct reader *reader, const struct pod_fields *fields, struct pod_spec *pod)
{
    pod->options = read_gang_options(reader);
    int64_t seconds = read_integer(reader, fields->deadline, 0, UINT32_MAX, 0);
    if (seconds && (!pod->options.max_runtime_ms || seconds * SECOND_MS < pod->options.max_runtime_ms))
        pod->options.max_runtime_ms = seconds * SECOND_MS;
    seconds = read_integer(reader, fields->grace, INT64_MIN, INT64_MAX, DEFAULT_GRACE_SECONDS);
    pod->grace_seconds = CLAMP(seconds, 0, INT32_MAX);
}

/* A Deployment names each ReplicaSet after itself and the hash that it puts on the pods. */
static symbol read_deployment(struct reader *reader, struct json controller, const struct pod_spec *pod)
{
    if (!json_string_is(json_get(controller, "kind"), "ReplicaSet"))
        return SYMBOL_NONE;
    const char *name = json_string_or(json_get(controller, "name"), ""), *dash = strrchr(name, '-');
    if (!dash || !json_string_is(json_get(reader->labels, "pod-template-hash"), dash + 1))
        return SYMBOL_NONE;
    g_autofree char *deployment =
        g_strdup_printf("%s/%.*s", symbol_text(pod->meta.namespace), (int)(dash - name), name);
    return arena_symbol(reader->arena, deployment);
}

static struct owner find_owner(struct reader *reader, const struct decoded_pod *pod)
{
    struct owner owner = pod->origin.controller;
    if (!pod->spec.deployment)
        return owner;
    const char *name = symbol_text(pod->spec.deployment) + strlen(symbol_text(pod->spec.meta.namespace)) + 1;
    return (struct owner){owner.api_version, arena_symbol(reader->arena, "Deployment"),
                          arena_symbol(reader->arena, name)};
}

static bool is_service_kind(const char *kind)
{
    static const char *const kinds[] = {"ReplicaSet", "StatefulSet", "ReplicationController", NULL};
    return g_strv_contains(kinds, kind);
}

static bool names_implied_group(const struct decoded_pod *pod, const char *group)
{
    symbol owner = pod->origin.controller.uid;
    return g_str_has_prefix(group, IMPLIED_GROUP_PREFIX) &&
           strcmp(group + strlen(IMPLIED_GROUP_PREFIX), owner ? symbol_text(owner) : pod->spec.meta.uid) == 0;
}

/* A group that the user named wins over the one named after the owner, which Volcano's controller puts on any pod. */
static void read_membership(struct reader *reader, struct decoded_pod *decoded)
{
    decoded->origin.ask = decode_group_ask(reader->arena, reader->root);
    bool implied = decoded->origin.ask;
    for (int precedence = 0; precedence < DIALECT_COUNT; precedence++) {
        struct membership membership = dialect_read_membership(reader, precedence);
        if (membership.dialect == DIALECT_VOLCANO && names_implied_group(decoded, symbol_text(membership.group))) {
            implied = decoded->origin.group_annotated = true;
        } else if (membership.group) {
            decoded->spec.membership = membership;
            return;
        }
    }
    if (implied)
        pod_join_implied_group(&decoded->spec);
}

static void read_as_member(struct reader *reader, struct decoded_pod *decoded)
{
    struct pod_spec *pod = &decoded->spec;
    read_membership(reader, decoded);
    pod->task = read_symbol(reader, reader_annotation_or_label(reader, TASK_ANNOTATION));
    pod->controller = decoded->origin.controller.uid;
    pod->completion_index = read_symbol(reader, reader_annotation_or_label(reader, COMPLETION_INDEX_ANNOTATION));
    pod->start_mark = read_symbol(reader, reader_annotation(reader, START_ANNOTATION));
    if (!pod->node) {
        pod->scale_up_mark = read_symbol(reader, reader_annotation(reader, SCALE_UP_ANNOTATION));
        pod->consumes_request = json_present(reader_annotation(reader, CONSUME_REQUEST_ANNOTATION));
    }
    int64_t rank;
    const char *text = read_text(reader, reader_annotation(reader, TASK_PRIORITY_ANNOTATION));
    decoded->origin.states_rank = text && g_ascii_string_to_signed(text, 10, INT32_MIN, INT32_MAX, &rank, NULL);
    if (decoded->origin.states_rank)
        pod->rank = rank;
}

/* Only to tell the owner of a group why its pods do not count, so nothing here is a fault of the pod. */
static void read_as_stray(const struct reader *reader, struct pod_spec *pod, const char *scheduler)
{
    struct reader lenient = *reader;
    lenient.problem = NULL;
    for (int precedence = 0; precedence < DIALECT_COUNT && !pod->stray_group; precedence++)
        pod->stray_group = dialect_read_membership(&lenient, precedence).group;
    g_free(lenient.problem);
    if (pod->stray_group)
        pod->stray_scheduler = arena_symbol(reader->arena, scheduler);
}

void read_pod(struct reader *reader, void *spec)
{
    struct decoded_pod *decoded = spec;
    struct pod_spec *pod = spec;
    struct pod_fields fields = {0};
    find_fields(reader, &fields);
    const char *scheduler = read_text(reader, fields.scheduler);
    scheduler = scheduler && *scheduler ? scheduler : "default-scheduler";
    pod->ours = g_strv_contains(reader->decoder->scheduler_names, scheduler);
    pod->node = read_symbol(reader, fields.node);
    if (!pod->node)
        pod->nominated_node = read_symbol(reader, json_path(reader->root, "status.nominatedNodeName"));
    pod->gated = json_count(read_typed(reader, fields.gates, JSON_ARRAY)) > 0;
    pod->labels = read_labels(reader, reader->labels);
    read_status(reader, &fields, pod);
    read_priority(reader, &fields, decoded);
    read_runtime(reader, &fields, pod);
    read_claims(reader, fields.volumes, pod);

    struct json controller = reader_controller(reader);
    pod->has_controller = json_present(controller);
    pod->deployment = read_deployment(reader, controller, pod);
    pod->resident = json_string_is(json_get(controller, "kind"), "DaemonSet") ||
                    json_present(reader_annotation(reader, MIRROR_POD_ANNOTATION));
    pod->is_service = is_service_kind(json_string_or(json_get(controller, "kind"), ""));
    if (pod->ours) {
        decoded->origin.controller = read_owner(reader, controller);
        pod->owner = find_owner(reader, decoded);
        read_as_member(reader, decoded);
    } else {
        read_as_stray(reader, pod, scheduler);
    }
    pod->shape = shape_hold(reader->arena, read_pod_shape(reader, &fields, pod));
    shape_release(pod->shape);
    pod->devices = read_pod_devices(reader, &fields, pod);
}
