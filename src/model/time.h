/* Instants are milliseconds since the Unix epoch and durations are milliseconds, both in int64_t named *_ms. */
#pragma once

#include <stdint.h>

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define NEVER INT64_MAX /* Also "unknown", for an instant to come. */
