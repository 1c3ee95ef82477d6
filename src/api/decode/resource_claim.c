/* ResourceClaims and their templates. */
#include "api/decode/devices.h"

#include "api/syntax/annotations.h"

#include <string.h>

enum { ALTERNATIVES_MAX = 8 };

struct claim_reader {
    struct reader *reader;
    struct resource_claim_spec *claim;
    uint32_t selectors;
};

/* What a later release adds reaches an older reader as a choice with none of its known members set. */
static void note_unknown(struct claim_reader *at, struct json value, const char *what)
{
    if (at->claim->unsupported || !value.parser)
        return;
    g_autofree char *path = reader_path(at->reader, value);
    g_autofree char *text = g_strdup_printf("an unknown %s in %s", what, path);
    at->claim->unsupported = arena_symbol(at->reader->arena, text);
}

static symbols read_own_selectors(struct claim_reader *at, struct json list)
{
    struct json unknown = {0};
    symbols selectors = read_device_selectors(at->reader, list, &unknown);
    note_unknown(at, unknown, "kind of selector");
    at->selectors += selectors.count;
    if (at->selectors <= CLAIM_SELECTORS_MAX)
        return selectors;
    g_autofree char *text = g_strdup_printf("more than %d selectors in spec.devices.requests", CLAIM_SELECTORS_MAX);
    at->claim->unsupported = arena_symbol(at->reader->arena, text);
    return (symbols){0};
}

static void read_subrequest(struct claim_reader *at, struct json value, struct subrequest *subrequest)
{
    struct reader *reader = at->reader;
    struct json selectors, mode, count, admin, tolerated, capacity;
    READ_FIELDS(reader, value, {"selectors", &selectors}, {"allocationMode", &mode}, {"count", &count},
                {"adminAccess", &admin}, {"tolerations", &tolerated}, {"capacity", &capacity});
    subrequest->class_name = read_symbol(reader, read_required(reader, value, "deviceClassName"));
    subrequest->selectors = read_own_selectors(at, selectors);
    int64_t wanted = read_integer(reader, count, 0, INT64_MAX, 1);
    subrequest->count = json_string_is(mode, "All") ? ALL_DEVICES : CLAMP(wanted, 1, CLAIM_RESULTS_MAX + 1);
    const char *mode_name = read_text(reader, mode);
    if (mode_name && !g_strv_contains(NAMES("", "ExactCount", "All"), mode_name))
        note_unknown(at, mode, "mode");
    subrequest->admin_access = read_boolean(reader, admin, false);
    tolerated = read_at_most(reader, read_list(reader, tolerated), DEVICE_LIST_MAX);
    subrequest->tolerations = read_tolerations(reader, tolerated, true);
    subrequest->tolerations_json = read_as_json(reader, tolerated);
    subrequest->capacities = read_named_quantities(reader, read_member(reader, capacity, "requests"));
}

static bool read_request(struct claim_reader *at, struct json value, struct device_request *request)
{
    struct reader *reader = at->reader;
    request->name = read_symbol(reader, read_required(reader, value, "name"));
    struct json exactly = json_get(value, "exactly");
    struct json list = read_at_most(reader, read_list(reader, json_get(value, "firstAvailable")), ALTERNATIVES_MAX);
    if (json_present(exactly) && json_count(list))
        reader_refuse(reader, value, "has both exactly and firstAvailable");
    if (json_present(json_get(value, "deviceClassName"))) /* As resource.k8s.io/v1beta1 had it. */
        reader_refuse(reader, value, "deviceClassName belongs under exactly");
    SLICE_RESERVE(reader->arena, request->alternatives, json_present(exactly) ? 1 : json_count(list));
    if (json_present(exactly)) {
        request->alternatives.items->name = request->name;
        read_subrequest(at, exactly, SLICE_PUSH(request->alternatives));
        return true;
    }
    JSON_FOR_EACH (item, list) {
        struct subrequest *subrequest = SLICE_PUSH(request->alternatives);
        g_autofree char *name =
            g_strconcat(symbol_text(request->name), "/", read_text(reader, read_required(reader, item, "name")), NULL);
        subrequest->name = arena_symbol(reader->arena, name);
        read_subrequest(at, item, subrequest);
    }
    if (!request->alternatives.count)
        note_unknown(at, value, "kind of request");
    return request->alternatives.count;
}

