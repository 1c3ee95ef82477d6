#include "api/dialects/volcano_made.h"

#include "api/dialects/dialect.h"

const struct made_group *read_made_group(struct reader *reader)
{
    bool ours = false, edited = false, annotated = false;
    JSON_FOR_EACH (entry, json_path(reader->root, "metadata.managedFields")) {
        if (json_string_is(json_get(entry, "manager"), GROUP_FIELD_MANAGER)) {
            ours = true;
            continue;
        }
        edited |= json_present(json_path(entry, "fieldsV1.f:spec"));
        JSON_FOR_EACH_MEMBER (field, json_path(entry, "fieldsV1.f:metadata.f:annotations"))
            annotated |= g_str_has_prefix(json_key(field), "f:muster.scheduler/");
    }
    if (!ours)
        return NULL;
    struct made_group *made = ARENA_NEW(reader->arena, struct made_group, 1);
    made->min_member = read_min_member(reader, json_path(reader->root, "spec.minMember"));
    made->queue = read_symbol(reader, json_path(reader->root, "spec.queue"));
    made->spec_edited = edited;
    made->annotations_edited = annotated;
    made->first_owner_controls = json_is_true(json_get(json_first(reader->owners), "controller"));
    SLICE_RESERVE(reader->arena, made->owner_uids, json_count(reader->owners));
    JSON_FOR_EACH (owner, reader->owners) {
        made->has_other_owner |= !json_string_is(json_get(owner, "kind"), "Pod");
        *SLICE_PUSH(made->owner_uids) = arena_string(reader->arena, json_string_or(json_get(owner, "uid"), ""));
    }
    return made;
}

const struct made_group *group_made(const struct group_spec *group)
{
    return group ? ((const struct stored_status *)group->dialect_data)->made : NULL;
}
