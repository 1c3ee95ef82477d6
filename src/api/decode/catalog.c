/* Namespaces, priority classes and disruption budgets. */
#include "model/catalog.h"
#include "api/decode/specs.h"

void read_namespace(struct reader *reader, void *spec)
{
    struct namespace_spec *namespace = spec;
    labels given = read_labels(reader, reader->labels);
    /* The server gives every namespace this label. */
    struct label name = {arena_symbol(reader->arena, "kubernetes.io/metadata.name"),
                         arena_symbol(reader->arena, namespace->meta.name)};
    SLICE_RESERVE(reader->arena, namespace->labels, given.count + 1);
    *SLICE_PUSH(namespace->labels) = name;
    SLICE_FOR_EACH (label, given)
        if (label->key != name.key)
            *SLICE_PUSH(namespace->labels) = *label;
}

void read_priority_class(struct reader *reader, void *spec)
{
    struct priority_class_spec *class = spec;
    class->value = read_integer(reader, json_get(reader->root, "value"), INT32_MIN, INT32_MAX, 0);
    class->global_default = read_boolean(reader, json_get(reader->root, "globalDefault"), false);
    class->never_preempts = read_never_preempts(reader, json_get(reader->root, "preemptionPolicy"));
}

void read_budget(struct reader *reader, void *spec)
{
    struct budget_spec *budget = spec;
    budget->selector = read_selector(reader, read_member(reader, json_get(reader->root, "spec"), "selector"), 0);
    struct json observed, allowed;
    READ_FIELDS(reader, json_get(reader->root, "status"), {"observedGeneration", &observed},
                {"disruptionsAllowed", &allowed});
    int64_t count = read_integer(reader, allowed, INT32_MIN, INT32_MAX, 0);
    if (json_integer_or(observed, 0) >= json_integer_or(json_path(reader->root, "metadata.generation"), 0))
        budget->disruptions_allowed = MAX(count, 0);
}
