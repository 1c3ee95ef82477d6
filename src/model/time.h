/* Instants are milliseconds since the Unix epoch and durations are milliseconds, both in int64_t named *_ms. */
#pragma once

#include "base/saturate.h"

#include <glib.h>
#include <stdbool.h>

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define NEVER INT64_MAX /* Also "unknown", for an instant to come. */

enum { TIME_TEXT_BYTES = 32 };
/* "1h30m", "250ms", "0s": exact, and read back by duration_parse. */
const char *duration_format(int64_t duration_ms, char buffer[TIME_TEXT_BYTES]);
const char *instant_format(int64_t time_ms, char buffer[TIME_TEXT_BYTES]); /* RFC 3339, or "unknown". */

/* The present, and the soonest of the instants that were asked about and have not come. */
struct deadline {
    int64_t now_ms, next_ms;
};

static inline bool deadline_has_come(struct deadline *deadline, int64_t at_ms)
{
    if (at_ms > deadline->now_ms)
        deadline->next_ms = MIN(deadline->next_ms, at_ms);
    return at_ms <= deadline->now_ms;
}

enum { DOUBLINGS_MAX = 20 };

static inline int64_t doubled_ms(int64_t first_ms, unsigned times, int64_t longest_ms)
{
    return MIN(saturating_multiply(first_ms, INT64_C(1) << MIN(times, DOUBLINGS_MAX)), longest_ms);
}

/* Waits that double with each setback. A zeroed one is over. */
struct backoff {
    int64_t until_ms;
    uint8_t setbacks;
};

static inline void backoff_begin(struct backoff *backoff, int64_t now_ms, int64_t first_ms, int64_t longest_ms)
{
    backoff->until_ms = saturating_add(now_ms, doubled_ms(first_ms, backoff->setbacks, longest_ms));
    backoff->setbacks += backoff->setbacks < DOUBLINGS_MAX;
}
