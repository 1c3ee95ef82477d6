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
