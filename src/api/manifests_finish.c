/* Does for manifests what the API server's admission, the claim controller and the group controller do on a cluster. */
#include "api/made_group.h"
#include "api/manifests_loader.h"
#include "base/containers.h"
#include "model/catalog.h"

#include <string.h>

enum { CLUSTER_CRITICAL = 2000000000, NODE_CRITICAL = CLUSTER_CRITICAL + 1000 };

static const void *find(const struct manifests *manifests, const struct object *key)
{
    const struct manifest_entry *entry = g_hash_table_lookup(manifests->loader->entries, key);
    return entry ? manifests->objects->pdata[entry->index] : NULL;
}

static void report(struct manifests *manifests, const struct object *object, const char *problem)
{
    const struct manifest_entry *entry = g_hash_table_lookup(manifests->loader->entries, object);
    g_ptr_array_add(manifests->problems,
                    g_strdup_printf("%s%s%s %s%s%s: %s", entry->place ? entry->place : "", entry->place ? ": " : "",
                                    api_kind_of(object)->kind, symbol_text(object->namespace),
                                    object->namespace ? "/" : "", object->name, problem));
}

/* Of several defaults the lowest counts, as in Kubernetes. */
static const struct priority_class_spec *find_default_class(const struct manifests *manifests)
{
    const struct priority_class_spec *lowest = NULL;
    ARRAY_FOR_EACH (const struct object, object, manifests->objects) {
        const struct priority_class_spec *class = (const struct priority_class_spec *)object;
        if (object->kind == OBJECT_PRIORITY_CLASS && class->global_default && (!lowest || class->value < lowest->value))
            lowest = class;
    }
    return lowest;
}

static void resolve_priority(const struct manifests *manifests, struct pod_spec *pod,
                             const struct priority_class_spec *class)
{
    static const struct priority_class_spec cluster_critical = {.value = CLUSTER_CRITICAL},
                                            node_critical = {.value = NODE_CRITICAL};
    const struct pod_origin *origin = pod_origin(pod);
    const char *name = symbol_text(origin->priority_class);
    if (origin->states_priority)
        return;
    if (g_str_equal(name, "system-cluster-critical"))
        class = &cluster_critical;
    else if (g_str_equal(name, "system-node-critical"))
        class = &node_critical;
    else if (*name)
        class = find(manifests, &(struct object){.kind = OBJECT_PRIORITY_CLASS, .name = name});
    if (class) {
        pod->priority = class->value;
        pod->rank = origin->states_rank ? pod->rank : class->value;
        pod->never_preempts |= class->never_preempts;
    } else if (*name && !pod->meta.problem) {
        pod->meta.problem =
            arena_printf(pod->meta.arena, "spec.priorityClassName: no PriorityClass is named \"%s\"", name);
    }
}

static const struct group_ask *find_owner_ask(const struct manifests *manifests, const struct pod_spec *pod)
{
    const struct owner *owner = &pod_origin(pod)->controller;
    if (!pod_heeds_owner(pod))
        return NULL;
    g_autofree char *key =
        g_strjoin("/", symbol_text(owner->kind), symbol_text(pod->meta.namespace), symbol_text(owner->name), NULL);
    return g_hash_table_lookup(manifests->loader->owner_asks, key);
}

static void resolve_membership(struct manifests *manifests, struct pod_spec *pod)
{
    const struct group_ask *ask = find_owner_ask(manifests, pod);
    if (ask)
        pod_heed_owner(pod, ask, manifests->loader->arena);
    g_autofree char *problem = pod_ask_problem(pod);
    if (problem && g_strcmp0(problem, pod->meta.problem) != 0)
        report(manifests, &pod->meta, problem);
}

static void make_group(struct manifests *manifests, GPtrArray *members)
{
    const struct pod_spec *first = members->pdata[0];
    struct object key;
    pod_group_key(first, &key);
    struct group_makings makings = {&key, members};
    g_auto(owned_api_request) request = {0};
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct json value;
    if (!encode_group_creation(&request, &makings) ||
        !json_parse(parser, request.body, strlen(request.body), &value, NULL))
        return;
    struct object *group = decode_object_as(&manifests->loader->decoder, api_kind_of(&key), value, key.name);
    group->created_ms = first->meta.created_ms;
    manifests_keep(manifests, NULL, group);
}

static void make_missing_groups(struct manifests *manifests)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(object_hash, object_same_name, g_free, NULL);
    ARRAY_FOR_EACH (struct object, object, manifests->objects) {
        struct object key;
        if (object->kind != OBJECT_POD || !pod_group_key((struct pod_spec *)object, &key) || find(manifests, &key))
            continue;
        GPtrArray *members = g_hash_table_lookup(by_name, &key);
        if (!members) {
            g_ptr_array_add(groups, members = g_ptr_array_new());
            g_hash_table_insert(by_name, g_memdup2(&key, sizeof key), members);
        }
        g_ptr_array_add(members, object);
    }
    ARRAY_FOR_EACH (GPtrArray, members, groups)
        make_group(manifests, members);
}

/* A claim is named after its pod and its entry there. The controller would add a random suffix. */
static struct object *make_claim(const struct manifests *manifests, const struct pod_spec *pod,
                                 struct pod_resource_claim *entry, uint32_t number)
{
    struct object key = {.kind = OBJECT_RESOURCE_CLAIM, .namespace = pod->meta.namespace};
    key.name = symbol_text(entry->template_name);
    const struct object *template = g_hash_table_lookup(manifests->loader->templates, &key);
    if (!template || template->problem)
        return NULL;
    struct resource_claim_spec *claim = object_copy(template, sizeof *claim);
    struct arena *arena = claim->meta.arena;
    key.name = arena_printf(arena, "%s-%s", pod->meta.name, symbol_text(entry->entry));
    while (find(manifests, &key))
        key.name = arena_printf(arena, "%s-%u", key.name, number);
    claim->meta.name = claim->meta.uid = key.name;
    claim->meta.version = NULL;
    claim->meta.terminating = false;
    claim->meta.created_ms = pod->meta.created_ms;
    claim->controller_uid = arena_string(arena, pod->meta.uid);
    entry->name = arena_symbol(pod->meta.arena, key.name);
    return &claim->meta;
}

static void make_missing_claims(struct manifests *manifests)
{
    for (guint i = 0, count = manifests->objects->len; i < count; i++) {
        const struct pod_spec *pod = manifests->objects->pdata[i];
        if (pod->meta.kind != OBJECT_POD || !pod->devices || pod->node)
            continue;
        SLICE_FOR_EACH (entry, pod->devices->claims) {
            struct object *claim = entry->name ? NULL : make_claim(manifests, pod, entry, manifests->objects->len);
            if (claim)
                manifests_keep(manifests, NULL, claim);
        }
    }
}

void manifests_finish(struct manifests *manifests, int64_t now_ms)
{
    const struct priority_class_spec *default_class = find_default_class(manifests);
    int64_t created_ms = now_ms - manifests->objects->len;
    ARRAY_FOR_EACH (struct object, object, manifests->objects) {
        if (!object->created_ms)
            object->created_ms = MAX(created_ms, 1);
        created_ms++;
        if (object->kind == OBJECT_POD) {
            resolve_priority(manifests, (struct pod_spec *)object, default_class);
            resolve_membership(manifests, (struct pod_spec *)object);
        }
    }
    make_missing_claims(manifests);
    if (manifests->loader->config->group_controller)
        make_missing_groups(manifests);
    ARRAY_FOR_EACH (const struct object, object, manifests->objects)
        if (object->problem)
            report(manifests, object, object->problem);
}
