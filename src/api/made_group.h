/* The Volcano PodGroups that Muster makes from the annotations of pods and of their owners: what such a group should
 * be, and the requests that make it so. The group controller and `muster plan` both use this. */
#pragma once

#include "api/dialects/volcano_made.h"
#include "api/encode.h"
#include "api/pod_origin.h"

enum { GROUP_OWNERS_MAX = 64 };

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
