/* The writes that give a ResourceClaim its devices, and take them back. */
#include "api/encode.h"

#include "api/decode/selectors.h"
#include "api/encode/body.h"
#include "api/syntax/annotations.h"

static void write_symbol(struct json_writer *writer, const char *key, symbol name)
{
    json_write_string(writer, key, symbol_text(name));
}

static void write_symbols(struct json_writer *writer, const char *key, symbols list)
{
    if (!list.count)
        return;
    json_begin_array(writer, key);
    SLICE_FOR_EACH (name, list)
        write_symbol(writer, NULL, *name);
    json_end_array(writer);
}

static void write_finalizers(struct json_writer *writer, const struct resource_claim_spec *claim)
{
    json_begin_array(writer, "finalizers");
    SLICE_FOR_EACH (finalizer, claim->finalizers)
        if (!g_str_equal(*finalizer, CLAIM_FINALIZER))
            json_write_string(writer, NULL, *finalizer);
    json_write_string(writer, NULL, CLAIM_FINALIZER);
    json_end_array(writer);
}

static void write_owner(struct json_writer *writer, const struct pod_spec *pod)
{
    json_begin_array(writer, "ownerReferences");
    json_begin_object(writer, NULL);
    json_write_string(writer, "apiVersion", "v1");
    json_write_string(writer, "kind", "Pod");
    json_write_string(writer, "name", pod->meta.name);
    json_write_string(writer, "uid", pod->meta.uid);
    json_write_boolean(writer, "controller", true);
    json_end_object(writer);
    json_end_array(writer);
}

static void encode_creation(struct api_request *request, const struct pod_spec *pod,
                            const struct resource_claim_spec *claim)
{
    const struct api_kind *kind = api_kind_of(&claim->meta);
    g_autofree char *version = api_version(kind, NULL);
    struct json_writer writer = body_begin();
    json_write_string(&writer, "apiVersion", version);
    json_write_string(&writer, "kind", kind->kind);
    json_begin_object(&writer, "metadata");
    json_write_string(&writer, "name", claim->meta.name);
    body_write_annotation(&writer, EXTENDED_CLAIM_ANNOTATION, "true");
    write_finalizers(&writer, claim);
    write_owner(&writer, pod);
    json_end_object(&writer);
    json_begin_object(&writer, "spec");
    json_begin_object(&writer, "devices");
    json_begin_array(&writer, "requests");
    SLICE_FOR_EACH (wanted, claim->requests) {
        json_begin_object(&writer, NULL);
        write_symbol(&writer, "name", wanted->name);
        json_begin_object(&writer, "exactly");
        write_symbol(&writer, "deviceClassName", wanted->alternatives.items->class_name);
        json_write_integer(&writer, "count", wanted->alternatives.items->count);
        json_end_object(&writer);
        json_end_object(&writer);
    }
    json_end_array(&writer);
    json_end_object(&writer);
    json_end_object(&writer);
    body_end(request, &writer, "POST", CONTENT_JSON, api_path(kind, NULL, symbol_text(claim->meta.namespace), NULL));
}

static void encode_protection(struct api_request *request, const struct resource_claim_spec *claim)
{
    struct json_writer writer = body_begin();
    body_begin_metadata(&writer, &claim->meta, true);
    if (claim->is_protected)
        body_write_annotation(&writer, ADOPTED_ANNOTATION, claim->meta.version);
    write_finalizers(&writer, claim);
    json_end_object(&writer);
    body_end(request, &writer, "PATCH", CONTENT_MERGE_PATCH, object_path(&claim->meta, NULL, NULL));
}

static void write_share(struct json_writer *writer, const struct device_result *result)
{
    g_autofree char *id = g_uuid_string_random();
    json_write_string(writer, "shareID", id);
    g_autoptr(GString) text = g_string_new(NULL);
    json_begin_object(writer, "consumedCapacity");
    SLICE_FOR_EACH (capacity, result->consumed) {
        quantity_append(g_string_truncate(text, 0), capacity->value);
        json_write_string(writer, symbol_text(capacity->name), text->str);
    }
    json_end_object(writer);
}

static void write_result(struct json_writer *writer, const struct device_result *result)
{
    json_begin_object(writer, NULL);
    write_symbol(writer, "request", result->request);
    write_symbol(writer, "driver", result->driver);
    write_symbol(writer, "pool", result->pool);
    write_symbol(writer, "device", result->device);
    if (result->admin_access)
        json_write_boolean(writer, "adminAccess", true);
    if (result->subrequest && result->subrequest->tolerations_json)
        json_write_raw(writer, "tolerations", result->subrequest->tolerations_json);
    write_symbols(writer, "bindingConditions", result->binding_conditions);
    write_symbols(writer, "bindingFailureConditions", result->binding_failure_conditions);
    if (result->is_share)
        write_share(writer, result);
    json_end_object(writer);
}

static void write_config(struct json_writer *writer, const char *source, symbols requests, const char *opaque)
{
    json_begin_object(writer, NULL);
    json_write_string(writer, "source", source);
    write_symbols(writer, "requests", requests);
    json_write_raw(writer, "opaque", opaque);
    json_end_object(writer);
}

static bool have_one_class(const struct device_result *a, const struct device_result *b)
{
    return a->class && b->class && a->class->resource == b->class->resource;
}

/* Once for each class, naming the requests that used it. */
static void write_class_configs(struct json_writer *writer, const struct device_allocation *allocation)
{
    g_autofree symbol *names = g_new(symbol, allocation->results.count);
    SLICE_FOR_EACH (result, allocation->results) {
        symbols requests = {names};
        bool is_first = result->class;
        SLICE_FOR_EACH (other, allocation->results) {
            if (!have_one_class(result, other) || symbols_contain(requests, other->request))
                continue;
            is_first &= other >= result;
            *SLICE_PUSH(requests) = other->request;
        }
        if (is_first)
            SLICE_FOR_EACH (config, result->class->configs)
                write_config(writer, "FromClass", requests, config->opaque);
    }
}

