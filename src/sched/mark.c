#include "sched/mark.h"

#include "base/hash.h"

#include <inttypes.h>
#include <string.h>

static char *mark_as_of(const struct gang *gang, int64_t newest_s)
{
    uint64_t digest = 0;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (pod->spec->meta.created_ms / SECOND_MS <= newest_s)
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
    const char *newest = strchr(mark, '/');
    g_autofree char *expected = newest ? mark_as_of(gang, g_ascii_strtoll(newest + 1, NULL, 10)) : NULL;
    return expected && g_str_equal(mark, expected);
}
