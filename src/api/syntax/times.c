#include "api/syntax/times.h"

#include "base/error.h"
#include "base/saturate.h"

#include <string.h>
#include <time.h>

#define MILLISECOND_NS INT64_C(1000000)
#define LAST_TIME_MS INT64_C(253402300799999) /* The end of the year 9999. */

/* A unit comes before those whose names begin its own. */
static const struct {
    const char *name;
    int64_t ns;
} units[] = {
    {"ns", 1},
    {"us", 1000},
    {"µs", 1000},
    {"ms", MILLISECOND_NS},
    {"s", MILLISECOND_NS *SECOND_MS},
    {"m", MILLISECOND_NS *MINUTE_MS},
    {"h", MILLISECOND_NS *HOUR_MS},
    {"d", MILLISECOND_NS *HOUR_MS * 24},
};

/* Adds one number and its unit, and returns what follows them, or NULL. */
static const char *add_term(const char *at, wide_int *total_ns)
{
    int64_t whole = 0, fraction = 0, divisor = 1;
    bool has_digits = g_ascii_isdigit(*at);
    for (; g_ascii_isdigit(*at); at++)
        whole = saturating_add(saturating_multiply(whole, 10), *at - '0');
    for (at += *at == '.'; g_ascii_isdigit(*at); at++) {
        has_digits = true;
        if (divisor < INT64_MAX / 10) {
            fraction = fraction * 10 + (*at - '0');
            divisor *= 10;
        }
    }
    for (size_t i = 0; has_digits && i < G_N_ELEMENTS(units); i++) {
        if (strncmp(at, units[i].name, strlen(units[i].name)) == 0) {
            *total_ns += (wide_int)whole * units[i].ns + (wide_int)fraction * units[i].ns / divisor;
            return at + strlen(units[i].name);
        }
    }
    return NULL;
}

bool duration_parse(const char *text, int64_t *duration_ms, GError **error)
{
    wide_int total_ns = 0;
    for (const char *at = text; strcmp(text, "0") != 0 && (*at || at == text);) {
        at = add_term(at, &total_ns);
        if (!at)
            return error_set(error, "\"%.80s\" is not a duration such as 90s, 5m or 1h30m", text);
        if (total_ns > (wide_int)DURATION_MAX_MS * MILLISECOND_NS)
            return error_set(error, "\"%.80s\" is longer than 290 years", text);
    }
    *duration_ms = (int64_t)((total_ns + MILLISECOND_NS - 1) / MILLISECOND_NS);
    return true;
}

/* Whether the text begins as the pattern does, in which 0 stands for any digit. */
static bool has_layout(const char *text, const char *pattern)
{
    for (; *pattern; pattern++, text++)
        if (*pattern == '0' ? !g_ascii_isdigit(*text) : *text != *pattern)
            return false;
    return true;
}

static int two_digits(const char *at)
{
    return (at[0] - '0') * 10 + (at[1] - '0');
}

static int64_t days_since_epoch(int year, int month, int day)
{
    enum { EPOCH_JULIAN_DAY = 719163 };
    GDate date = {0};
    g_date_set_dmy(&date, day, month, year);
    return (int64_t)g_date_get_julian(&date) - EPOCH_JULIAN_DAY;
}

/* GDateTime would do, but it allocates and takes a lock, and every pod has several times. */
bool time_parse(const char *text, int64_t *time_ms)
{
    static const char layout[] = "0000-00-00T00:00:00";
    if (!text || !has_layout(text, layout))
        return false;
    int year = two_digits(text) * 100 + two_digits(text + 2), month = two_digits(text + 5), day = two_digits(text + 8);
    int hour = two_digits(text + 11), minute = two_digits(text + 14), second = two_digits(text + 17);
    if (!g_date_valid_dmy(day, month, year) || hour > 23 || minute > 59 || second > 60)
        return false;
    int64_t ms = (days_since_epoch(year, month, day) * 24 + hour) * HOUR_MS + minute * MINUTE_MS + second * SECOND_MS;

    const char *at = text + strlen(layout);
    if (has_layout(at, ".0"))
        for (int64_t worth_ms = 100; g_ascii_isdigit(*++at); worth_ms /= 10)
            ms += (*at - '0') * worth_ms;
    if ((*at == '+' || *at == '-') && has_layout(at + 1, "00:00") && !at[6])
        ms += (*at == '+' ? -1 : 1) * (two_digits(at + 1) * HOUR_MS + two_digits(at + 4) * MINUTE_MS);
    else if (strcmp(at, "Z") != 0)
        return false;
    *time_ms = ms;
    return true;
}

static size_t format_seconds(int64_t time_ms, char buffer[TIME_TEXT_BYTES])
{
    time_t seconds = CLAMP(time_ms, 0, LAST_TIME_MS) / SECOND_MS;
    struct tm parts;
    return strftime(buffer, TIME_TEXT_BYTES, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &parts));
}

const char *time_format(int64_t time_ms, char buffer[TIME_TEXT_BYTES])
{
    format_seconds(time_ms, buffer);
    return buffer;
}

const char *time_format_micro(int64_t time_ms, char buffer[TIME_TEXT_BYTES])
{
    size_t zone = format_seconds(time_ms, buffer) - 1;
    g_snprintf(buffer + zone, TIME_TEXT_BYTES - zone, ".%03d000Z", (int)(MAX(time_ms, 0) % SECOND_MS));
    return buffer;
}
