/* Durations and timestamps. A time zone is UTC or an offset: a named one would have to be read from a file. */
#include "cel/internal.h"

#include <inttypes.h>
#include <time.h>

#define EARLIEST_SECOND INT64_C(-62135596800) /* The years 1 to 9999. */
#define LATEST_SECOND INT64_C(253402300799)
#define DIGITS "0123456789"

enum field { YEAR, MONTH, DAY_OF_YEAR, DAY_OF_MONTH, DATE, DAY_OF_WEEK, HOURS, MINUTES, SECONDS, MILLISECONDS };

struct cel_value cel_time(enum cel_kind kind, wide_int nanos)
{
    if (kind == CEL_DURATION && nanos != saturate(nanos))
        return cel_failure("duration out of range");
    if (nanos < (wide_int)EARLIEST_SECOND * CEL_SECOND || nanos >= (wide_int)(LATEST_SECOND + 1) * CEL_SECOND)
        return cel_failure("timestamp out of range");
    return (struct cel_value){kind, .billionths = nanos};
}

static int64_t nanos_of_second(struct cel_value time)
{
    return (int64_t)((time.billionths % CEL_SECOND + CEL_SECOND) % CEL_SECOND);
}

static int64_t unix_seconds(struct cel_value time)
{
    return (int64_t)((time.billionths - nanos_of_second(time)) / CEL_SECOND);
}

static struct tm calendar(time_t seconds)
{
    struct tm fields = {0};
    gmtime_r(&seconds, &fields);
    return fields;
}

static void append_fraction(GString *out, int64_t nanos)
{
    if (!nanos)
        return;
    g_string_append_printf(out, ".%09" PRId64, nanos);
    while (out->str[out->len - 1] == '0')
        g_string_truncate(out, out->len - 1);
}

struct cel_value cel_time_text(struct cel_run *run, struct cel_value time)
{
    cel_charge(run, CEL_SLOW_CALL_STEPS);
    g_autoptr(GString) out = g_string_new(NULL);
    if (time.kind == CEL_DURATION) {
        wide_int size = ABS(time.billionths);
        g_string_printf(out, "%s%" PRId64, time.billionths < 0 ? "-" : "", (int64_t)(size / CEL_SECOND));
        append_fraction(out, (int64_t)(size % CEL_SECOND));
    } else {
        struct tm at = calendar(unix_seconds(time));
        g_string_printf(out, "%04d-%02d-%02dT%02d:%02d:%02d", at.tm_year + 1900, at.tm_mon + 1, at.tm_mday, at.tm_hour,
                        at.tm_min, at.tm_sec);
        append_fraction(out, nanos_of_second(time));
    }
    g_string_append_c(out, time.kind == CEL_DURATION ? 's' : 'Z');
    return cel_copy_text(run, out->str, out->len);
}

/* Reads a decimal number, in billionths. Digits beyond those are dropped. */
static bool read_decimal(const char **at, quantity *number)
{
    size_t whole = strspn(*at, DIGITS), length = whole;
    if ((*at)[whole] == '.')
        length += 1 + strspn(*at + whole + 1, DIGITS);
    g_autofree char *text = g_strndup(*at, MIN(length, whole + strlen(".123456789")));
    *at += length;
    return !quantity_parse(text, number);
}

static int64_t read_unit(const char **at)
{
    static const struct {
        const char *name;
        int64_t nanos;
    } units[] = {{"ns", 1},       {"us", 1000},      {"\u00b5s", 1000},      {"\u03bcs", 1000},
                 {"ms", 1000000}, {"s", CEL_SECOND}, {"m", 60 * CEL_SECOND}, {"h", 3600 * CEL_SECOND}};
    struct cel_value name = cel_text(*at, strcspn(*at, DIGITS "."));
    *at += name.count;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (cel_text_is(name, units[i].name))
            return units[i].nanos;
    return 0;
}

static struct cel_value parse_duration(const struct cel_call *call)
{
    g_autofree char *text = cel_c_string(call->args[0]);
    if (!cel_charge(call->run, 4 * (uint64_t)call->args[0].count) || !text)
        return cel_failure("invalid duration");
    const char *at = text + (*text == '-' || *text == '+');
    wide_int total = 0;
    if (g_str_equal(at, "0"))
        return cel_time(CEL_DURATION, 0);
    do {
        quantity number;
        int64_t unit = read_decimal(&at, &number) ? read_unit(&at) : 0;
        if (!unit)
            return cel_error(call->run, "invalid duration: %.*s", CEL_QUOTED(call->args[0]));
        total += number / QUANTITY_ONE * unit + number % QUANTITY_ONE * unit / QUANTITY_ONE;
    } while (*at);
    return cel_time(CEL_DURATION, *text == '-' ? -total : total);
}

/* Reads +HH:MM or -HH:MM, where the plus may be left out. */
static bool read_offset(const char *text, int64_t *seconds)
{
    const char *digits = text + (*text == '+' || *text == '-');
    struct tm fields = {0};
    const char *end = g_ascii_isdigit(*digits) ? strptime(digits, "%H:%M", &fields) : NULL;
    *seconds = (*text == '-' ? -60 : 60) * (fields.tm_hour * 60 + fields.tm_min);
    return end && !*end;
}

