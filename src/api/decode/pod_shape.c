/* What a pod needs of a node, beside its request. */
#include "api/decode/pod.h"

#include "api/syntax/annotations.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"

enum { PORT_MAX = 65535, WEIGHT_MAX = 100, LABEL_KEYS_MAX = 256 };
/* Each term may have to be matched against every pod in the cluster. */
enum { TERMS_MAX = 32, TERM_ENTRIES_MAX = 512 };

tolerations read_tolerations(struct reader *reader, struct json list, bool of_devices)
{
    tolerations result;
    list = read_list(reader, list);
    SLICE_RESERVE(reader->arena, result, json_count(list));
    JSON_FOR_EACH (item, list) {
        struct json key, op, value, effect;
        READ_FIELDS(reader, item, {"key", &key}, {"operator", &op}, {"value", &value}, {"effect", &effect});
        /* Devices' taints have further effects, which bar nothing. */
        if (of_devices && !g_strv_contains(NAMES("", "NoSchedule", "NoExecute"), json_string_or(effect, "")))
            continue;
        struct toleration *toleration = SLICE_PUSH(result);
        toleration->key = read_symbol(reader, key);
        toleration->value = read_symbol(reader, value);
        toleration->effect = READ_CHOICE(reader, effect, "", "NoSchedule", "PreferNoSchedule", "NoExecute");
        /* An operator of some later release tolerates nothing, and that is no fault of the pod. */
        static const char *const names[] = {"Equal", "Exists", "Gt", "Lt"};
        const char *name = read_text(reader, op);
        while (name && *name && toleration->op < TOLERATE_NOTHING && !g_str_equal(name, names[toleration->op]))
            toleration->op++;
    }
    return result;
}

static void read_node_affinity(struct reader *reader, struct json affinity, struct shape *shape)
{
    shape->node_affinity = read_node_selector(reader, read_member(reader, affinity, REQUIRED));
    struct json list = read_list(reader, json_get(affinity, PREFERRED));
    SLICE_RESERVE(reader->arena, shape->preferred_nodes, json_count(list));
    JSON_FOR_EACH (item, list) {
        struct preferred_node_term *preferred = SLICE_PUSH(shape->preferred_nodes);
        preferred->weight = read_integer(reader, read_member(reader, item, "weight"), 0, WEIGHT_MAX, 0);
        preferred->term = read_node_term(reader, json_get(item, "preference"));
    }
}

/* The server may have done this already, with the values that the labels had then. */
static void fold_label_keys(struct reader *reader, struct json keys, enum requirement_operator op,
                            const struct pod_spec *pod, struct selector *selector)
{
    if (json_count(keys) > LABEL_KEYS_MAX) {
        reader_refuse(reader, keys, "has more than %d entries", LABEL_KEYS_MAX);
        return;
    }
    symbols names = read_symbols(reader, keys);
    SLICE_FOR_EACH (key, names) {
        const struct label *label = selector->present ? labels_find(pod->labels, *key) : NULL;
        SLICE_FOR_EACH (requirement, selector->all)
            if (requirement->key == *key && requirement->op == op && requirement->values.count == 1)
                label = NULL;
        if (label)
            requirements_add(reader->arena, &selector->all, op,
                             (struct label){*key, arena_hold(reader->arena, label->value)});
    }
}

static struct selector read_pod_selector(struct reader *reader, struct json rule, const struct pod_spec *pod)
{
    struct json given, same, different;
    READ_FIELDS(reader, rule, {"labelSelector", &given}, {"matchLabelKeys", &same}, {"mismatchLabelKeys", &different});
    struct selector selector = read_selector(
        reader, given, MIN(json_count(same), LABEL_KEYS_MAX) + MIN(json_count(different), LABEL_KEYS_MAX));
    fold_label_keys(reader, same, MATCH_IN, pod, &selector);
    fold_label_keys(reader, different, MATCH_NOT_IN, pod, &selector);
    return selector;
}

static struct affinity_term read_affinity_term(struct reader *reader, struct json value, const struct pod_spec *pod)
{
    struct affinity_term term = {.selector = read_pod_selector(reader, value, pod)};
    term.topology_key = read_symbol(reader, read_required(reader, value, "topologyKey"));
    term.namespaces = read_symbols(reader, json_get(value, "namespaces"));
    term.namespace_selector = read_selector(reader, json_get(value, "namespaceSelector"), 0);
    if (!term.namespaces.count && !term.namespace_selector.present) {
        SLICE_RESERVE(reader->arena, term.namespaces, 1);
        *SLICE_PUSH(term.namespaces) = arena_hold(reader->arena, pod->meta.namespace);
    }
    return term;
}

