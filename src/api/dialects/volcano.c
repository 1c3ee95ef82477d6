/* The PodGroup of scheduling.volcano.sh, under Muster's CRD or Volcano's own. */
#include "api/dialects/dialect.h"
#include "api/dialects/volcano_made.h"
#include "api/syntax/annotations.h"
#include "base/hash.h"

#include <inttypes.h>
#include <string.h>

static struct membership read_membership(struct reader *reader, struct json field G_GNUC_UNUSED)
{
    symbol group = read_symbol(reader, reader_annotation(reader, GROUP_NAME_ANNOTATION));
    return (struct membership){group ? group
                                     : read_symbol(reader, reader_annotation_or_label(reader, GROUP_ALIAS_ANNOTATION))};
}

static struct tier_limit read_tiers(struct reader *reader, struct json value)
{
    struct json mode, tier, tier_name;
    READ_FIELDS(reader, value, {"mode", &mode}, {"highestTierAllowed", &tier}, {"highestTierName", &tier_name});
    struct tier_limit limit = {.present = json_present(value)};
    limit.hard = READ_WORD(reader, mode, "hard", "soft") == 0 && limit.present;
    limit.highest_tier = read_integer(reader, tier, 0, INT32_MAX, -1);
    limit.highest_tier_name = read_symbol(reader, tier_name);
    if (limit.highest_tier >= 0 && limit.highest_tier_name)
        reader_refuse(reader, value, "takes highestTierAllowed or highestTierName, not both");
    return limit;
}

static void read_subgroups(struct reader *reader, struct json list, struct group_spec *group)
{
    list = read_list(reader, list);
    SLICE_RESERVE(reader->arena, group->subgroups, json_count(list));
    JSON_FOR_EACH (item, list) {
        struct subgroup_policy *policy = SLICE_PUSH(group->subgroups);
        policy->name = read_symbol(reader, read_member(reader, item, "name"));
        policy->size = read_integer(reader, json_get(item, "subGroupSize"), 1, MIN_MEMBER_MAX, 1);
        policy->min_subgroups = read_min_member(reader, json_get(item, "minSubGroups"));
        policy->label_keys = read_symbols(reader, json_get(item, "matchLabelKeys"));
        policy->tiers = read_tiers(reader, json_get(item, "networkTopology"));
        struct json selector = json_get(item, "labelSelector");
        policy->selector = read_selector(reader, selector, 0);
        policy->selector.present |= !json_present(selector) && policy->label_keys.count; /* The keys alone select. */
    }
}

static void read_task_minimums(struct reader *reader, struct json map, struct group_spec *group)
{
    map = read_map(reader, map);
    SLICE_RESERVE(reader->arena, group->min_tasks, json_count(map));
    JSON_FOR_EACH_MEMBER (member, map) {
        uint32_t count = read_min_member(reader, member);
        if (count)
            *SLICE_PUSH(group->min_tasks) = (struct task_minimum){arena_symbol(reader->arena, json_key(member)), count};
    }
}

static void read_conditions(struct reader *reader, struct stored_status *stored)
{
    g_autoptr(GString) foreign = g_string_new(NULL);
    JSON_FOR_EACH (item, json_path(reader->root, "status.conditions")) {
        struct json type = json_get(item, "type");
        if (json_string_is(type, "Scheduled") || json_string_is(type, "Unschedulable")) {
            stored->has_stale_condition = stored->condition.type;
            stored->condition = condition_read(reader, item);
        } else if (json_type(item) == JSON_OBJECT) {
            json_append(g_string_append(foreign, foreign->len ? "," : ""), item);
        }
    }
    stored->foreign_conditions = foreign->len ? arena_string(reader->arena, foreign->str) : NULL;
}

static void read_status(struct reader *reader, struct group_spec *group, struct stored_status *stored)
{
    stored_status_read_counts(reader, stored);
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        if (strcmp(stored->phase, group_phase_name(phase)) == 0)
            group->stored_phase = phase;
    read_conditions(reader, stored);
    group->stored_disruption = disruption_told_in(stored->condition.message);
    stored->occupied_by = arena_string(reader->arena, json_string(json_path(reader->root, "status.occupiedBy")));
    JSON_FOR_EACH (owner, reader->owners)
        if (json_string_is(json_get(owner, "kind"), "Job") &&
            g_str_has_prefix(json_string_or(json_get(owner, "apiVersion"), ""), "batch.volcano.sh/"))
            stored->owning_job = read_copy(reader, json_get(owner, "name"));
}

/* A Volcano Job's controller writes a minimum for every task, all its replicas unless the user gave one, and relies on
 * what Volcano's scheduler makes of them. */
static void follow_volcano_on_tasks(struct group_spec *group)
{
    uint64_t sum = 0;
    SLICE_FOR_EACH (minimum, group->min_tasks)
        sum += minimum->count;
    if (group->min_member < sum)
        group->min_tasks.count = 0;
    group->phase_ignores_tasks = true;
}

