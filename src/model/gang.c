#include "model/gang.h"

#include "model/queue.h"

uint32_t gang_quorum(const struct gang *gang)
{
    if (!gang->spec)
        return gang->lone;
    SLICE_FOR_EACH (part, gang->spec->parts)
        if (part->name == gang->part)
            return MAX(1, part->min_member);
    return gang->part || gang->spec->parts.count ? 0 : MAX(1, gang->spec->min_member);
}

struct gang_options gang_options(const struct gang *gang)
{
    struct gang_options options = gang->spec ? gang->spec->options : (struct gang_options){0};
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (!options.required_topology)
            options.required_topology = pod->spec->options.required_topology;
        if (!options.preferred_topology)
            options.preferred_topology = pod->spec->options.preferred_topology;
        options.release_survivors |= pod->spec->options.release_survivors;
        options.keep_survivors |= pod->spec->options.keep_survivors;
    }
    options.release_survivors |= gang->queue->rules.release_survivors && !options.keep_survivors;
    return options;
}

int64_t pod_declared_ms(const struct pod *pod)
{
    int64_t own = pod->spec->options.max_runtime_ms;
    int64_t groups = pod->gang && pod->gang->spec ? pod->gang->spec->options.max_runtime_ms : 0;
    return own && groups ? MIN(own, groups) : MAX(own, groups);
}

static int64_t runtime_under(const struct queue_rules *rules, int64_t declared_ms)
{
    int64_t runtime_ms = declared_ms ? declared_ms : rules->default_runtime_ms;
    return MIN(runtime_ms ? runtime_ms : NEVER, rules->max_runtime_ms ? rules->max_runtime_ms : NEVER);
}

int64_t pod_runtime_ms(const struct pod *pod)
{
    return runtime_under(pod->gang ? &pod->gang->queue->rules : &(struct queue_rules){0}, pod_declared_ms(pod));
}

int64_t gang_runtime_ms(const struct gang *gang)
{
    return runtime_under(&gang->queue->rules, gang->spec ? gang->spec->options.max_runtime_ms : 0);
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
