#include "json/mend.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#define REPLACEMENT "\\ufffd"
#define LARGEST_NUMBER "1e308"

enum { SAFE_INTEGER_DIGITS = 18, ESCAPE_BYTES = sizeof REPLACEMENT - 1 };

/* Whether an escape \uDXXX begins here, with one of `second_digits` after the D. */
static bool is_surrogate(const char *at, const char *end, const char *second_digits)
{
    return end - at >= ESCAPE_BYTES && at[0] == '\\' && at[1] == 'u' && g_ascii_tolower(at[2]) == 'd' &&
           g_ascii_isxdigit(at[3]) && strchr(second_digits, g_ascii_tolower(at[3])) && g_ascii_isxdigit(at[4]) &&
           g_ascii_isxdigit(at[5]);
}

/* Each of these appends what begins at `at`, and returns where that ends. */
static const char *mend_character(GString *out, const char *at, const char *end)
{
    ptrdiff_t length = *at == '\\' ? MIN(2, end - at) : 1;
    bool is_valid = true;
    if (is_surrogate(at, end, "89abcdef")) {
        is_valid = is_surrogate(at, end, "89ab") && is_surrogate(at + ESCAPE_BYTES, end, "cdef");
        length = is_valid ? 2 * ESCAPE_BYTES : ESCAPE_BYTES;
    } else if ((unsigned char)*at >= 0x80) {
        is_valid = g_unichar_validate(g_utf8_get_char_validated(at, end - at));
        length = is_valid ? g_utf8_next_char(at) - at : 1;
    }
    if (is_valid)
        g_string_append_len(out, at, length);
    else
        g_string_append(out, REPLACEMENT);
    return at + length;
}

static const char *mend_string(GString *out, const char *at, const char *end)
{
    g_string_append_c(out, *at++);
    while (at < end && *at != '"')
        at = mend_character(out, at, end);
    if (at < end)
        g_string_append_c(out, *at++);
    return at;
}

/* Without its sign. simdjson refuses an integer beyond 64 bits, but reads it with a fraction appended. */
static const char *mend_number(GString *out, const char *at, const char *end)
{
    size_t from = out->len;
    while (at < end && (g_ascii_isdigit(*at) || (*at && strchr("+-.eE", *at))))
        g_string_append_c(out, *at++);
    char *rest;
    size_t digits = strspn(out->str + from, "0123456789");
    if (isinf(g_ascii_strtod(out->str + from, &rest)) && !*rest)
        g_string_append(g_string_truncate(out, from), LARGEST_NUMBER);
    else if (digits > SAFE_INTEGER_DIGITS && from + digits == out->len)
        g_string_append(out, ".0");
    return at;
}

GString *json_mend(const char *text, size_t length)
{
    GString *out = g_string_sized_new(length);
    for (const char *at = text, *end = text + length; at < end;) {
        if (*at == '"')
            at = mend_string(out, at, end);
        else if (g_ascii_isdigit(*at))
            at = mend_number(out, at, end);
        else
            g_string_append_c(out, *at++);
    }
    return out;
}