static bool has_request(const struct resource_claim_spec *claim, symbol name)
{
    SLICE_FOR_EACH (request, claim->requests)
        SLICE_FOR_EACH (subrequest, request->alternatives)
            if (request->name == name || subrequest->name == name)
                return true;
    return false;
}

static bool read_constraint(struct claim_reader *at, struct json value, struct device_constraint *constraint)
{
    struct reader *reader = at->reader;
    struct json requests, match, distinct;
    READ_FIELDS(reader, value, {"requests", &requests}, {"matchAttribute", &match}, {"distinctAttribute", &distinct});
    constraint->is_distinct = !json_present(match);
    const char *name = read_text(reader, constraint->is_distinct ? distinct : match);
    const char *slash = name ? strchr(name, '/') : NULL;
    if (!name)
        note_unknown(at, value, "kind of constraint");
    else if (!slash)
        reader_expected(reader, constraint->is_distinct ? distinct : match, "a name with its domain, as in a.com/b");
    if (!slash)
        return false;
    g_autofree char *domain = g_strndup(name, slash - name);
    constraint->domain = arena_symbol(reader->arena, domain);
    constraint->name = arena_symbol(reader->arena, slash + 1);
    requests = read_at_most(reader, read_list(reader, requests), DEVICE_LIST_MAX);
    constraint->requests = read_symbols(reader, requests);
    JSON_FOR_EACH (request, requests)
        if (!at->claim->unsupported && !has_request(at->claim, symbol_find(json_string_or(request, ""))))
            reader_expected(reader, request, "the name of a request");
    return true;
}

static void read_claim_spec(struct reader *reader, struct json spec, struct resource_claim_spec *claim)
{
    struct claim_reader at = {reader, claim};
    struct json requests, constraints, configs, unknown = {0};
    READ_FIELDS(reader, read_member(reader, spec, "devices"), {"requests", &requests}, {"constraints", &constraints},
                {"config", &configs});
    requests = read_at_most(reader, read_list(reader, requests), DEVICE_LIST_MAX);
    SLICE_RESERVE(reader->arena, claim->requests, json_count(requests));
    JSON_FOR_EACH (item, requests) {
        struct device_request request = {0};
        if (!read_request(&at, item, &request))
            continue;
        if (has_request(claim, request.name))
            reader_expected(reader, json_get(item, "name"), "a name of its own");
        *SLICE_PUSH(claim->requests) = request;
    }
    constraints = read_at_most(reader, read_list(reader, constraints), DEVICE_LIST_MAX);
    SLICE_RESERVE(reader->arena, claim->constraints, json_count(constraints));
    JSON_FOR_EACH (item, constraints)
        claim->constraints.count += read_constraint(&at, item, &claim->constraints.items[claim->constraints.count]);
    claim->configs = read_device_configs(reader, configs, &unknown);
    note_unknown(&at, unknown, "kind of configuration");
}

static bool names_same_device(struct json a, struct json b)
{
    for (const char *const *key = NAMES("device", "pool", "driver", "shareID"); *key; key++)
        if (strcmp(json_string_or(json_get(a, *key), ""), json_string_or(json_get(b, *key), "")) != 0)
            return false;
    return true;
}

static symbols read_true_conditions(struct reader *reader, struct json result, struct json statuses)
{
    symbols types = {0};
    JSON_FOR_EACH (status, statuses) {
        if (!names_same_device(status, result))
            continue;
        JSON_FOR_EACH (condition, read_list(reader, json_get(status, "conditions")))
            if (json_string_is(json_get(condition, "status"), "True"))
                *SLICE_APPEND(reader->arena, types) = read_symbol(reader, json_get(condition, "type"));
        break;
    }
    return types;
}

