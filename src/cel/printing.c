/* The string method `format`, as the language's specification defines it. */
#include "cel/internal.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { DEFAULT_PRECISION = 6, PRECISION_MAX = 400 }; /* Enough for every digit that tells doubles apart. */

struct printer {
    struct cel_run *run;
    GString *out;
    const char *error;
};

static void print_value(struct printer *printer, struct cel_value value);

static void put(struct printer *printer, struct cel_value text)
{
    if (text.kind != CEL_ERROR)
        cel_append(printer->run, printer->out, text.text, text.count);
    else if (!printer->error)
        printer->error = text.text;
}

static bool going(const struct printer *printer)
{
    return !printer->error && !printer->run->halted;
}

static void refuse(struct printer *printer, char verb, struct cel_value value)
{
    put(printer, cel_error(printer->run, "%%%c cannot format %s", verb, cel_type_name(value.kind)));
}

static void print_real(struct printer *printer, double value, int precision, char style)
{
    char format[16], text[DBL_MAX_10_EXP + PRECISION_MAX + 8];
    g_snprintf(format, sizeof format, "%%.%d%c", precision, style);
    cel_charge(printer->run, 4 * CEL_SLOW_CALL_STEPS);
    if (isfinite(value))
        put(printer, cel_string(g_ascii_formatd(text, sizeof text, format, value)));
    else
        put(printer, cel_string(isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity"));
}

static void print_shortest(struct printer *printer, double value)
{
    int decimals = 0;
    if (isfinite(value) && value != trunc(value)) {
        char format[16], text[G_ASCII_DTOSTR_BUF_SIZE];
        decimals = cel_shortest_digits(value) - 1;
        g_snprintf(format, sizeof format, "%%.%de", decimals);
        decimals -= (int)strtol(strchr(g_ascii_formatd(text, sizeof text, format, value), 'e') + 1, NULL, 10);
    }
    print_real(printer, value, decimals, 'f');
}

static void print_integer(struct printer *printer, struct cel_value value, unsigned base, const char *digits)
{
    bool negative = value.kind == CEL_INT && value.integer < 0;
    uint64_t rest = negative ? -value.natural : value.natural;
    char text[65], *end = text + sizeof text, *at = end;
    do
        *--at = digits[rest % base];
    while (rest /= base);
    if (negative)
        *--at = '-';
    put(printer, cel_text(at, end - at));
}

static void print_list(struct printer *printer, struct cel_value list)
{
    put(printer, cel_string("["));
    for (uint32_t i = 0; i < list.count && going(printer); i++) {
        put(printer, cel_string(i ? ", " : ""));
        print_value(printer, list.items[i]);
    }
    put(printer, cel_string("]"));
}

static int by_key(const void *a, const void *b, void *run)
{
    return (int)cel_compare(run, ((const struct cel_entry *)a)->key, ((const struct cel_entry *)b)->key).integer;
}

static void print_map(struct printer *printer, struct cel_value map)
{
    struct cel_entry *entries = CEL_NEW(printer->run, struct cel_entry, map.count);
    for (uint32_t i = 0; i < map.count && going(printer); i++)
        entries[i] = (struct cel_entry){cel_to_string(printer->run, map.entries[i].key), map.entries[i].value};
    if (!going(printer))
        return;
    g_qsort_with_data(entries, (int)map.count, sizeof *entries, by_key, printer->run);
    put(printer, cel_string("{"));
    for (uint32_t i = 0; i < map.count && going(printer); i++) {
        put(printer, cel_string(i ? ", " : ""));
        put(printer, entries[i].key);
        put(printer, cel_string(": "));
        print_value(printer, entries[i].value);
    }
    put(printer, cel_string("}"));
}

static void print_value(struct printer *printer, struct cel_value value)
{
    if (!cel_descend(printer->run))
        return;
    switch (value.kind) {
    case CEL_NULL: put(printer, cel_string("null")); break;
    case CEL_TYPE: put(printer, value); break;
    case CEL_DOUBLE: print_shortest(printer, value.real); break;
    case CEL_LIST: print_list(printer, value); break;
    case CEL_MAP: print_map(printer, value); break;
    case CEL_IP:
    case CEL_CIDR: refuse(printer, 's', value); break;
    default: put(printer, cel_to_string(printer->run, value));
    }
    printer->run->height--;
}

static void print_clause(struct printer *printer, char verb, int precision, struct cel_value value)
{
    const char *digits = verb == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    bool whole = value.kind == CEL_INT || value.kind == CEL_UINT, hexadecimal = verb == 'x' || verb == 'X';
    if (verb == 's' || (verb == 'd' && cel_is_number(value))) {
        print_value(printer, value);
    } else if ((verb == 'f' || verb == 'e') && cel_is_number(value)) {
        double real = value.kind == CEL_INT ? (double)value.integer : whole ? (double)value.natural : value.real;
        print_real(printer, real, precision, verb);
    } else if (whole) {
        print_integer(printer, value, hexadecimal ? 16 : verb == 'o' ? 8 : 2, digits);
    } else if (verb == 'b' && value.kind == CEL_BOOL) {
        put(printer, cel_text(digits + value.boolean, 1));
    } else if (hexadecimal && (value.kind == CEL_STRING || value.kind == CEL_BYTES)) {
        for (uint32_t i = 0; i < value.count && going(printer); i++)
            put(printer, cel_text((char[]){digits[(guchar)value.text[i] >> 4], digits[value.text[i] & 15]}, 2));
    } else {
        refuse(printer, verb, value);
    }
}

/* Reads what follows a percent sign. Returns the verb, or 0. */
static char read_clause(const char **at, const char *end, int *precision)
{
    *precision = DEFAULT_PRECISION;
    if (end - *at > 1 && **at == '.' && g_ascii_isdigit((*at)[1]))
        for (*precision = 0, ++*at; *at < end && g_ascii_isdigit(**at) && *precision <= PRECISION_MAX; ++*at)
            *precision = *precision * 10 + (**at - '0');
    if (*at == end || *precision > PRECISION_MAX || !strchr("sdfeboxX", **at))
        return 0;
    return *(*at)++;
}

static struct cel_value format_text(const struct cel_call *call)
{
    g_autoptr(GString) out = g_string_new(NULL);
    struct printer printer = {call->run, out};
    struct cel_value list = call->args[1];
    uint32_t used = 0;
    for (const char *at = call->args[0].text, *end = at + call->args[0].count; at < end && going(&printer);) {
        if (*at != '%' || (++at < end && *at == '%')) {
            put(&printer, cel_text(at++, 1));
            continue;
        }
        int precision;
        char verb = read_clause(&at, end, &precision);
        if (!verb || used == list.count)
            return cel_failure(verb ? "too few arguments to format" : "invalid formatting clause");
        print_clause(&printer, verb, precision, list.items[used++]);
    }
    return printer.error ? cel_failure(printer.error) : cel_copy_text(call->run, out->str, out->len);
}

const struct cel_overload cel_printing[] = {
    {"format", ".sl", format_text},
    {0},
};
