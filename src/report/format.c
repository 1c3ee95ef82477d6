#include "report/format.h"

#include "model/time.h"

#include <inttypes.h>
#include <string.h>

static const char *with_one_decimal(struct arena *arena, double value, const char *unit)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, "%.1f", value);
    return arena_printf(arena, "%.*s%s", (int)strlen(text) - (g_str_has_suffix(text, ".0") ? 2 : 0), text, unit);
}

const char *format_amount(struct arena *arena, symbol resource, wide_int value)
{
    static const char *const units[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    int64_t amount = saturate(value);
    if (resource_unit(resource) > 1 && amount >= 1000)
        return with_one_decimal(arena, (double)amount / 1000, "");
    if (resource_is_in_bytes(resource)) {
        double scaled = (double)amount;
        size_t power = 0;
        for (; scaled >= 1024; power++)
            scaled /= 1024;
        return with_one_decimal(arena, scaled, units[power]);
    }
    g_autoptr(GString) exact = g_string_new(NULL);
    amount_append(exact, resource, amount);
    return arena_string(arena, exact->str);
}

const char *format_span(struct arena *arena, int64_t span_ms)
{
    static const struct {
        int64_t ms;
        char letter;
    } units[] = {{24 * HOUR_MS, 'd'}, {HOUR_MS, 'h'}, {MINUTE_MS, 'm'}, {SECOND_MS, 's'}};
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(units); i++) {
        int64_t whole = span_ms / units[i].ms, rest = span_ms % units[i].ms / units[i + 1].ms;
        if (whole > 0 && (rest == 0 || (units[i].ms == MINUTE_MS && whole >= 10)))
            return arena_printf(arena, "%" PRId64 "%c", whole, units[i].letter);
        if (whole > 0)
            return arena_printf(arena, "%" PRId64 "%c%" PRId64 "%c", whole, units[i].letter, rest, units[i + 1].letter);
    }
    return arena_printf(arena, "%" PRId64 "s", MAX(span_ms, 0) / SECOND_MS);
}

const char *format_instant(struct arena *arena, int64_t time_ms)
{
    g_autoptr(GDateTime) time = time_ms == NEVER ? NULL : g_date_time_new_from_unix_utc(time_ms / SECOND_MS);
    g_autofree char *text = time ? g_date_time_format_iso8601(time) : NULL;
    return arena_string(arena, text);
}

const char *format_until(struct arena *arena, int64_t time_ms, int64_t now_ms)
{
    if (time_ms == NEVER)
        return "unknown";
    return time_ms <= now_ms ? "due" : arena_printf(arena, "in %s", format_span(arena, time_ms - now_ms));
}

const char *format_count(struct arena *arena, uint64_t count, const char *noun)
{
    return arena_printf(arena, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}
