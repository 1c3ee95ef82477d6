/* Figures as people read them. Returned text lies in the arena. */
#pragma once

#include "base/saturate.h"
#include "model/resource.h"

const char *format_amount(struct arena *arena, symbol resource, wide_int value); /* Rounded: "1.5Ti", "12.3", "8". */
const char *format_span(struct arena *arena, int64_t span_ms);                   /* Rounded: "45s", "3h20m", "2d4h". */
const char *format_instant(struct arena *arena, int64_t time_ms);                /* RFC 3339; NULL for NEVER. */
const char *format_until(struct arena *arena, int64_t time_ms, int64_t now_ms);  /* "in 3h20m", "due" or "unknown". */
const char *format_count(struct arena *arena, uint64_t count, const char *noun); /* "1 node", "2 nodes". */
