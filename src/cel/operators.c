/* Arithmetic, concatenation and relations. */
#include "cel/internal.h"

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

static struct cel_value narrow(enum cel_kind kind, wide_int value)
{
    if (kind == CEL_INT)
        return value == (int64_t)value ? cel_int((int64_t)value) : cel_failure("integer overflow");
    return value == (uint64_t)value ? cel_uint((uint64_t)value) : cel_failure("unsigned integer overflow");
}

static wide_int widen(struct cel_value value)
{
    return value.kind == CEL_INT ? (wide_int)value.integer : (wide_int)value.natural;
}

static struct cel_value on_integers(const struct cel_call *call)
{
    enum cel_kind kind = call->args[0].kind;
    wide_int a = widen(call->args[0]), b = widen(call->args[1]);
    switch (call->variant) {
    case '+': return narrow(kind, a + b);
    case '-': return narrow(kind, a - b);
    /* Two large uints would overflow even the wide type. */
    case '*': return narrow(kind, kind == CEL_UINT && b && a > UINT64_MAX / b ? -1 : a * b);
    case '/': return b ? narrow(kind, a / b) : cel_failure("division by zero");
    default:
        if (!b)
            return cel_failure("modulus by zero");
        return a == INT64_MIN && b == -1 ? cel_failure("integer overflow") : narrow(kind, a % b);
    }
}

static struct cel_value on_doubles(const struct cel_call *call)
{
    double a = call->args[0].real, b = call->args[1].real;
    switch (call->variant) {
    case '+': return cel_double(a + b);
    case '-': return cel_double(a - b);
    case '*': return cel_double(a * b);
    default: return cel_double(a / b);
    }
}

static struct cel_value on_times(const struct cel_call *call)
{
    struct cel_value a = call->args[0], b = call->args[1];
    return cel_time(a.kind == b.kind ? CEL_DURATION : CEL_TIMESTAMP,
                    call->variant == '+' ? a.billionths + b.billionths : a.billionths - b.billionths);
}

struct cel_value cel_add(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    if (a.kind != b.kind || !(cel_is_number(a) || a.kind == CEL_DURATION))
        return cel_error(run, "no such overload: +(%s, %s)", cel_type_name(a.kind), cel_type_name(b.kind));
    struct cel_call call = {run, {a, b}, '+'};
    if (a.kind == CEL_DURATION)
        return on_times(&call);
    return a.kind == CEL_DOUBLE ? on_doubles(&call) : on_integers(&call);
}

static struct cel_value negate(const struct cel_call *call)
{
    struct cel_value value = call->args[0];
    switch (value.kind) {
    case CEL_BOOL: return cel_bool(!value.boolean);
    case CEL_INT: return narrow(CEL_INT, -widen(value));
    default: return cel_double(-value.real);
    }
}

static struct cel_value concatenate(const struct cel_call *call)
{
    struct cel_value a = call->args[0], b = call->args[1];
    if (!a.count || !b.count)
        return a.count ? a : b;
    bool list = a.kind == CEL_LIST;
    size_t unit = list ? sizeof(struct cel_value) : 1;
    void *both = cel_alloc(call->run, ((uint64_t)a.count + b.count) * unit);
    if (!both)
        return cel_halted(call->run);
    memcpy(mempcpy(both, list ? (const void *)a.items : a.text, a.count * unit), list ? (const void *)b.items : b.text,
           b.count * unit);
    return list ? cel_list(both, a.count + b.count) : (struct cel_value){a.kind, a.count + b.count, .text = both};
}

static struct cel_value equals(const struct cel_call *call)
{
    struct cel_value a = call->args[0], b = call->args[1];
    /* Kubernetes' own types refuse any other, but only from the left of ==. */
    if (a.kind >= CEL_QUANTITY && b.kind != a.kind && b.kind != CEL_NULL)
        return cel_error(call->run, "no such overload: ==(%s, %s)", cel_type_name(a.kind), cel_type_name(b.kind));
    return cel_bool(cel_equal(call->run, a, b));
}

static struct cel_value differs(const struct cel_call *call)
{
    return cel_bool(!cel_equal(call->run, call->args[0], call->args[1]));
}

static struct cel_value relate(const struct cel_call *call)
{
    struct cel_value order = cel_compare(call->run, call->args[0], call->args[1]);
    return order.kind == CEL_ERROR ? order : cel_bool(call->variant & (LESS << (order.integer + 1)));
}

const struct cel_overload cel_operators[] = {
    {"==", "**", equals},
    {"!=", "**", differs},
    {"<", "**", relate, LESS},
    {"<=", "**", relate, LESS | EQUAL},
    {">", "**", relate, GREATER},
    {">=", "**", relate, GREATER | EQUAL},
    {"!", "b", negate},
    {"-", "i", negate},
    {"-", "d", negate},
    {"+", "ii", on_integers, '+'},
    {"+", "uu", on_integers, '+'},
    {"+", "dd", on_doubles, '+'},
    {"+", "ss", concatenate},
    {"+", "yy", concatenate},
    {"+", "ll", concatenate},
    {"+", "DD", on_times, '+'},
    {"+", "DT", on_times, '+'},
    {"+", "TD", on_times, '+'},
    {"-", "ii", on_integers, '-'},
    {"-", "uu", on_integers, '-'},
    {"-", "dd", on_doubles, '-'},
    {"-", "DD", on_times, '-'},
    {"-", "TD", on_times, '-'},
    {"-", "TT", on_times, '-'},
    {"*", "ii", on_integers, '*'},
    {"*", "uu", on_integers, '*'},
    {"*", "dd", on_doubles, '*'},
    {"/", "ii", on_integers, '/'},
    {"/", "uu", on_integers, '/'},
    {"/", "dd", on_doubles, '/'},
    {"%", "ii", on_integers, '%'},
    {"%", "uu", on_integers, '%'},
    {0},
};
