/* A pod's effective request, as kube-scheduler and the kubelet count it. For each resource it is the greater of
 *   - all containers and sidecars together, and
 *   - any one init container with the sidecars declared before it,
 * unless the pod states its own; then its overhead and what it holds through resource claims are added, and only the
 * total is rounded. */
#include "api/decode/pod.h"

#include <string.h>

enum { USUAL_NAMES = 8, STATUSES_MAX = 256 };
enum container_role { ROLE_CONTAINER, ROLE_SIDECAR, ROLE_INIT, ROLE_POD, ROLE_OVERHEAD };

struct entry {
    quantity running, sidecars, init_peak, overhead;
    quantity own; /* The largest figure so far of the container being read. */
    uint32_t container;
    symbol name;
};

struct sum {
    struct reader *reader;
    struct entry usual[USUAL_NAMES];
    uint32_t usual_count;
    GPtrArray *others; /* With `by_name`, made for the rare pod that has more names. */
    GHashTable *by_name;
    uint32_t container; /* Numbers the one being read, from 1. */
    enum container_role role;
};

static struct entry *find_entry(struct sum *sum, const char *text)
{
    symbol name = symbol_find(text);
    for (uint32_t i = 0; i < sum->usual_count; i++)
        if (sum->usual[i].name == name)
            return &sum->usual[i];
    return sum->by_name ? g_hash_table_lookup(sum->by_name, GUINT_TO_POINTER(name)) : NULL;
}

static struct entry *add_entry(struct sum *sum, struct json member, const char *name)
{
    struct entry entry = {.name = arena_symbol(sum->reader->arena, name)};
    if (sum->usual_count < USUAL_NAMES) {
        sum->usual[sum->usual_count] = entry;
        return &sum->usual[sum->usual_count++];
    }
    if (!sum->others) {
        sum->others = g_ptr_array_new_with_free_func(g_free);
        sum->by_name = g_hash_table_new(NULL, NULL);
    }
    /* The name still counts: a bound pod must not hide its GPUs behind a heap of other names. */
    if (USUAL_NAMES + sum->others->len == DECODE_RESOURCE_NAMES_MAX)
        reader_refuse(sum->reader, member, "a pod may name at most %d resources", DECODE_RESOURCE_NAMES_MAX);
    struct entry *other = g_memdup2(&entry, sizeof entry);
    g_ptr_array_add(sum->others, other);
    g_hash_table_insert(sum->by_name, GUINT_TO_POINTER(entry.name), other);
    return other;
}

static void count(struct sum *sum, struct entry *entry, quantity value)
{
    quantity before = entry->container == sum->container ? entry->own : 0;
    entry->container = sum->container;
    entry->own = MAX(before, value);
    quantity growth = entry->own - before;
    switch (sum->role) {
    case ROLE_CONTAINER: entry->running += growth; break;
    case ROLE_SIDECAR:
        entry->running += growth;
        entry->sidecars += growth;
        break;
    case ROLE_INIT: entry->init_peak = MAX(entry->init_peak, entry->sidecars + entry->own); break;
    case ROLE_POD: entry->running = entry->init_peak = entry->own; break;
    case ROLE_OVERHEAD: entry->overhead += growth; break;
    }
}

static bool may_be_pod_level(const char *name)
{
    return strcmp(name, "cpu") == 0 || strcmp(name, "memory") == 0 || g_str_has_prefix(name, "hugepages-");
}

/* Limits stand in only for a request that is missing: a container's own, or at pod level that of any container. */
static void count_map(struct sum *sum, struct json map, bool are_limits)
{
    JSON_FOR_EACH_MEMBER (member, read_typed(sum->reader, map, JSON_OBJECT)) {
        const char *name = json_key(member);
        quantity value;
        if (!*name || !read_quantity(sum->reader, member, &value) || (sum->role == ROLE_POD && !may_be_pod_level(name)))
            continue;
        if (*name == *DEVICE_CLASS_PREFIX && g_str_has_prefix(name, DEVICE_CLASS_PREFIX)) /* No kubelet knows it. */
            reader_refuse(sum->reader, member, "a pod asks for a class as " IMPLICIT_DEVICE_CLASS_PREFIX "NAME");
        g_autofree char *renamed = resource_rename(name);
        name = renamed ? renamed : name;
        struct entry *entry = find_entry(sum, name);
        if (!entry)
            count(sum, add_entry(sum, member, name), value);
        else if (!are_limits || (entry->container != sum->container && sum->role != ROLE_POD))
            count(sum, entry, value);
    }
}

