#include "model/gang.h"

uint32_t gang_quorum(const struct gang *gang)
{
    if (!gang->spec)
        return gang->lone;
    SLICE_FOR_EACH (part, gang->spec->parts)
        if (part->name == gang->part)
            return MAX(1, part->min_member);
    return gang->part || gang->spec->parts.count ? 0 : MAX(1, gang->spec->min_member);
}

struct wishes gang_wishes(const struct gang *gang)
{
    struct wishes wishes = gang->spec ? gang->spec->wishes : (struct wishes){0};
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (!wishes.required_topology)
            wishes.required_topology = pod->spec->wishes.required_topology;
        if (!wishes.preferred_topology)
            wishes.preferred_topology = pod->spec->wishes.preferred_topology;
        wishes.release_survivors |= pod->spec->wishes.release_survivors;
    }
    return wishes;
}

int64_t pod_runtime_ms(const struct pod *pod)
{
    int64_t own = pod->spec->wishes.max_runtime_ms;
    int64_t groups = pod->gang && pod->gang->spec ? pod->gang->spec->wishes.max_runtime_ms : 0;
    return MIN(own ? own : NEVER, groups ? groups : NEVER);
}

const struct pod *gang_find_member(const struct gang *gang, pod_test *test)
{
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (test(pod))
            return pod;
    return NULL;
}

int gang_compare_names(const struct gang *a, const struct gang *b)
{
    int order = object_compare_names(&a->key, &b->key);
    if (!order)
        order = symbol_compare(a->part, b->part);
    if (!order)
        order = symbol_compare(a->replica, b->replica);
    return order ? order : a->lone - b->lone;
}

static int compare_gangs(gconstpointer a, gconstpointer b)
{
    return gang_compare_names(*(const struct gang *const *)a, *(const struct gang *const *)b);
}

void gangs_sort(GPtrArray *gangs)
{
    g_ptr_array_sort(gangs, compare_gangs);
}

char *gang_name(const struct gang *gang)
{
    return g_strconcat(symbol_text(gang->key.namespace), "/", gang->key.name, gang->part ? "/" : "",
                       symbol_text(gang->part), gang->replica ? "/" : "", symbol_text(gang->replica), NULL);
}
