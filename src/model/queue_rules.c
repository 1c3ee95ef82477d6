#include "model/queue_rules.h"

#include "model/internal.h"

static bool is_among(const struct cluster *cluster, labels node, symbols values)
{
    if (!values.count)
        return false;
    SLICE_FOR_EACH (key, cluster->pool_labels) {
        const struct label *label = labels_find(node, *key);
        if (label && symbols_contain(values, label->value))
            return true;
    }
    static symbol node_group; /* Never released. */
    node_group = node_group ? node_group : symbol_intern(NODE_GROUP_LABEL);
    const struct label *label = labels_find(node, node_group);
    return label && symbols_contain(values, label->value);
}

bool pool_is_named(const struct cluster *cluster, labels node, symbol value)
{
    return is_among(cluster, node, (symbols){&value, 1});
}

bool pool_affinity_allows(const struct cluster *cluster, const struct pool_affinity *affinity, labels node)
{
    return (!affinity->required.count || is_among(cluster, node, affinity->required)) &&
           !is_among(cluster, node, affinity->forbidden);
}

int32_t pool_affinity_score(const struct cluster *cluster, const struct pool_affinity *affinity, labels node)
{
    if (is_among(cluster, node, affinity->avoided))
        return -POOL_PREFERENCE_WEIGHT;
    return is_among(cluster, node, affinity->preferred) ? POOL_PREFERENCE_WEIGHT : 0;
}

wide_int pool_limit_used(const struct cluster *cluster, const struct queue *queue, const struct pool_limit *limit,
                         symbol resource)
{
    int column = cluster_column(cluster, resource);
    wide_int used = 0;
    ARRAY_FOR_EACH (const struct pool, pool, column == NO_COLUMN ? NULL : cluster->pools)
        if (pool_is_named(cluster, pool->labels, limit->value))
            used += queue_used_in(cluster, queue, pool->index)[column] +
                    queue_used_on_unusable(cluster, queue, pool->index)[column];
    return used;
}

const struct pool_affinity *queue_affinity(const struct queue *queue)
{
    static const struct pool_affinity none;
    return queue->rules.affinity_of ? queue->rules.affinity_of->spec->affinity : &none;
}

bool queue_may_use(const struct cluster *cluster, const struct queue *queue, labels node)
{
    return pool_affinity_allows(cluster, queue_affinity(queue), node);
}

static struct queue_rules combine(const struct queue *queue)
{
    const struct queue_spec *spec = queue->spec;
    struct queue_rules rules = queue->parent ? queue->parent->rules : (struct queue_rules){0};
    if (!spec)
        return rules;
    if (spec->affinity) {
        rules.affinity_of = queue;
        rules.affinity_digest = pool_affinity_digest(spec->affinity);
    }
    if (spec->meta.problem) /* The rest can evict. */
        return (struct queue_rules){rules.affinity_of, rules.affinity_digest};
    if (spec->default_runtime_ms)
        rules.default_runtime_ms = spec->default_runtime_ms;
    if (spec->max_runtime_ms && (!rules.max_runtime_ms || spec->max_runtime_ms < rules.max_runtime_ms))
        rules.max_runtime_ms = spec->max_runtime_ms;
    if (spec->release_survivors || spec->keep_survivors)
        rules.release_survivors = spec->release_survivors;
    return rules;
}

static bool are_equal(const struct queue_rules *a, const struct queue_rules *b)
{
    return a->affinity_of == b->affinity_of && a->affinity_digest == b->affinity_digest &&
           a->default_runtime_ms == b->default_runtime_ms && a->max_runtime_ms == b->max_runtime_ms &&
           a->release_survivors == b->release_survivors;
}

void queue_rules_inherit(struct queue *top, GHashTable *changed)
{
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_ptr_array_add(stack, top);
    while (stack->len) {
        struct queue *queue = g_ptr_array_steal_index(stack, stack->len - 1);
        struct queue_rules rules = combine(queue);
        if (are_equal(&rules, &queue->rules))
            continue;
        queue->rules = rules;
        if (queue->gang_count)
            g_hash_table_add(changed, queue);
        g_ptr_array_extend(stack, queue->children, NULL, NULL);
    }
}

const struct pod_spec *queue_rules_apply(const struct queue *queue, const struct pod_spec *spec)
{
    if (spec->shape->pools_digest == queue->rules.affinity_digest) {
        object_retain(&spec->meta);
        return spec;
    }
    struct shape *draft = shape_draft_from(spec->shape);
    draft->pools = *queue_affinity(queue);
    if (queue->rules.affinity_of)
        arena_keep(draft->arena, queue->rules.affinity_of->spec->meta.arena);
    const struct shape *shape = shape_seal(draft);
    struct pod_spec *copy = object_copy(&spec->meta, sizeof *spec);
    copy->shape = shape_hold(copy->meta.arena, shape);
    copy->original = spec->original ? spec->original : spec;
    shape_release(shape);
    return copy;
}

static const struct pod *find_overlong(const struct gang *gang)
{
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (pod_is_waiting(pod) && pod_declared_ms(pod) > gang->queue->rules.max_runtime_ms)
            return pod;
    return NULL;
}

static bool allows_runtime(const struct gang *gang, struct reason *reason)
{
    const struct queue *queue = gang->queue;
    int64_t limit_ms = queue->rules.max_runtime_ms;
    if (!limit_ms || gang_find_member(gang, pod_is_allocated))
        return true;
    const struct pod *pod = find_overlong(gang);
    int64_t declared_ms = pod ? pod_declared_ms(pod) : 0;
    if (!gang->members.first && gang->spec)
        declared_ms = gang->spec->options.max_runtime_ms;
    if (declared_ms <= limit_ms)
        return true;
    while (!queue->spec || queue->spec->max_runtime_ms != limit_ms)
        queue = queue->parent;
    char declared[TIME_TEXT_BYTES], limit[TIME_TEXT_BYTES];
    return reason_set(reason, CAUSE_QUEUE_RULE, "it declares a run time of %s, and queue %s has a max-runtime of %s",
                      duration_format(declared_ms, declared), symbol_text(queue->name),
                      duration_format(limit_ms, limit));
}

bool queue_takes(const struct gang *gang, struct reason *reason)
{
    for (const struct queue *queue = gang->queue; queue; queue = queue->parent)
        if (queue->spec && queue->spec->namespaces.count &&
            !symbols_contain(queue->spec->namespaces, gang->key.namespace))
            return reason_set(reason, CAUSE_QUEUE_RULE,
                              "queue %s is not for namespace %s (see its muster.scheduler/namespaces)",
                              symbol_text(queue->name), symbol_text(gang->key.namespace));
    return allows_runtime(gang, reason);
}

const char *pod_overrun_message(const struct pod *pod)
{
    if (pod_runtime_ms(pod) == pod_declared_ms(pod))
        return "it has run for longer than it declared";
    return pod_runtime_ms(pod) == pod->gang->queue->rules.max_runtime_ms
               ? "it has run for longer than its queue's max-runtime"
               : "it has run for longer than its queue's default-runtime";
}
