/* What the core would do with a set of objects at one instant, as a table or as JSON. */
#pragma once

#include "model/policy.h"

struct plan;

/* `objects` holds struct object. The plan retains those that it needs. `focus`, unless NULL, is a set of pods and
 * groups, keyed by name: only their gangs, and the victims of those, are shown. */
struct plan *plan_make(const GPtrArray *objects, GHashTable *focus, const struct policy *policy, int64_t now_ms);
void plan_destroy(struct plan *plan); /* Accepts NULL. */
typedef struct plan owned_plan;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_plan, plan_destroy)

GPtrArray *plan_warnings(const struct plan *plan); /* See queue_warnings_of_all. */
/* The names, up to a NULL, are for saying why there is nothing to plan. */
void plan_append_table(GString *out, const struct plan *plan, const char *const *scheduler_names);
void plan_append_json(GString *out, const struct plan *plan);
