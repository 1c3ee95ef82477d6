/* The PodGroup of scheduling.x-k8s.io, which the Coscheduling plugin defines. */
#include "api/dialects/dialect.h"

static struct membership read_membership(struct reader *reader, struct json field G_GNUC_UNUSED)
{
    return (struct membership){read_symbol(reader, json_get(reader->labels, "scheduling.x-k8s.io/pod-group"))};
}

static bool is_final(const char *phase)
{
    return g_str_equal(phase, "Finished") || g_str_equal(phase, "Failed");
}

static void read_coscheduling_group(struct reader *reader, struct group_spec *group, struct stored_status *stored)
{
    group->lacks_message = true;
    struct json min_member, min_resources;
    READ_FIELDS(reader, json_get(reader->root, "spec"), {"minMember", &min_member}, {"minResources", &min_resources});
    group->min_member = read_min_member(reader, min_member);
    group->min_resources = read_min_resources(reader, min_resources);
    stored_status_read_counts(reader, stored);
    if (g_str_equal(stored->phase, "Finished"))
        group->stored_phase = PHASE_COMPLETED;
    else if (g_str_equal(stored->phase, "Running") || g_str_equal(stored->phase, "Failed"))
        group->stored_phase = PHASE_RUNNING;
}

/* By the rules of the plugin's own controller, so that the two agree where both run. */
static const char *phase_for(const struct stored_status *stored, const struct group_status *status)
{
    if (is_final(stored->phase))
        return stored->phase;
    if (status->succeeded >= status->quorum)
        return "Finished";
    if (status->failed && status->failed + status->running + status->succeeded >= status->quorum)
        return "Failed";
    if (status->running + status->succeeded >= status->quorum)
        return "Running";
    return status->members < status->quorum ? "Pending" : "Scheduling";
}

static bool is_stored(const struct stored_status *stored, const struct group_status *status)
{
    return stored_status_has_counts(stored, phase_for(stored, status), status);
}

/* That controller goes by the pods' phases alone. Where it has counted an evicted pod's end, its word stands. */
static bool encode_status(struct api_request *request, const struct api_served *served, const struct group_spec *group,
                          const struct group_status *status, int64_t now_ms G_GNUC_UNUSED)
{
    struct group_status ours = *status;
    ours.running += status->evicted.running;
    struct group_status theirs = ours;
    theirs.succeeded += status->evicted.succeeded;
    theirs.failed += status->evicted.failed;
    if (is_stored(group->dialect_data, &ours) || is_stored(group->dialect_data, &theirs))
        return false;
    struct json_writer writer = status_begin_patch(group, phase_for(group->dialect_data, &ours), &ours);
    status_end_patch(request, &writer, served, group);
    return true;
}

const struct dialect coscheduling_dialect = {
    .kind = {"PodGroup",
             "podgroups",
             "scheduling.x-k8s.io",
             {"v1alpha1"},
             OBJECT_GROUP,
             DIALECT_COSCHEDULING,
             .namespaced = true},
    .precedence = 3,
    .permissions = WANTS_PATCH | NEEDS_STATUS_PATCH,
    .group_fields = NAMES("minMember", "minResources"),
    .read_membership = read_membership,
    .read_group = read_coscheduling_group,
    .encode_status = encode_status,
};
