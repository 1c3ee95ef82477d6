/* Manifests of every kind are decoded, what is written back about them is JSON, and no symbol is leaked. */
#include "api/encode.h"
#include "api/manifests.h"
#include "base/containers.h"
#include "fuzz.h"

#include <string.h>

#define NOW_MS INT64_C(1800000000000)

static void check_body(struct api_request *request)
{
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct json body;
    g_assert_true(json_parse(parser, request->body, strlen(request->body), &body, NULL));
    g_assert_null(strstr(request->path, "/../"));
    api_request_clear(request);
}

static void write_claim_back(const struct resource_claim_spec *claim)
{
    struct api_request request;
    for (enum claim_step step = CLAIM_PROTECT; step <= CLAIM_RESERVE; step++) {
        encode_claim_write(&request, NULL,
                           &(struct claim_write){NULL, step, claim, claim->reserved_for, claim->allocation}, NOW_MS);
        check_body(&request);
    }
}

static void write_back(const struct object *object)
{
    static const struct api_served served = {0};
    static const struct group_status running = {PHASE_RUNNING, .quorum = 1, .running = 1};
    struct api_request request = {0};
    if (object->kind == OBJECT_POD)
        encode_binding(&request, (const struct pod_spec *)object, object->namespace, NULL);
    else if (object->kind == OBJECT_GROUP)
        encode_group_status(&request, &served, (const struct group_spec *)object, &running, NOW_MS);
    else if (object->kind == OBJECT_QUEUE)
        encode_queue_status(&request, &served, (const struct queue_spec *)object, &(struct queue_status){0});
    else if (object->kind == OBJECT_RESOURCE_CLAIM)
        write_claim_back((const struct resource_claim_spec *)object);
    if (request.body)
        check_body(&request);
}

static void load(const uint8_t *data, size_t size)
{
    g_auto(owned_config) config = {0};
    g_assert_true(config_load(&config, (struct config_source){0}, NULL));
    g_autoptr(owned_manifests) manifests = manifests_create(&config);
    manifests_read_bytes(manifests, "input", (const char *)data, size);
    manifests_finish(manifests, NOW_MS);
    ARRAY_FOR_EACH (const struct object, object, manifests->objects)
        write_back(object);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_assert_true(resource_cpu() && resource_memory() && resource_pods() &&
                  policy_defaults().pool_labels.count); /* These stay. */
    size_t symbols_before = symbol_count();
    load(data, size);
    g_assert_cmpuint(symbol_count(), ==, symbols_before);
    return 0;
}
