#include "model/time.h"

#include <inttypes.h>

const char *duration_format(int64_t duration_ms, char buffer[TIME_TEXT_BYTES])
{
    static const struct {
        const char *name;
        int64_t ms;
    } steps[] = {{"h", HOUR_MS}, {"m", MINUTE_MS}, {"s", SECOND_MS}, {"ms", 1}};
    g_strlcpy(buffer, "0s", TIME_TEXT_BYTES);
    int length = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); duration_ms %= steps[i++].ms)
        if (duration_ms >= steps[i].ms)
            length += g_snprintf(buffer + length, TIME_TEXT_BYTES - length, "%" PRId64 "%s", duration_ms / steps[i].ms,
                                 steps[i].name);
    return buffer;
}

const char *instant_format(int64_t time_ms, char buffer[TIME_TEXT_BYTES])
{
    g_autoptr(GDateTime) instant = g_date_time_new_from_unix_utc(time_ms / SECOND_MS);
    g_autofree char *text = instant ? g_date_time_format_iso8601(instant) : NULL;
    g_strlcpy(buffer, text ? text : "unknown", TIME_TEXT_BYTES);
    return buffer;
}
