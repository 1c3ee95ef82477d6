/* What people submit, and know their gang by: a Job, a Deployment, a PyTorchJob. It decides nothing. */
#pragma once

#include "base/symbol.h"

/* The symbols are held by the spec that it lies in. Zeroed if there is none. */
struct owner {
    symbol api_version, kind, name, uid;
};

struct gang;

/* The controller of its group, or else of its first member that has one. */
struct owner gang_owner(const struct gang *gang);
char *owner_kind_word(struct owner owner); /* As kubectl takes it: "job", "vcjob". The caller frees it. */

/* What messages call a gang. A group that a controller made goes by that: "ml/job/asr". One that somebody named, and a
 * gang of one, go by gang_name. The caller frees it. */
char *gang_display_name(const struct gang *gang);
