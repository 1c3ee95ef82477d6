/* Kubernetes' library of quantities. */
#include "cel/internal.h"

#include <stdlib.h>

#define DIGITS "0123456789"

enum { DECIMAL_DIGITS_MAX = 18, BINARY_DIGITS_MAX = 14 };

struct cel_value cel_quantity(quantity value)
{
    return (struct cel_value){CEL_QUANTITY, .billionths = value, .fractional = value % QUANTITY_ONE != 0};
}

/* Kubernetes goes by the spelling: 1000m and 1.5Gi are whole, yet not held as integers, and nor are long numbers. */
static bool held_as_integer(const char *text)
{
    static const char decimal[] = "num kMGTPE", binary[] = "KMGTPE";
    text += strspn(text, "+-");
    text += strspn(text, "0");
    size_t whole = strspn(text, DIGITS);
    const char *fraction = text + whole + (text[whole] == '.');
    size_t decimals = strspn(fraction, DIGITS), digits = MAX(whole, 1) + decimals;
    const char *suffix = fraction + decimals;
    if (suffix[0] && suffix[1] == 'i')
        return !decimals && digits + 3 * (strchr(binary, *suffix) - binary + 1) <= BINARY_DIGITS_MAX;
    long exponent = 0;
    if (*suffix)
        exponent = suffix[1] ? strtol(suffix + 1, NULL, 10) : 3 * (strchr(decimal, *suffix) - decimal) - 9;
    return digits <= DECIMAL_DIGITS_MAX && exponent >= (long)decimals;
}

static struct cel_value parse(const struct cel_call *call)
{
    g_autofree char *text = cel_c_string(call->args[0]);
    quantity value;
    cel_charge(call->run, call->args[0].count);
    if (!text || quantity_parse(text, &value))
        return cel_failure(
            "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'");
    struct cel_value result = cel_quantity(value);
    result.fractional = !held_as_integer(text) || value == QUANTITY_MAX || value == -QUANTITY_MAX;
    return result;
}

static struct cel_value is_quantity(const struct cel_call *call)
{
    return cel_bool(parse(call).kind == CEL_QUANTITY);
}

static int order(quantity a, quantity b)
{
    return (a > b) - (a < b);
}

static struct cel_value sign(const struct cel_call *call)
{
    return cel_int(order(call->args[0].billionths, 0));
}

static struct cel_value compare(const struct cel_call *call)
{
    int result = order(call->args[0].billionths, call->args[1].billionths);
    return call->variant ? cel_bool(result == call->variant) : cel_int(result);
}

static struct cel_value add(const struct cel_call *call)
{
    struct cel_value a = call->args[0], b = call->args[1];
    if (b.kind == CEL_INT)
        b = cel_quantity((quantity)b.integer * QUANTITY_ONE);
    quantity total = a.billionths + call->variant * b.billionths, bound = QUANTITY_MAX << 32;
    if (total > bound || total < -bound) /* So that the next sum cannot overflow. */
        return cel_failure("quantity overflow");
    return (struct cel_value){CEL_QUANTITY, .billionths = total, .fractional = a.fractional || b.fractional};
}

static struct cel_value as_integer(const struct cel_call *call)
{
    wide_int whole = call->args[0].billionths / QUANTITY_ONE;
    if (call->args[0].fractional || whole != saturate(whole))
        return cel_failure("cannot convert value to integer");
    return cel_int((int64_t)whole);
}

static struct cel_value is_integer(const struct cel_call *call)
{
    return cel_bool(as_integer(call).kind == CEL_INT);
}

static struct cel_value as_float(const struct cel_call *call)
{
    return cel_double((double)((long double)call->args[0].billionths / QUANTITY_ONE));
}

const struct cel_overload cel_quantities[] = {
    {"quantity", "s", parse},
    {"isQuantity", "s", is_quantity},
    {"sign", "Q", sign},
    {"compareTo", ".QQ", compare},
    {"isGreaterThan", ".QQ", compare, 1},
    {"isLessThan", ".QQ", compare, -1},
    {"add", ".QQ", add, 1},
    {"add", ".Qi", add, 1},
    {"sub", ".QQ", add, -1},
    {"sub", ".Qi", add, -1},
    {"asInteger", ".Q", as_integer},
    {"isInteger", ".Q", is_integer},
    {"asApproximateFloat", ".Q", as_float},
    {0},
};