struct cel_value cel_parse_timestamp(struct cel_run *run, struct cel_value text)
{
    /* strptime is looser than RFC 3339, and lets a day run into the next month. */
    if (!cel_matches(run, "^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:[0-5]\\d(\\.\\d+)?(Z|[+-]\\d\\d:\\d\\d)$", text))
        return cel_error(run, "invalid timestamp: %.*s", CEL_QUOTED(text));
    g_autofree char *copy = cel_c_string(text);
    struct tm fields = {0};
    const char *at = strptime(copy, "%Y-%m-%dT%H:%M:%S", &fields);
    quantity fraction = 0;
    int64_t offset = 0;
    if (!at || !g_date_valid_dmy(fields.tm_mday, fields.tm_mon + 1, fields.tm_year + 1900) ||
        (*at == '.' && !read_decimal(&at, &fraction)) || (*at != 'Z' && !read_offset(at, &offset)))
        return cel_error(run, "invalid timestamp: %.*s", CEL_QUOTED(text));
    return cel_time(CEL_TIMESTAMP, (wide_int)(timegm(&fields) - offset) * CEL_SECOND + fraction);
}

static struct cel_value to_timestamp(const struct cel_call *call)
{
    if (call->args[0].kind == CEL_STRING)
        return cel_parse_timestamp(call->run, call->args[0]);
    return cel_time(CEL_TIMESTAMP, (wide_int)call->args[0].integer * CEL_SECOND);
}

static struct cel_value to_duration(const struct cel_call *call)
{
    return cel_time(CEL_DURATION, call->args[0].integer);
}

static struct cel_value to_int(const struct cel_call *call)
{
    struct cel_value time = call->args[0];
    return cel_int(time.kind == CEL_DURATION ? (int64_t)time.billionths : unix_seconds(time));
}

static struct cel_value in_units(const struct cel_call *call)
{
    return cel_int((int64_t)(call->args[0].billionths / (CEL_SECOND / 1000) / call->variant));
}

static struct cel_value get_field(const struct cel_call *call)
{
    struct cel_value zone = call->args[1];
    int64_t offset = 0;
    if (zone.count && !cel_text_is(zone, "UTC")) {
        g_autofree char *text = cel_c_string(zone);
        if (!text || !read_offset(text, &offset))
            return cel_error(call->run, "unsupported time zone: %.*s", CEL_QUOTED(zone));
    }
    struct tm at = calendar(unix_seconds(call->args[0]) + offset);
    const int64_t fields[] = {
        [YEAR] = at.tm_year + 1900, [MONTH] = at.tm_mon,
        [DAY_OF_YEAR] = at.tm_yday, [DAY_OF_MONTH] = at.tm_mday - 1,
        [DATE] = at.tm_mday,        [DAY_OF_WEEK] = at.tm_wday,
        [HOURS] = at.tm_hour,       [MINUTES] = at.tm_min,
        [SECONDS] = at.tm_sec,      [MILLISECONDS] = nanos_of_second(call->args[0]) / (CEL_SECOND / 1000),
    };
    return cel_int(fields[call->variant]);
}

const struct cel_overload cel_times[] = {
    {"duration", "s", parse_duration},
    {"duration", "i", to_duration},
    {"timestamp", "s", to_timestamp},
    {"timestamp", "i", to_timestamp},
    {"int", "D", to_int},
    {"int", "T", to_int},
    {"getHours", ".D", in_units, 3600 * 1000},
    {"getMinutes", ".D", in_units, 60 * 1000},
    {"getSeconds", ".D", in_units, 1000},
    {"getMilliseconds", ".D", in_units, 1},
    {"getFullYear", ".T", get_field, YEAR},
    {"getFullYear", ".Ts", get_field, YEAR},
    {"getMonth", ".T", get_field, MONTH},
    {"getMonth", ".Ts", get_field, MONTH},
    {"getDayOfYear", ".T", get_field, DAY_OF_YEAR},
    {"getDayOfYear", ".Ts", get_field, DAY_OF_YEAR},
    {"getDayOfMonth", ".T", get_field, DAY_OF_MONTH},
    {"getDayOfMonth", ".Ts", get_field, DAY_OF_MONTH},
    {"getDate", ".T", get_field, DATE},
    {"getDate", ".Ts", get_field, DATE},
    {"getDayOfWeek", ".T", get_field, DAY_OF_WEEK},
    {"getDayOfWeek", ".Ts", get_field, DAY_OF_WEEK},
    {"getHours", ".T", get_field, HOURS},
    {"getHours", ".Ts", get_field, HOURS},
    {"getMinutes", ".T", get_field, MINUTES},
    {"getMinutes", ".Ts", get_field, MINUTES},
    {"getSeconds", ".T", get_field, SECONDS},
    {"getSeconds", ".Ts", get_field, SECONDS},
    {"getMilliseconds", ".T", get_field, MILLISECONDS},
    {"getMilliseconds", ".Ts", get_field, MILLISECONDS},
    {0},
};
