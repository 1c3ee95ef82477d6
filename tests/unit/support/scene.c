#include "support/scene.h"

#include "api/manifests.h"
#include "model/room.h"

#include <string.h>

struct scene *scene_create(void)
{
    struct scene *scene = g_new(struct scene, 1);
    *scene = (struct scene){.policy = policy_defaults(), .cluster = cluster_create(), .arena = arena_create()};
    scene->placer = placer_create(scene->cluster, &scene->policy);
    return scene;
}

void scene_destroy(struct scene *scene)
{
    placer_destroy(scene->placer);
    cluster_destroy(scene->cluster);
    arena_destroy(scene->arena);
    g_free(scene);
}

void scene_put(struct scene *scene, void *spec)
{
    cluster_put(scene->cluster, spec);
    object_release(spec);
}

void scene_load(struct scene *scene, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct config config;
    if (!config_load(&config, (struct config_source){0}, NULL))
        g_error("the default config does not load");
    struct manifests *manifests = manifests_create(&config);
    manifests_read_bytes(manifests, "scene.yaml", text, strlen(text));
    manifests_finish(manifests, MINUTE_MS);
    if (manifests->problems->len)
        g_error("%s", (char *)manifests->problems->pdata[0]);
    ARRAY_FOR_EACH (const struct object, object, manifests->objects)
        cluster_put(scene->cluster, object);
    manifests_destroy(manifests);
    config_clear(&config);
}

static struct gang *find_gang(const struct scene *scene, const char *name)
{
    for (const struct link *link = scene->cluster->gangs.last; link; link = link->previous)
        if (strcmp(LIST_ITEM(link, struct gang, link)->key.name, name) == 0)
            return LIST_ITEM(link, struct gang, link);
    g_error("there is no gang %s", name);
}

static uint32_t count_lacking(const struct gang *gang, uint32_t minimum, const symbol *task)
{
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        minimum -= minimum && pod_is_allocated(pod) && (!task || pod->spec->task == *task);
    return minimum;
}

struct place_request scene_request(struct scene *scene, const char *group)
{
    const struct gang *gang = find_gang(scene, group);
    SLICE(struct pod *) pods = {0};
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (pod_is_waiting(pod))
            *SLICE_APPEND(scene->arena, pods) = pod;
    struct place_request request = {gang, pods.items, pods.count, .wanted = pods.count};
    for (uint32_t i = 0; gang->spec && i < gang->spec->min_tasks.count; i++) {
        struct task_minimum minimum = gang->spec->min_tasks.items[i];
        request.needed += minimum.count = count_lacking(gang, minimum.count, &minimum.task);
        *SLICE_APPEND(scene->arena, request.min_tasks) = minimum;
    }
    uint32_t lacking = count_lacking(gang, gang_quorum(gang), NULL);
    request.needed = MAX(MAX(request.needed, lacking), 1);
    return request;
}

static void send_nowhere(struct following *following G_GNUC_UNUSED, struct effect write G_GNUC_UNUSED)
{
}

void scene_commit(struct scene *scene, const struct placement *placement)
{
    placer_begin_prebind(scene->placer, placement, &(struct following){.send = send_nowhere});
    SLICE_FOR_EACH (assignment, placement->assignments)
        room_assume(scene->cluster, assignment->pod, assignment->node);
}

labels draft_labels(struct arena *arena, const char *text)
{
    g_auto(GStrv) parts = g_strsplit_set(text, ",=", -1);
    labels list;
    SLICE_RESERVE(arena, list, g_strv_length(parts) / 2);
    for (char **part = parts; part[0] && part[1]; part += 2)
        *SLICE_PUSH(list) = (struct label){arena_symbol(arena, part[0]), arena_symbol(arena, part[1])};
    return list;
}

struct selector draft_selector(struct arena *arena, const char *text)
{
    struct selector selector = {.present = true};
    labels list = draft_labels(arena, text);
    SLICE_FOR_EACH (label, list)
        *SLICE_APPEND(arena, selector.all) = (struct requirement){label->key, MATCH_IN, {&label->value, 1}};
    return selector;
}

struct node_selector draft_node_selector(struct arena *arena, const char *text)
{
    struct node_selector selector = {.present = true};
    SLICE_APPEND(arena, selector.any)->on_labels = draft_selector(arena, text).all;
    return selector;
}

struct affinity_term draft_term(struct arena *arena, const char *selector, const char *topology_key)
{
    struct affinity_term term = {draft_selector(arena, selector), .topology_key = arena_symbol(arena, topology_key)};
    *SLICE_APPEND(arena, term.namespaces) = arena_symbol(arena, SCENE_NAMESPACE);
    return term;
}

static amounts draft_amounts(struct arena *arena, struct size size)
{
    enum { PODS_PER_NODE = 110 };
    amounts list;
    SLICE_RESERVE(arena, list, 4);
    *SLICE_PUSH(list) = (struct amount){resource_cpu(), size.cpu_milli};
    *SLICE_PUSH(list) = (struct amount){resource_memory(), size.memory};
    *SLICE_PUSH(list) = (struct amount){arena_symbol(arena, "nvidia.com/gpu"), size.gpus};
    *SLICE_PUSH(list) = (struct amount){resource_pods(), PODS_PER_NODE};
    return list;
}

struct node_spec *draft_node(const char *name, struct size size, const char *label_text)
{
    struct node_spec *node = object_create(sizeof *node, OBJECT_NODE, NULL, name);
    g_autofree char *all_labels = g_strdup_printf(HOSTNAME "=%s,%s", name, label_text);
    node->labels = draft_labels(node->meta.arena, all_labels);
    node->allocatable = draft_amounts(node->meta.arena, size);
    return node;
}

struct shape *draft_shape(struct size size)
{
    struct shape *shape = shape_draft();
    shape->requests = draft_amounts(shape->arena, size);
    return shape;
}

const struct shape *scene_seal(struct scene *scene, struct shape *draft)
{
    const struct shape *shape = shape_hold(scene->arena, shape_seal(draft));
    shape_release(shape);
    return shape;
}

struct pod_spec *draft_pod(const char *name, const char *group, const struct shape *shape, const char *label_text)
{
    struct pod_spec *pod = object_create(sizeof *pod, OBJECT_POD, SCENE_NAMESPACE, name);
    pod->shape = shape_hold(pod->meta.arena, shape);
    pod->labels = draft_labels(pod->meta.arena, label_text);
    pod->membership.group = arena_symbol(pod->meta.arena, group);
    pod->ours = true;
    return pod;
}

struct group_spec *draft_group(const char *name, uint32_t min_member)
{
    struct group_spec *group = object_create(sizeof *group, OBJECT_GROUP, SCENE_NAMESPACE, name);
    group->min_member = min_member;
    return group;
}
