#include "sched/lifecycle/mark.h"

#include "base/hash.h"

#include <inttypes.h>
#include <string.h>

/* A pod that ends drops out of the digest. One that had ended before the mark was made was never in it. */
static bool is_summed(const struct pod *pod, int64_t newest_s)
{
    return pod->spec->meta.created_ms / SECOND_MS <= newest_s && pod_is_active(pod);
}

static int64_t newest_s_of(const char *mark)
{
    const char *newest = strchr(mark, '/');
    return newest ? g_ascii_strtoll(newest + 1, NULL, 10) : 0;
}

static char *mark_as_of(const struct gang *gang, int64_t newest_s)
{
    uint64_t digest = 0;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (is_summed(pod, newest_s))
            digest += hash_stable(pod->spec->meta.uid);
    return g_strdup_printf("%u/%" PRId64 "/%016" PRIx64, gang_quorum(gang), newest_s, digest);
}

char *mark_make(const struct gang *gang)
{
    int64_t newest_ms = 0;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        newest_ms = MAX(newest_ms, pod->spec->meta.created_ms);
    return mark_as_of(gang, newest_ms / SECOND_MS);
}

bool mark_vouches_for(const char *mark, const struct gang *gang)
{
    g_autofree char *expected = mark_as_of(gang, newest_s_of(mark));
    return g_str_equal(mark, expected);
}

uint32_t mark_flag_members(const char *mark, const struct gang *gang)
{
    int64_t newest_s = mark ? newest_s_of(mark) : 0;
    uint32_t count = 0;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        count += pod->in_mark = mark && is_summed(pod, newest_s);
    return count;
}
