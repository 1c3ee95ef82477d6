/* The functions named after the core types. */
#include "cel/internal.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>

static struct cel_value unreadable(const struct cel_call *call, const char *type)
{
    return cel_error(call->run, "cannot convert '%.*s' to %s", CEL_QUOTED(call->args[0]), type);
}

static struct cel_value identity(const struct cel_call *call)
{
    return call->args[0];
}

static struct cel_value type_of(const struct cel_call *call)
{
    return cel_type(call->args[0].kind);
}

static struct cel_value number_to_int(const struct cel_call *call)
{
    struct cel_value value = call->args[0];
    if (value.kind == CEL_UINT)
        return value.natural <= INT64_MAX ? cel_int(value.integer) : cel_failure("integer overflow");
    return fabs(value.real) < 0x1p63 ? cel_int((int64_t)value.real) : cel_failure("integer overflow");
}

static struct cel_value number_to_uint(const struct cel_call *call)
{
    struct cel_value value = call->args[0];
    if (value.kind == CEL_INT ? value.integer < 0 : !(value.real >= 0 && value.real < 0x1p64))
        return cel_failure("unsigned integer overflow");
    return cel_uint(value.kind == CEL_INT ? value.natural : (uint64_t)value.real);
}

static struct cel_value number_to_double(const struct cel_call *call)
{
    struct cel_value value = call->args[0];
    return cel_double(value.kind == CEL_INT ? (double)value.integer : (double)value.natural);
}

static struct cel_value text_to_int(const struct cel_call *call)
{
    g_autofree char *text = cel_c_string(call->args[0]);
    gint64 value;
    return text && g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &value, NULL) ? cel_int(value)
                                                                                          : unreadable(call, "int");
}

static struct cel_value text_to_uint(const struct cel_call *call)
{
    g_autofree char *text = cel_c_string(call->args[0]);
    guint64 value;
    return text && g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &value, NULL) ? cel_uint(value)
                                                                                     : unreadable(call, "uint");
}

static struct cel_value text_to_double(const struct cel_call *call)
{
    g_autofree char *text = cel_c_string(call->args[0]);
    /* strtod takes more than Go does: leading blanks, nan(...), and hexadecimal without an exponent. */
    if (!text || !*text || g_ascii_isspace(*text) || strchr(text, '(') || (strpbrk(text, "xX") && !strpbrk(text, "pP")))
        return unreadable(call, "double");
    char *end;
    double value = g_ascii_strtod(text, &end);
    return *end || (errno == ERANGE && isinf(value)) ? unreadable(call, "double") : cel_double(value);
}

static struct cel_value text_to_bool(const struct cel_call *call)
{
    static const char *const words[] = {"0",     "1",    "f",     "t",    "F",     "T",
                                        "false", "true", "False", "True", "FALSE", "TRUE"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (cel_text_is(call->args[0], words[i]))
            return cel_bool(i % 2);
    return unreadable(call, "bool");
}

static struct cel_value text_to_bytes(const struct cel_call *call)
{
    return (struct cel_value){CEL_BYTES, call->args[0].count, .text = call->args[0].text};
}

static void print_real(char text[G_ASCII_DTOSTR_BUF_SIZE], double value, int decimals, char style)
{
    char format[16];
    g_snprintf(format, sizeof format, "%%.%d%c", decimals, style);
    g_ascii_formatd(text, G_ASCII_DTOSTR_BUF_SIZE, format, value);
}

int cel_shortest_digits(double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    int digits = 1;
    for (; digits < DBL_DECIMAL_DIG; digits++) {
        print_real(text, value, digits - 1, 'e');
        if (g_ascii_strtod(text, NULL) == value)
            break;
    }
    return digits;
}

/* As Go's %g: the shortest digits, with an exponent from a million up. */
static struct cel_value real_text(struct cel_run *run, double value)
{
    if (!isfinite(value))
        return cel_string(isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf");
    cel_charge(run, 4 * CEL_SLOW_CALL_STEPS);
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    int digits = cel_shortest_digits(value);
    if (fabs(value) >= 1e6 || (value != 0 && fabs(value) < 1e-4))
        print_real(text, value, digits - 1, 'e');
    else
        print_real(text, value, MAX(digits, 6), 'g');
    return cel_copy_string(run, text);
}

struct cel_value cel_to_string(struct cel_run *run, struct cel_value value)
{
    char text[24];
    switch (value.kind) {
    case CEL_STRING: return value;
    case CEL_BOOL: return cel_string(value.boolean ? "true" : "false");
    case CEL_INT: return cel_copy_text(run, text, g_snprintf(text, sizeof text, "%" PRId64, value.integer));
    case CEL_UINT: return cel_copy_text(run, text, g_snprintf(text, sizeof text, "%" PRIu64, value.natural));
    case CEL_DOUBLE: return real_text(run, value.real);
    case CEL_BYTES:
        return cel_is_utf8(value) ? cel_text(value.text, value.count) : cel_failure("invalid UTF-8 in bytes");
    case CEL_DURATION:
    case CEL_TIMESTAMP: return cel_time_text(run, value);
    case CEL_IP:
    case CEL_CIDR: return cel_address_text(run, value);
    default: return cel_error(run, "no such overload: string(%s)", cel_type_name(value.kind));
    }
}

static struct cel_value to_string(const struct cel_call *call)
{
    return cel_to_string(call->run, call->args[0]);
}

const struct cel_overload cel_conversions[] = {
    {"dyn", "*", identity},
    {"type", "*", type_of},
    {"string", "*", to_string},
    {"bool", "b", identity},
    {"bool", "s", text_to_bool},
    {"bytes", "y", identity},
    {"bytes", "s", text_to_bytes},
    {"int", "i", identity},
    {"int", "u", number_to_int},
    {"int", "d", number_to_int},
    {"int", "s", text_to_int},
    {"uint", "u", identity},
    {"uint", "i", number_to_uint},
    {"uint", "d", number_to_uint},
    {"uint", "s", text_to_uint},
    {"double", "d", identity},
    {"double", "i", number_to_double},
    {"double", "u", number_to_double},
    {"double", "s", text_to_double},
    {"duration", "D", identity},
    {"timestamp", "T", identity},
    {0},
};
