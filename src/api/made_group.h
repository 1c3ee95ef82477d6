/* The Volcano PodGroups that Muster makes from the annotations of pods and of their owners: what such a group should
 * be, and the requests that make it so. The group controller and `muster plan` both use this. */
#pragma once

#include "api/encode.h"
#include "api/pod_origin.h"

/* A group is known as ours by the field manager that created it, so it needs no label. */
#define GROUP_FIELD_MANAGER "muster-group-controller"

enum { GROUP_OWNERS_MAX = 64 };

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

/* What a group is made from. All of it is borrowed. */
struct group_makings {
    const struct object *key;          /* The group's namespace and name. */
    GPtrArray *members;                /* struct pod_spec, from decode_object. They are sorted in place. */
    const struct group_spec *previous; /* The group as we made it, if it exists or did while these members lived. */
};

/* False, and no request, if no member calls for the group. */
bool encode_group_creation(struct api_request *request, const struct group_makings *makings);
/* False, and no request, if `previous` is all that it should be. */
bool encode_group_update(struct api_request *request, const struct group_makings *makings);
/* A copy of `previous` with the higher quorum or the other queue that its update will bring, or NULL if there is none.
 * The caller releases it. */
struct group_spec *group_ahead_of_update(const struct group_makings *makings);
bool pod_needs_group_annotation(const struct pod_spec *pod);
/* Names on the pod the group that it is in through its owner, for those who read the pod alone. */
void encode_group_annotation(struct api_request *request, const struct pod_spec *pod);
