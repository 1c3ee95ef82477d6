/* Durations and instants read back as they were written. */
#include "api/syntax/times.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    char buffer[TIME_TEXT_BYTES];
    int64_t value_ms, again_ms;
    if (duration_parse(text, &value_ms, NULL)) {
        g_assert_true(value_ms >= 0 && value_ms <= DURATION_MAX_MS);
        g_assert_true(duration_parse(duration_format(value_ms, buffer), &again_ms, NULL));
        g_assert_cmpint(again_ms, ==, value_ms);
    }
    if (time_parse(text, &value_ms) && value_ms >= 0 && time_parse(time_format_micro(value_ms, buffer), &again_ms))
        g_assert_cmpint(again_ms, ==, value_ms);
    return 0;
}
