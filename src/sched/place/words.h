/* How the funnel and the diagnosis speak of roles and nodes. The texts lie in the arena given. */
#pragma once

#include "sched/place/attempt.h"

const char *words_amount(struct arena *arena, symbol resource, int64_t value); /* "8 nvidia.com/gpu" */
const char *words_request(struct arena *arena, const struct sketch *sketch, const struct role *role);
const char *words_members(struct arena *arena, const struct role *role, uint32_t count); /* "16 workers" */
/* "a, b and c" */
void words_append_separator(GString *out, uint32_t position, uint32_t count);

/* The resource that the role asks the largest share of, or SYMBOL_NONE if it asks for none. */
symbol words_main_resource(const struct sketch *sketch, const struct role *role);
