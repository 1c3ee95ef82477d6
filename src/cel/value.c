/* Makes values, names their types, and compares them. */
#include "cel/internal.h"

#include <math.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static const char *const type_names[] = {
    [CEL_NULL] = "null_type",
    [CEL_ERROR] = "<error>",
    [CEL_BOOL] = "bool",
    [CEL_INT] = "int",
    [CEL_UINT] = "uint",
    [CEL_DOUBLE] = "double",
    [CEL_STRING] = "string",
    [CEL_BYTES] = "bytes",
    [CEL_LIST] = "list",
    [CEL_MAP] = "map",
    [CEL_TYPE] = "type",
    [CEL_OPTIONAL] = "optional_type",
    [CEL_DURATION] = "google.protobuf.Duration",
    [CEL_TIMESTAMP] = "google.protobuf.Timestamp",
    [CEL_QUANTITY] = "kubernetes.Quantity",
    [CEL_SEMVER] = "kubernetes.Semver",
    [CEL_IP] = "net.IP",
    [CEL_CIDR] = "net.CIDR",
    [CEL_URL] = "kubernetes.URL",
    [CEL_FORMAT] = "kubernetes.NamedFormat",
};

struct cel_value cel_null(void)
{
    return (struct cel_value){CEL_NULL};
}

struct cel_value cel_bool(bool value)
{
    return (struct cel_value){CEL_BOOL, .boolean = value};
}

struct cel_value cel_int(int64_t value)
{
    return (struct cel_value){CEL_INT, .integer = value};
}

struct cel_value cel_uint(uint64_t value)
{
    return (struct cel_value){CEL_UINT, .natural = value};
}

struct cel_value cel_double(double value)
{
    return (struct cel_value){CEL_DOUBLE, .real = value};
}

struct cel_value cel_text(const char *text, size_t bytes)
{
    return (struct cel_value){CEL_STRING, bytes, .text = text};
}

struct cel_value cel_string(const char *text)
{
    return cel_text(text, strlen(text));
}

struct cel_value cel_list(const struct cel_value *items, uint32_t count)
{
    return (struct cel_value){CEL_LIST, count, .items = items};
}

struct cel_value cel_map(const struct cel_entry *entries, uint32_t count)
{
    return (struct cel_value){CEL_MAP, count, .entries = entries};
}

struct cel_value cel_map_of_maps(const struct cel_entry *entries, uint32_t count)
{
    return (struct cel_value){CEL_MAP, count, .entries = entries, .empty_for_rest = true};
}

struct cel_value cel_none(void)
{
    return (struct cel_value){CEL_OPTIONAL};
}

struct cel_value cel_failure(const char *message)
{
    return (struct cel_value){CEL_ERROR, strlen(message), .text = message};
}

const char *cel_type_name(enum cel_kind kind)
{
    return type_names[kind];
}

struct cel_value cel_type(enum cel_kind kind)
{
    return (struct cel_value){CEL_TYPE, strlen(type_names[kind]), .text = type_names[kind]};
}

struct cel_value cel_type_named(const char *name)
{
    for (size_t kind = 0; kind < G_N_ELEMENTS(type_names); kind++)
        if (strcmp(name, type_names[kind]) == 0)
            return cel_type(kind);
    return cel_null();
}

bool cel_is_number(struct cel_value value)
{
    return value.kind == CEL_INT || value.kind == CEL_UINT || value.kind == CEL_DOUBLE;
}

bool cel_text_is(struct cel_value text, const char *other)
{
    return cel_compare_texts(text, cel_string(other)) == 0;
}

char *cel_c_string(struct cel_value text)
{
    return memchr(text.text, 0, text.count) ? NULL : g_strndup(text.text, text.count);
}

bool cel_is_utf8(struct cel_value text)
{
    const char *at = text.text, *end = at + text.count;
    for (; !g_utf8_validate_len(at, end - at, &at); at++)
        if (*at) /* GLib stops at a NUL, which CEL allows. */
            return false;
    return true;
}

int cel_compare_texts(struct cel_value a, struct cel_value b)
{
    int order = memcmp(a.text, b.text, MIN(a.count, b.count));
    return order ? ORDER(order, 0) : ORDER(a.count, b.count);
}

static wide_int whole(struct cel_value number)
{
    return number.kind == CEL_INT ? (wide_int)number.integer : (wide_int)number.natural;
}

static double real(struct cel_value number)
{
    return number.kind == CEL_DOUBLE ? number.real : (double)whole(number);
}

static struct cel_value compare_numbers(struct cel_value a, struct cel_value b)
{
    if (a.kind != CEL_DOUBLE && b.kind != CEL_DOUBLE)
        return cel_int(ORDER(whole(a), whole(b)));
    if (isnan(real(a)) || isnan(real(b)))
        return cel_failure("NaN values cannot be ordered");
    return cel_int(ORDER(real(a), real(b)));
}

struct cel_value cel_compare(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    if (cel_is_number(a) && cel_is_number(b))
        return compare_numbers(a, b);
    switch (a.kind == b.kind ? a.kind : CEL_NULL) {
    case CEL_BOOL: return cel_int(ORDER(a.boolean, b.boolean));
    case CEL_STRING:
    case CEL_BYTES:
        cel_charge(run, MIN(a.count, b.count) / CEL_BYTES_PER_STEP);
        return cel_int(cel_compare_texts(a, b));
    case CEL_DURATION:
    case CEL_TIMESTAMP: return cel_int(ORDER(a.billionths, b.billionths));
    default: return cel_error(run, "no such overload: cannot order %s and %s", type_names[a.kind], type_names[b.kind]);
    }
}

static bool same_member(struct cel_run *run, struct cel_value a, struct cel_value b, uint32_t i)
{
    if (a.kind != CEL_MAP)
        return cel_equal(run, a.items[i], b.items[i]);
    const struct cel_entry *other = cel_find_entry(run, b, a.entries[i].key);
    return other && cel_equal(run, a.entries[i].value, other->value);
}

static bool same_members(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    if (a.count != b.count || !cel_descend(run))
        return false;
    uint32_t same = 0;
    while (same < a.count && same_member(run, a, b, same))
        same++;
    run->height--;
    return same == a.count;
}

static bool same_text(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    return a.count == b.count && cel_charge(run, a.count / CEL_BYTES_PER_STEP) && cel_compare_texts(a, b) == 0;
}

bool cel_equal(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    if (!cel_charge(run, 1) || (a.kind != b.kind && !(cel_is_number(a) && cel_is_number(b))))
        return false;
    switch (a.kind) {
    case CEL_NULL: return true;
    case CEL_ERROR: return false;
    case CEL_BOOL: return a.boolean == b.boolean;
    case CEL_INT:
    case CEL_UINT:
    case CEL_DOUBLE: {
        struct cel_value order = compare_numbers(a, b);
        return order.kind == CEL_INT && order.integer == 0;
    }
    case CEL_STRING:
    case CEL_BYTES:
    case CEL_TYPE:
    case CEL_FORMAT: return same_text(run, a, b);
    case CEL_LIST:
    case CEL_MAP:
    case CEL_OPTIONAL: return same_members(run, a, b);
    case CEL_DURATION:
    case CEL_TIMESTAMP:
    case CEL_QUANTITY: return a.billionths == b.billionths;
    case CEL_SEMVER: return cel_compare_versions(run, a.semver, b.semver) == 0;
    case CEL_IP:
    case CEL_CIDR: return cel_same_address(a.address, b.address);
    case CEL_URL: return same_text(run, cel_url_text(a.url), cel_url_text(b.url));
    }
    return false;
}