static affinity_terms read_required_terms(struct reader *reader, struct json affinity, const struct pod_spec *pod)
{
    affinity_terms terms;
    struct json list = read_list(reader, read_member(reader, affinity, REQUIRED));
    SLICE_RESERVE(reader->arena, terms, json_count(list));
    JSON_FOR_EACH (item, list)
        *SLICE_PUSH(terms) = read_affinity_term(reader, item, pod);
    return terms;
}

static void read_pod_affinity(struct reader *reader, struct json toward, struct json away, const struct pod_spec *pod,
                              struct shape *shape)
{
    shape->affinity = read_required_terms(reader, toward, pod);
    shape->anti_affinity = read_required_terms(reader, away, pod);
    struct json lists[] = {read_list(reader, json_get(toward, PREFERRED)),
                           read_list(reader, json_get(away, PREFERRED))};
    SLICE_RESERVE(reader->arena, shape->preferred_affinity, json_count(lists[0]) + json_count(lists[1]));
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        JSON_FOR_EACH (item, lists[i]) {
            struct affinity_term *term = SLICE_PUSH(shape->preferred_affinity);
            *term = read_affinity_term(reader, read_required(reader, item, "podAffinityTerm"), pod);
            term->weight = read_integer(reader, json_get(item, "weight"), 0, WEIGHT_MAX, 0) * (i == 0 ? 1 : -1);
        }
    }
}

static void read_spread(struct reader *reader, struct json list, const struct pod_spec *pod, struct shape *shape)
{
    list = read_list(reader, list);
    SLICE_RESERVE(reader->arena, shape->spread, json_count(list));
    JSON_FOR_EACH (item, list) {
        struct spread_constraint *spread = SLICE_PUSH(shape->spread);
        spread->selector = read_pod_selector(reader, item, pod);
        spread->topology_key = read_symbol(reader, read_required(reader, item, "topologyKey"));
        spread->max_skew = read_integer(reader, read_required(reader, item, "maxSkew"), 1, INT32_MAX, 1);
        spread->min_domains = read_integer(reader, json_get(item, "minDomains"), 1, INT32_MAX, 1);
        spread->hard = !READ_CHOICE(reader, json_get(item, "whenUnsatisfiable"), "DoNotSchedule", "ScheduleAnyway");
        spread->honors_node_affinity = !READ_CHOICE(reader, json_get(item, "nodeAffinityPolicy"), "Honor", "Ignore");
        spread->honors_taints = READ_CHOICE(reader, json_get(item, "nodeTaintsPolicy"), "Ignore", "Honor");
    }
}

/* Collects in a growing array, made on demand, since most pods have none of what is collected. */
static void collect(GArray **array, const void *item, size_t size)
{
    if (!*array)
        *array = g_array_new(false, false, size);
    g_array_append_vals(*array, item, 1);
}

#define SLICE_FROM_ARRAY(arena, slice, array)                                                                          \
    for (SLICE_RESERVE(arena, slice, (array) ? (array)->len : 0); (array) && (slice).count < (array)->len;             \
         (slice).count++)                                                                                              \
    (slice).items[(slice).count] = g_array_index(array, __typeof__(*(slice).items), (slice).count)

static void read_ports(struct reader *reader, struct json container, bool on_host_network, GArray **ports)
{
    JSON_FOR_EACH (item, read_list(reader, json_get(container, "ports"))) {
        struct host_port port = {.port = read_integer(reader, read_member(reader, item, "hostPort"), 0, PORT_MAX, 0)};
        if (!port.port && on_host_network)
            port.port = read_integer(reader, json_get(item, "containerPort"), 0, PORT_MAX, 0);
        if (!port.port)
            continue;
        if (!json_string_is(json_get(item, "hostIP"), "0.0.0.0"))
            port.ip = read_symbol(reader, json_get(item, "hostIP"));
        if (!(port.protocol = read_symbol(reader, json_get(item, "protocol"))))
            port.protocol = arena_symbol(reader->arena, "TCP");
        collect(ports, &port, sizeof port);
    }
}

static void read_host_ports(struct reader *reader, const struct pod_fields *fields, struct shape *shape)
{
    g_autoptr(GArray) ports = NULL;
    bool on_host_network = read_boolean(reader, fields->host_network, false);
    JSON_FOR_EACH (container, fields->containers)
        read_ports(reader, container, on_host_network, &ports);
    JSON_FOR_EACH (container, fields->init_containers)
        if (container_is_sidecar(container))
            read_ports(reader, container, on_host_network, &ports);
    SLICE_FROM_ARRAY(reader->arena, shape->host_ports, ports);
}

