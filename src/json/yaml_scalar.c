#include "json/yaml_scalar.h"

#include "base/error.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define TAG(name) "tag:yaml.org,2002:" name

static const char *keyword_value(const char *text)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
    static const char *const trues[] = {"y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON", NULL};
    static const char *const falses[] = {"n",     "N",     "no",  "No",  "NO",  "false",
                                         "False", "FALSE", "off", "Off", "OFF", NULL};
    if (!strchr("~nNyYtToOfF", *text))
        return NULL;
    if (g_strv_contains(nulls, text))
        return "null";
    if (g_strv_contains(trues, text))
        return "true";
    return g_strv_contains(falses, text) ? "false" : NULL;
}

static const char *skip_sign(const char *text)
{
    return text + (*text == '-' || *text == '+');
}

static bool is_not_finite(const char *text)
{
    static const char *const words[] = {".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN", NULL};
    return *skip_sign(text) == '.' && g_strv_contains(words, skip_sign(text));
}

static bool append_integer(GString *out, const char *text)
{
    const char *digits = skip_sign(text);
    guint base = *digits == '0' ? 8 : 10;
    if (*digits == '0' && digits[1] && strchr("xXoObB", digits[1])) {
        char letter = g_ascii_tolower(digits[1]);
        base = letter == 'x' ? 16 : letter == 'o' ? 8 : 2;
        digits += 2;
    }
    guint64 magnitude;
    bool negative = *text == '-';
    if (!g_ascii_string_to_unsigned(digits, base, 0, negative ? (guint64)INT64_MAX + 1 : UINT64_MAX, &magnitude, NULL))
        return false;
    g_string_append_printf(out, "%s%" PRIu64, negative && magnitude ? "-" : "", magnitude);
    return true;
}

static bool append_fraction(GString *out, const char *text)
{
    if (text[strspn(text, "0123456789+-.eE")])
        return false;
    char *end, buffer[G_ASCII_DTOSTR_BUF_SIZE];
    double number = g_ascii_strtod(text, &end);
    if (end == text || *end || !isfinite(number))
        return false;
    g_string_append(out, g_ascii_formatd(buffer, sizeof buffer, "%.15g", number));
    return true;
}

static bool append_number(GString *out, const char *text)
{
    if (!*text || !strchr("0123456789+-.", *text))
        return false;
    g_autoptr(GString) bare = g_string_new(NULL);
    for (; *text; text++) {
        if (*text != '_')
            g_string_append_c(bare, *text);
    }
    return append_integer(out, bare->str) || append_fraction(out, bare->str);
}

static void append_binary(GString *out, const char *text)
{
    gsize length;
    g_autofree guchar *bytes = g_base64_decode(text, &length);
    g_autofree char *decoded = g_strndup((const char *)bytes, length);
    text_append_json(out, decoded ? decoded : "");
}

bool yaml_scalar_append(GString *out, const char *text, const char *tag, bool plain, GError **error)
{
    static const char *const typed_tags[] = {TAG("null"), TAG("bool"), TAG("int"), TAG("float"), NULL};
    if (tag && g_str_equal(tag, TAG("binary"))) {
        append_binary(out, text);
        return true;
    }
    if (tag ? g_strv_contains(typed_tags, tag) : plain) {
        const char *keyword = keyword_value(text);
        if (keyword) {
            g_string_append(out, keyword);
            return true;
        }
        if (is_not_finite(text))
            return error_set(error, "%s has no form in JSON; put it in quotes", text);
        if (append_number(out, text))
            return true;
        if (tag)
            return error_set(error, "\"%.40s\" is not a !!%s", text, tag + strlen(TAG("")));
    }
    text_append_json(out, text);
    return true;
}
