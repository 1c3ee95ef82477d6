/* Kubernetes' library of semantic versions (semver.org, 2.0.0). */
#include "cel/internal.h"

#include <errno.h>

#define DIGITS "0123456789"
#define IDENTIFIER DIGITS "-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { MAJOR, MINOR, PATCH, PARTS };

struct cel_semver {
    uint64_t numbers[PARTS];
    char prerelease[]; /* Empty for a release. The build is not kept, since nothing depends on it. */
};

static bool read_number(const char **at, bool lenient, uint64_t *number)
{
    size_t digits = strspn(*at, DIGITS);
    if (!digits || (digits > 1 && **at == '0' && !lenient))
        return false;
    errno = 0;
    *number = g_ascii_strtoull(*at, NULL, 10);
    *at += digits;
    return errno == 0;
}

/* Reads a mark and the dotted identifiers after it. */
static bool read_identifiers(const char **at, bool prerelease)
{
    do {
        const char *start = ++*at;
        size_t length = strspn(start, IDENTIFIER);
        uint64_t number;
        if (!length || (prerelease && strspn(start, DIGITS) == length && !read_number(at, false, &number)))
            return false;
        *at = start + length;
    } while (**at == '.');
    return true;
}

/* A lenient reading allows a leading v, leading zeros, and a missing minor or patch number. */
static struct cel_value parse_text(struct cel_run *run, const char *at, bool lenient)
{
    if (!lenient && strchr(at, '.') == strrchr(at, '.'))
        return cel_failure("No Major.Minor.Patch elements found");
    at += lenient && *at == 'v';
    uint64_t numbers[PARTS] = {0};
    for (int part = MAJOR; part < PARTS && (part == MAJOR || *at || !lenient); part++)
        if ((part != MAJOR && *at++ != '.') || !read_number(&at, lenient, &numbers[part]))
            return cel_failure("invalid number in version");
    const char *dash = at;
    if (*at == '-' && !read_identifiers(&at, true))
        return cel_failure("invalid prerelease in version");
    size_t length = at > dash ? at - dash - 1 : 0;
    if ((*at == '+' && !read_identifiers(&at, false)) || *at)
        return cel_failure("invalid characters in version");

    struct cel_semver *version = cel_alloc(run, sizeof *version + length + 1);
    if (!version)
        return cel_halted(run);
    memcpy(version->numbers, numbers, sizeof numbers);
    memcpy(version->prerelease, dash + 1, length);
    return (struct cel_value){CEL_SEMVER, .semver = version};
}

struct cel_value cel_semver(struct arena *arena, const char *text)
{
    return parse_text(&(struct cel_run){arena}, text, false);
}

/* Numbers come before words. They have no leading zeros, so the longer is the greater. */
static int compare_identifiers(struct cel_value a, struct cel_value b)
{
    bool a_number = strspn(a.text, DIGITS) == a.count, b_number = strspn(b.text, DIGITS) == b.count;
    if (a_number != b_number)
        return a_number ? -1 : 1;
    if (a_number && a.count != b.count)
        return a.count < b.count ? -1 : 1;
    return cel_compare_texts(a, b);
}

static int compare_prereleases(struct cel_run *run, const char *a, const char *b)
{
    if (!*a || !*b)
        return !*a - !*b;
    for (;; a++, b++) {
        struct cel_value left = cel_text(a, strcspn(a, ".")), right = cel_text(b, strcspn(b, "."));
        cel_charge(run, 1 + (left.count + right.count) / CEL_BYTES_PER_STEP);
        int order = compare_identifiers(left, right);
        a += left.count;
        b += right.count;
        if (order || !*a || !*b)
            return order ? order : !*b - !*a;
    }
}

int cel_compare_versions(struct cel_run *run, const struct cel_semver *a, const struct cel_semver *b)
{
    for (int part = MAJOR; part < PARTS; part++)
        if (a->numbers[part] != b->numbers[part])
            return a->numbers[part] < b->numbers[part] ? -1 : 1;
    return compare_prereleases(run, a->prerelease, b->prerelease);
}

static struct cel_value parse(const struct cel_call *call)
{
    g_autofree char *text = cel_c_string(call->args[0]);
    cel_charge(call->run, call->args[0].count);
    return parse_text(call->run, text ? text : "", call->args[1].kind == CEL_BOOL && call->args[1].boolean);
}

static struct cel_value is_semver(const struct cel_call *call)
{
    return cel_bool(parse(call).kind == CEL_SEMVER);
}

static struct cel_value compare(const struct cel_call *call)
{
    int order = cel_compare_versions(call->run, call->args[0].semver, call->args[1].semver);
    return call->variant ? cel_bool(order == call->variant) : cel_int(order);
}

static struct cel_value get_number(const struct cel_call *call)
{
    return cel_int((int64_t)call->args[0].semver->numbers[call->variant]);
}

const struct cel_overload cel_versions[] = {
    {"semver", "s", parse},
    {"semver", "sb", parse},
    {"isSemver", "s", is_semver},
    {"isSemver", "sb", is_semver},
    {"compareTo", ".VV", compare},
    {"isGreaterThan", ".VV", compare, 1},
    {"isLessThan", ".VV", compare, -1},
    {"major", ".V", get_number, MAJOR},
    {"minor", ".V", get_number, MINOR},
    {"patch", ".V", get_number, PATCH},
    {0},
};
