/* How the funnel and the diagnosis speak of podsets and nodes. The texts lie in the arena given. */
#pragma once

#include "sched/place/search.h"

const char *words_amount(struct arena *arena, symbol resource, int64_t value); /* "8 nvidia.com/gpu" */
const char *words_request(struct arena *arena, const struct draft *draft, const struct podset *podset);
const char *words_members(struct arena *arena, const struct podset *podset, uint32_t count); /* "16 workers" */
/* "a, b and c" */
void words_append_separator(GString *out, uint32_t position, uint32_t count);

/* The resource that the podset asks the largest share of, or SYMBOL_NONE if it asks for none. */
symbol words_main_resource(const struct draft *draft, const struct podset *podset);