static void read_result(struct reader *reader, struct json value, struct json statuses, struct device_result *result)
{
    struct json admin, share, consumed, binding, failure;
    READ_FIELDS(reader, value, {"adminAccess", &admin}, {"shareID", &share}, {"consumedCapacity", &consumed},
                {"bindingConditions", &binding}, {"bindingFailureConditions", &failure});
    result->request = read_symbol(reader, read_required(reader, value, "request"));
    result->driver = read_symbol(reader, read_required(reader, value, "driver"));
    result->pool = read_symbol(reader, read_required(reader, value, "pool"));
    result->device = read_symbol(reader, read_required(reader, value, "device"));
    result->admin_access = read_boolean(reader, admin, false);
    result->is_share = json_present(share);
    result->consumed = read_named_quantities(reader, consumed);
    result->binding_conditions = read_symbols(reader, binding);
    result->binding_failure_conditions = read_symbols(reader, failure);
    if (result->binding_conditions.count || result->binding_failure_conditions.count)
        result->true_conditions = read_true_conditions(reader, value, statuses);
}

/* However many results it has, they count: the devices are taken. */
static const struct device_allocation *read_allocation(struct reader *reader, struct json value, struct json statuses)
{
    if (!json_present(value))
        return NULL;
    struct device_allocation *allocation = ARENA_NEW(reader->arena, struct device_allocation, 1);
    struct json results = read_list(reader, read_member(reader, read_member(reader, value, "devices"), "results"));
    if (!json_present(read_at_most(reader, results, CLAIM_RESULTS_MAX)))
        statuses = (struct json){0};
    SLICE_RESERVE(reader->arena, allocation->results, json_count(results));
    JSON_FOR_EACH (item, results)
        read_result(reader, item, statuses, SLICE_PUSH(allocation->results));
    allocation->nodes = read_node_selector(reader, json_get(value, "nodeSelector"));
    return allocation;
}

static const char *read_or_empty(struct reader *reader, struct json value)
{
    const char *text = read_copy(reader, value);
    return text ? text : "";
}

/* In a set of manifests, names are as good as uids. */
static const char *read_uid(struct reader *reader, struct json reference)
{
    struct json uid = json_get(reference, "uid");
    return read_copy(reader, json_present(uid) || !reader->decoder->fills_defaults ? uid : json_get(reference, "name"));
}

static claim_consumers read_consumers(struct reader *reader, struct json list)
{
    claim_consumers consumers;
    list = read_list(reader, list);
    SLICE_RESERVE(reader->arena, consumers, json_count(list));
    JSON_FOR_EACH (item, list) {
        struct claim_consumer *consumer = SLICE_PUSH(consumers);
        struct json resource = read_required(reader, item, "resource");
        consumer->api_group = read_or_empty(reader, json_get(item, "apiGroup"));
        consumer->resource = json_string_is(resource, "pods") ? "pods" : read_or_empty(reader, resource);
        consumer->name = read_or_empty(reader, read_required(reader, item, "name"));
        if (!(consumer->uid = read_uid(reader, item)))
            consumer->uid = "";
    }
    return consumers;
}

void read_resource_claim(struct reader *reader, void *spec)
{
    struct resource_claim_spec *claim = spec;
    read_claim_spec(reader, json_get(reader->root, "spec"), claim);
    claim->controller_uid = read_uid(reader, reader_controller(reader));
    struct json finalizers = read_list(reader, json_path(reader->root, "metadata.finalizers"));
    SLICE_RESERVE(reader->arena, claim->finalizers, json_count(finalizers));
    JSON_FOR_EACH (item, finalizers) {
        bool protects = json_string_is(item, CLAIM_FINALIZER);
        *SLICE_PUSH(claim->finalizers) = protects ? CLAIM_FINALIZER : read_or_empty(reader, item);
        claim->is_protected |= protects;
    }
    struct json allocation, reserved, statuses;
    READ_FIELDS(reader, json_get(reader->root, "status"), {"allocation", &allocation}, {"reservedFor", &reserved},
                {"devices", &statuses});
    claim->allocation = read_allocation(reader, allocation, read_list(reader, statuses));
    claim->reserved_for = read_consumers(reader, reserved);
}

void read_resource_claim_template(struct reader *reader, void *spec)
{
    read_claim_spec(reader, read_required(reader, read_required(reader, reader->root, "spec"), "spec"), spec);
}