static void read_disks(struct reader *reader, struct json volumes, struct shape *shape)
{
    g_autoptr(GArray) disks = NULL;
    struct inline_disk disk;
    JSON_FOR_EACH (volume, read_list(reader, volumes))
        if (read_disk(reader, volume, &disk))
            collect(&disks, &disk, sizeof disk);
    SLICE_FROM_ARRAY(reader->arena, shape->disks, disks);
}

static bool restarts_all_containers(struct reader *reader, struct json containers)
{
    JSON_FOR_EACH (container, containers)
        JSON_FOR_EACH (rule, read_list(reader, json_get(container, "restartPolicyRules")))
            if (json_string_is(json_get(rule, "action"), "RestartAllContainers"))
                return true;
    return false;
}

static unsigned infer_features(struct reader *reader, const struct pod_fields *fields)
{
    unsigned features = 0;
    if (restarts_all_containers(reader, fields->containers) || restarts_all_containers(reader, fields->init_containers))
        features |= 1U << FEATURE_RESTART_ALL_CONTAINERS;
    if (read_boolean(reader, fields->host_network, false) && !read_boolean(reader, fields->host_users, true))
        features |= 1U << FEATURE_USER_NAMESPACE_ON_HOST_NETWORK;
    return features;
}

static size_t count_entries(const struct selector *selector)
{
    size_t entries = selector->all.count;
    SLICE_FOR_EACH (requirement, selector->all)
        entries += requirement->values.count;
    return entries;
}

static symbol find_excess_terms(struct reader *reader, const struct shape *shape)
{
    const affinity_terms lists[] = {shape->affinity, shape->anti_affinity, shape->preferred_affinity};
    size_t terms = shape->spread.count, entries = 0;
    SLICE_FOR_EACH (spread, shape->spread)
        entries += count_entries(&spread->selector);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        SLICE_FOR_EACH (term, lists[i]) {
            terms++;
            entries +=
                count_entries(&term->selector) + count_entries(&term->namespace_selector) + term->namespaces.count;
        }
    if (terms <= TERMS_MAX && entries <= TERM_ENTRIES_MAX)
        return SYMBOL_NONE;
    g_autofree char *text = g_strdup_printf("more than %d %sterms of spec.affinity and spec.topologySpreadConstraints",
                                            terms > TERMS_MAX ? TERMS_MAX : TERM_ENTRIES_MAX,
                                            terms > TERMS_MAX ? "" : "keys, values and namespaces in the ");
    return arena_symbol(reader->arena, text);
}

/* Volcano's and HAMi's device plugins need their own scheduler to choose the GPU. */
static bool is_share_of_gpu(const char *resource)
{
    return g_str_has_prefix(resource, "volcano.sh/vgpu-") || g_str_has_prefix(resource, "volcano.sh/gpu-") ||
           g_str_has_prefix(resource, "nvidia.com/gpumem") || g_str_equal(resource, "nvidia.com/gpucores");
}

static symbol find_unsupported(struct reader *reader, const struct shape *shape)
{
    SLICE_FOR_EACH (amount, shape->requests)
        if (amount->value && is_share_of_gpu(symbol_text(amount->name)))
            return amount->name;
    JSON_FOR_EACH_MEMBER (annotation, reader->annotations) {
        const char *key = json_key(annotation);
        if (*key == 'g' && g_strv_contains(NAMES(GPU_FRACTION_ANNOTATIONS), key))
            return arena_symbol(reader->arena, arena_printf(reader->arena, "the annotation %s", key));
    }
    return find_excess_terms(reader, shape);
}

const struct shape *read_pod_shape(struct reader *reader, const struct pod_fields *fields, const struct pod_spec *pod)
{
    struct shape *shape = shape_draft();
    reader->arena = shape->arena;
    shape->requests = read_pod_request(reader, fields);
    read_host_ports(reader, fields, shape);
    read_disks(reader, fields->volumes, shape);
    struct json nodes, toward, away;
    READ_FIELDS(reader, fields->affinity, {"nodeAffinity", &nodes}, {"podAffinity", &toward},
                {"podAntiAffinity", &away});
    read_pod_affinity(reader, toward, away, pod, shape);

    /* The rest bears only on the pod's own placement. Leaving it out lets the pods of a DaemonSet, each pinned to its
     * node, share one shape. */
    if (pod->ours) {
        shape->node_labels = read_label_map(reader, fields->node_selector);
        read_node_affinity(reader, nodes, shape);
        shape->tolerations = read_tolerations(reader, fields->tolerations, false);
        shape->features = infer_features(reader, fields);
        read_spread(reader, fields->spread, pod, shape);
        shape->unsupported = find_unsupported(reader, shape);
    }
    reader->arena = pod->meta.arena;
    return shape_seal(shape);
}
