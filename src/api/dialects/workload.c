/* The Workload of Kubernetes 1.35. Each of its entries is a kind of gang, of which each replica key is one. */
#include "api/dialects/dialect.h"

static struct membership read_membership(struct reader *reader, struct json field)
{
    struct membership membership = {0};
    if (json_present(field)) {
        membership.group = read_symbol(reader, read_required(reader, field, "name"));
        membership.part = read_symbol(reader, read_required(reader, field, "podGroup"));
        membership.replica = read_symbol(reader, json_get(field, "podGroupReplicaKey"));
    }
    return membership;
}

static void read_workload(struct reader *reader, struct group_spec *group, struct stored_status *stored G_GNUC_UNUSED)
{
    group->lacks_message = true;
    struct json spec = read_required(reader, reader->root, "spec");
    struct json entries = read_list(reader, read_required(reader, spec, "podGroups"));
    SLICE_RESERVE(reader->arena, group->parts, json_count(entries));
    JSON_FOR_EACH (entry, entries) {
        struct group_part *part = SLICE_PUSH(group->parts);
        part->name = read_symbol(reader, read_required(reader, entry, "name"));
        part->min_member = read_native_policy(reader, entry, "policy");
    }
}

const struct dialect workload_dialect = {
    .kind = {"Workload",
             "workloads",
             "scheduling.k8s.io",
             {"v1alpha1"},
             OBJECT_GROUP,
             DIALECT_WORKLOAD,
             .namespaced = true},
    .precedence = 1,
    .permissions = WANTS_PATCH,
    .pod_field = "workloadRef",
    .read_membership = read_membership,
    .read_group = read_workload,
};