/* False if it names only alternatives that were not chosen. */
static bool applies(const struct device_config *config, const struct resource_claim_spec *claim,
                    const struct device_allocation *allocation)
{
    SLICE_FOR_EACH (request, claim->requests)
        if (symbols_contain(config->requests, request->name))
            return true;
    SLICE_FOR_EACH (result, allocation->results)
        if (symbols_contain(config->requests, result->request))
            return true;
    return !config->requests.count;
}

/* `field`, unless NULL, is the key of them all. */
static void write_requirements(struct json_writer *writer, const char *key, requirements all, const char *field)
{
    if (!all.count)
        return;
    json_begin_array(writer, key);
    SLICE_FOR_EACH (requirement, all) {
        json_begin_object(writer, NULL);
        json_write_string(writer, "key", field ? field : symbol_text(requirement->key));
        json_write_string(writer, "operator", requirement_operator_names[requirement->op]);
        write_symbols(writer, "values", requirement->values);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void write_node_selector(struct json_writer *writer, const struct node_selector *selector)
{
    json_begin_object(writer, "nodeSelector");
    json_begin_array(writer, "nodeSelectorTerms");
    SLICE_FOR_EACH (term, selector->any) {
        json_begin_object(writer, NULL);
        write_requirements(writer, "matchExpressions", term->on_labels, NULL);
        write_requirements(writer, "matchFields", term->on_name, "metadata.name");
        json_end_object(writer);
    }
    json_end_array(writer);
    json_end_object(writer);
}

static void write_allocation(struct json_writer *writer, const struct claim_write *write, int64_t now_ms)
{
    const struct device_allocation *allocation = write->allocation;
    json_begin_object(writer, "allocation");
    json_begin_object(writer, "devices");
    json_begin_array(writer, "results");
    SLICE_FOR_EACH (result, allocation->results)
        write_result(writer, result);
    json_end_array(writer);
    json_begin_array(writer, "config");
    write_class_configs(writer, allocation);
    SLICE_FOR_EACH (config, write->claim->configs)
        if (applies(config, write->claim, allocation))
            write_config(writer, "FromClaim", config->requests, config->opaque);
    json_end_array(writer);
    json_end_object(writer);
    if (allocation->nodes.present)
        write_node_selector(writer, &allocation->nodes);
    body_write_time(writer, "allocationTimestamp", now_ms);
    json_end_object(writer);
}

static void write_consumers(struct json_writer *writer, claim_consumers consumers)
{
    json_begin_array(writer, "reservedFor");
    SLICE_FOR_EACH (consumer, consumers) {
        json_begin_object(writer, NULL);
        if (*consumer->api_group)
            json_write_string(writer, "apiGroup", consumer->api_group);
        json_write_string(writer, "resource", consumer->resource);
        json_write_string(writer, "name", consumer->name);
        json_write_string(writer, "uid", consumer->uid);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void encode_reservation(struct api_request *request, const struct claim_write *write, int64_t now_ms)
{
    struct json_writer writer = body_begin_patch(&write->claim->meta, true);
    json_begin_object(&writer, "status");
    if (!write->reserved_for.count) {
        json_write_null(&writer, "reservedFor");
        json_write_null(&writer, "allocation");
        json_write_null(&writer, "devices");
    } else {
        write_consumers(&writer, write->reserved_for);
        if (write->allocation)
            write_allocation(&writer, write, now_ms);
    }
    json_end_object(&writer);
    body_end(request, &writer, "PATCH", CONTENT_MERGE_PATCH, object_path(&write->claim->meta, NULL, "status"));
}

static void write_mappings(struct json_writer *writer, const struct pod_spec *pod,
                           const struct resource_claim_spec *claim)
{
    json_begin_object(writer, "extendedResourceClaimStatus");
    json_write_string(writer, "resourceClaimName", claim->meta.name);
    json_begin_array(writer, "requestMappings");
    SLICE_FOR_EACH (wanted, claim->requests)
        SLICE_FOR_EACH (extended, pod->devices->extended) {
            if (extended->name != wanted->name)
                continue;
            json_begin_object(writer, NULL);
            write_symbol(writer, "containerName", extended->container);
            write_symbol(writer, "resourceName", extended->resource);
            write_symbol(writer, "requestName", extended->name);
            json_end_object(writer);
        }
    json_end_array(writer);
    json_end_object(writer);
}

static void encode_pod_status(struct api_request *request, const struct pod_spec *pod,
                              const struct resource_claim_spec *claim)
{
    struct json_writer writer = body_begin_patch(&pod->meta, true);
    json_begin_object(&writer, "status");
    if (claim->requests.count && pod->devices)
        write_mappings(&writer, pod, claim);
    else
        json_write_null(&writer, "extendedResourceClaimStatus");
    json_end_object(&writer);
    body_end(request, &writer, "PATCH", CONTENT_MERGE_PATCH, object_path(&pod->meta, NULL, "status"));
}

void encode_claim_write(struct api_request *request, const struct pod_spec *pod, const struct claim_write *write,
                        int64_t now_ms)
{
    switch (write->step) {
    case CLAIM_CREATE: encode_creation(request, pod, write->claim); break;
    case CLAIM_PROTECT: encode_protection(request, write->claim); break;
    case CLAIM_RESERVE: encode_reservation(request, write, now_ms); break;
    case CLAIM_TELL_POD: encode_pod_status(request, pod, write->claim); break;
    }
}
