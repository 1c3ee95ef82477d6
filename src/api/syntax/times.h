/* Durations and instants as text. */
#pragma once

#include "model/time.h"

#include <glib.h>
#include <stdbool.h>

#define DURATION_MAX_MS (HOUR_MS * 24 * 365 * 290) /* About Go's limit; far from overflowing when added to a time. */

/* "90s", "1h30m", "1.5h", "250ms", "2d" or "0". Not negative; rounded up to a millisecond. */
bool duration_parse(const char *text, int64_t *duration_ms, GError **error);

bool time_parse(const char *text, int64_t *time_ms);                          /* RFC 3339. False for NULL. */
const char *time_format(int64_t time_ms, char buffer[TIME_TEXT_BYTES]);       /* In whole seconds, UTC. */
const char *time_format_micro(int64_t time_ms, char buffer[TIME_TEXT_BYTES]); /* Six decimals: events and leases. */
