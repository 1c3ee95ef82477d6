/* The Workload of Kubernetes 1.35. Each of its entries is a kind of gang, of which each replica key is one. */
#include "api/dialects/dialect.h"

static struct membership read_membership(struct reader *reader, const struct pod_fields *pod)
{
    struct membership membership = {0};
    if (json_present(pod->workload_ref)) {
        membership.group = read_symbol(reader, read_required(reader, pod->workload_ref, "name"));
        membership.part = read_symbol(reader, read_required(reader, pod->workload_ref, "podGroup"));
        membership.replica = read_symbol(reader, json_get(pod->workload_ref, "podGroupReplicaKey"));
    }
    return membership;
}

static void read_workload(struct reader *reader, struct group_spec *group, struct stored_status *stored G_GNUC_UNUSED)
{
    struct json spec = read_required(reader, reader->root, "spec");
    struct json entries = read_list(reader, read_required(reader, spec, "podGroups"));
    SLICE_RESERVE(reader->arena, group->parts, json_count(entries));
    JSON_FOR_EACH (entry, entries) {
        struct group_part *part = SLICE_PUSH(group->parts);
        part->name = read_symbol(reader, read_required(reader, entry, "name"));
        part->min_member = read_native_policy(reader, entry, "policy");
    }
}

const struct dialect workload_dialect = {read_membership, read_workload, .encode_status = NULL};
