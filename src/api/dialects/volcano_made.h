/* How a Volcano PodGroup shows that Muster made it, and what others have changed since. It lies in the group's arena.
 */
#pragma once

#include "model/group.h"

/* A group is known as ours by the field manager that created it, so it needs no label. */
#define GROUP_FIELD_MANAGER "muster-group-controller"

struct made_group {
    uint32_t min_member; /* These two as stored, also in the result of group_ahead_of_update. */
    symbol queue;
    bool annotations_edited;
    bool spec_edited;     /* By someone else, whose word then stands. */
    bool has_other_owner; /* One that is no pod. */
    SLICE(const char *) owner_uids;
    bool first_owner_controls;
};

struct reader;
const struct made_group *read_made_group(struct reader *reader);     /* NULL unless we made it. */
const struct made_group *group_made(const struct group_spec *group); /* The same, of a decoded group or of NULL. */