static void read_volcano_group(struct reader *reader, struct group_spec *group, struct stored_status *stored)
{
    struct json min_member, min_tasks, min_resources, queue, priority_class, topology, subgroups;
    READ_FIELDS(reader, json_get(reader->root, "spec"), {"minMember", &min_member}, {"minTaskMember", &min_tasks},
                {"minResources", &min_resources}, {"queue", &queue}, {"priorityClassName", &priority_class},
                {"networkTopology", &topology}, {"subGroupPolicy", &subgroups});
    group->min_member = read_min_member(reader, min_member);
    read_task_minimums(reader, min_tasks, group);
    group->min_resources = read_min_resources(reader, min_resources);
    group->queue = read_symbol(reader, queue);
    group->priority_class = read_symbol(reader, priority_class);
    group->tiers = read_tiers(reader, topology);
    read_subgroups(reader, subgroups, group);
    group->admitted_without_pods = true;
    read_status(reader, group, stored);
    if (stored->owning_job)
        follow_volcano_on_tasks(group);
    stored->made = read_made_group(reader);
}

/* At most one of the two conditions holds, and the other is left out. `message` owns its text, if need be. */
static struct condition condition_for(const struct group_status *status, char **message)
{
    const struct reason *reason = &status->reason;
    if (!group_has_started(status))
        return reason->cause ? (struct condition){"Unschedulable", true, cause_name(reason->cause), reason->message}
                             : (struct condition){0};
    *message = g_strconcat(GROUP_READY_MESSAGE, reason->cause ? "; " : NULL, reason->message, NULL);
    return (struct condition){"Scheduled", true, "QuorumBound", *message};
}

static void write_conditions(struct json_writer *writer, const struct group_spec *group, struct condition condition,
                             int64_t now_ms)
{
    const struct stored_status *stored = group->dialect_data;
    const struct condition *old = &stored->condition;
    json_begin_array(writer, "conditions");
    if (stored->foreign_conditions)
        json_write_raw(writer, NULL, stored->foreign_conditions);
    if (condition.type) {
        bool held = old->holds && g_str_equal(old->type, condition.type);
        g_autofree char *seed = g_strdup_printf("%s %s %" PRId64, group->meta.uid, condition.reason, now_ms);
        g_autofree char *id = g_strdup_printf("%016" PRIx64, hash_stable(seed));
        condition.since_ms = held && old->since_ms ? old->since_ms : now_ms;
        condition.transition_id =
            held && *old->transition_id && g_str_equal(old->reason, condition.reason) ? old->transition_id : id;
        condition_write(writer, &condition);
    }
    json_end_array(writer);
}

static bool encode_status(struct api_request *request, const struct api_served *served, const struct group_spec *group,
                          const struct group_status *status, int64_t now_ms)
{
    const struct stored_status *stored = group->dialect_data;
    bool hides_phase = status->phase == PHASE_COMPLETING && served->refuses_completing;
    const char *phase = group_phase_name(hides_phase ? PHASE_RUNNING : status->phase);
    g_autofree char *message = NULL;
    struct condition condition = condition_for(status, &message);
    bool owner_differs = !served->drops_occupied_by && g_strcmp0(stored->occupied_by, stored->owning_job) != 0;
    if (stored_status_has_counts(stored, phase, status) && condition_says_the_same(&condition, &stored->condition) &&
        !stored->has_stale_condition && !owner_differs)
        return false;

    struct json_writer writer = status_begin_patch(group, phase, status);
    if (owner_differs)
        json_write_string(&writer, "occupiedBy", stored->owning_job);
    write_conditions(&writer, group, condition, now_ms);
    status_end_patch(request, &writer, served, group);
    if (owner_differs) { /* Volcano's CRD lacks the field. The reply tells, and needs no warning beside it. */
        g_autofree char *path = request->path;
        request->path = g_strconcat(path, "?fieldValidation=Ignore", NULL);
    }
    return true;
}

static void note_reply(struct api_served *served, const struct group_spec *group, struct json reply)
{
    const struct stored_status *stored = group->dialect_data;
    struct json status = json_get(reply, "status");
    served->drops_occupied_by |=
        stored->owning_job && json_present(status) && !json_present(json_get(status, "occupiedBy"));
}

const struct dialect volcano_dialect = {
    .kind = {"PodGroup",
             "podgroups",
             "scheduling.volcano.sh",
             {"v1beta1"},
             OBJECT_GROUP,
             DIALECT_VOLCANO,
             .namespaced = true},
    .precedence = 2,
    .permissions = NEEDS_PATCH | NEEDS_STATUS_PATCH,
    .pod_annotations = NAMES(GROUP_NAME_ANNOTATION, GROUP_ALIAS_ANNOTATION),
    .group_fields = NAMES("minMember", "minTaskMember", "minResources", "queue", "priorityClassName", "networkTopology",
                          "subGroupPolicy"),
    .read_membership = read_membership,
    .read_group = read_volcano_group,
    .encode_status = encode_status,
    .note_reply = note_reply,
};