/* While a resize is under way the largest of three figures counts: wanted, allocated and applied. */
static void count_resources(struct sum *sum, enum container_role role, struct json wanted, struct json applied,
                            struct json allocated, bool resize_infeasible)
{
    struct reader *reader = sum->reader;
    sum->container++;
    sum->role = role;
    if (!json_present(applied) || !resize_infeasible) {
        count_map(sum, read_member(reader, wanted, "requests"), false);
        if (reader->decoder->fills_defaults)
            count_map(sum, json_get(wanted, "limits"), true);
    }
    if (json_present(applied)) {
        count_map(sum, read_member(reader, applied, "requests"), false);
        count_map(sum, allocated, false);
    }
}

static struct json find_status(struct json statuses, struct json container)
{
    const char *name = json_present(statuses) ? json_string(json_get(container, "name")) : NULL;
    JSON_FOR_EACH (status, statuses)
        if (name && json_string_is(json_get(status, "name"), name))
            return status;
    return (struct json){0};
}

bool container_is_sidecar(struct json init_container)
{
    return json_string_is(json_get(init_container, "restartPolicy"), "Always");
}

static void count_containers(struct sum *sum, const struct pod_fields *fields, bool init)
{
    struct reader *reader = sum->reader;
    struct json statuses = init ? fields->init_container_statuses : fields->container_statuses;
    if (json_count(statuses) > STATUSES_MAX) {
        reader_refuse(reader, statuses, "has more than %d entries", STATUSES_MAX);
        statuses = (struct json){0};
    }
    JSON_FOR_EACH (container, read_typed(reader, init ? fields->init_containers : fields->containers, JSON_ARRAY)) {
        enum container_role role = ROLE_CONTAINER;
        if (init)
            role = container_is_sidecar(container) ? ROLE_SIDECAR : ROLE_INIT;
        struct json status = role == ROLE_INIT ? (struct json){0} : find_status(statuses, container);
        count_resources(sum, role, read_member(reader, container, "resources"), json_get(status, "resources"),
                        json_get(status, "allocatedResources"), fields->resize_infeasible);
    }
}

static void count_claimed_item(struct sum *sum, struct json item, const char *key, uint32_t times)
{
    const char *name = json_string_or(json_get(item, "name"), "");
    quantity value;
    if (!*name || !read_quantity(sum->reader, json_get(item, key), &value))
        return;
    struct entry *entry = find_entry(sum, name);
    (entry ? entry : add_entry(sum, item, name))->overhead += value * times;
}

/* Kubernetes 1.36 has `resources`, and later releases the two lists. */
static void count_claimed(struct sum *sum, struct json statuses)
{
    JSON_FOR_EACH (status, read_list(sum->reader, statuses)) {
        sum->container++;
        count_map(sum, read_member(sum->reader, status, "resources"), false);
        JSON_FOR_EACH (item, read_list(sum->reader, json_get(status, "mapping")))
            count_claimed_item(sum, item, "quantity", 1);
        JSON_FOR_EACH (item, read_list(sum->reader, json_get(status, "overhead"))) {
            count_claimed_item(sum, item, "perPod", 1);
            count_claimed_item(sum, item, "perContainer",
                               MIN(json_count(json_get(status, "containers")), STATUSES_MAX));
        }
    }
}

amounts read_pod_request(struct reader *reader, const struct pod_fields *fields)
{
    struct sum sum = {.reader = reader};
    count_containers(&sum, fields, false);
    count_containers(&sum, fields, true);
    if (json_present(fields->resources))
        count_resources(&sum, ROLE_POD, fields->resources, fields->status_resources, fields->status_allocated,
                        fields->resize_infeasible);
    sum.container++;
    sum.role = ROLE_OVERHEAD;
    count_map(&sum, fields->overhead, false);
    count_claimed(&sum, fields->claimed_resources);

    amounts request;
    uint32_t names = sum.usual_count + (sum.others ? sum.others->len : 0);
    SLICE_RESERVE(reader->arena, request, names);
    for (uint32_t i = 0; i < names; i++) {
        const struct entry *entry = i < USUAL_NAMES ? &sum.usual[i] : sum.others->pdata[i - USUAL_NAMES];
        quantity total = MAX(entry->running, entry->init_peak) + entry->overhead;
        *SLICE_PUSH(request) = (struct amount){entry->name, quantity_amount(total, entry->name)};
    }
    g_clear_pointer(&sum.by_name, g_hash_table_unref);
    g_clear_pointer(&sum.others, g_ptr_array_unref);
    return request;
}
