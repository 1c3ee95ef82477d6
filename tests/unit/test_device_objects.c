/* The kinds of resource.k8s.io, as they are read and written. */
#include "api/encode.h"
#include "api/manifests.h"
#include "api/snapshot.h"
#include "support/decoding.h"
#include "support/test.h"
#include "json/documents.h"

#define KIND(kind)                                                                                                     \
    "{apiVersion: resource.k8s.io/v1, kind: " kind ", metadata: {name: x, uid: u, resourceVersion: '7'}, "
#define SLICE_OF KIND("ResourceSlice") "spec: {driver: a.com, pool: {name: p, resourceSliceCount: 1}, %s}}"
#define CLAIM_OF KIND("ResourceClaim") "spec: {devices: {%s}}, status: {%s}}"
#define POD_OF                                                                                                         \
    "{apiVersion: v1, kind: Pod, metadata: {name: p, uid: pu, %s}, spec: {schedulerName: muster, %s}, status: {%s}}"
#define GPU "requests: [{name: gpu, exactly: {deviceClassName: gpu}}]"

static void assert_symbol(symbol name, const char *text)
{
    assert_string_equal(symbol_text(name), text);
}

TEST(a_slice_keeps_every_trait_of_its_devices)
{
    g_autoptr(owned_arena) arena = arena_create();
    const struct resource_slice_spec *slice = decode_yaml(
        arena, false, SLICE_OF,
        "nodeName: n1, sharedCounters: [{name: s, counters: {memory: {value: 1Ki}}}], devices: [{name: d,"
        " attributes: {i: {int: -3}, b.com/b: {bool: true}, v: {version: 1.2.3}, s: {string: ''}},"
        " capacity: {m: {value: '8', requestPolicy: {default: '2', validValues: ['4', '2']}},"
        "  b.com/r: {value: '9', requestPolicy: {validRange: {min: '1', step: 500m}}}},"
        " consumesCounters: [{counterSet: s, counters: {memory: {value: '5'}}}], allowMultipleAllocations: true,"
        " taints: [{key: a, effect: None}, {key: b, value: c, effect: NoExecute}], bindsToNode: true,"
        " bindingConditions: [up], bindingFailureConditions: [down]}]");
    assert_null(slice->meta.problem);
    assert_true(slice->counter_sets.items->counters.items->value == 1024 * QUANTITY_ONE);
    const struct device_spec *device = slice->devices.items;
    assert_symbol(device->node, "n1");
    assert_true(device->is_shareable && device->binds_to_node && !device->is_unsupported);
    const struct device_attribute *attributes = device->attributes.items;
    assert_true(attributes[0].type == ATTRIBUTE_INT && attributes[0].number == -3);
    assert_symbol(attributes[0].domain, "a.com");
    assert_true(attributes[1].type == ATTRIBUTE_BOOL && attributes[1].number == 1);
    assert_symbol(attributes[1].domain, "b.com");
    assert_symbol(attributes[1].name, "b");
    assert_true(attributes[2].type == ATTRIBUTE_VERSION && attributes[3].type == ATTRIBUTE_STRING);
    const struct device_capacity *listed = &device->capacities.items[0], *ranged = &device->capacities.items[1];
    assert_true(listed->unasked == 2 * QUANTITY_ONE && listed->valid_values.items[0] == 2 * QUANTITY_ONE);
    assert_symbol(ranged->key, "b.com/r");
    assert_true(ranged->unasked == ranged->value && ranged->least == QUANTITY_ONE && ranged->most == QUANTITY_MAX &&
                ranged->step == QUANTITY_ONE / 2);
    assert_symbol(device->consumes.items->name, "s");
    assert_true(device->taints.count == 1 && device->taints.items->effect == TAINT_NO_EXECUTE);
    assert_symbol(device->binding_failure_conditions.items[0], "down");
}

TEST(a_device_with_an_unknown_rule_is_left_out_and_the_rest_stay)
{
    g_autoptr(owned_arena) arena = arena_create();
    const struct resource_slice_spec *slice =
        decode_yaml(arena, false, SLICE_OF,
                    "perDeviceNodeSelection: true, devices: [{name: good, allNodes: true}, {name: nowhere},"
                    " {name: list, nodeName: a, attributes: {l: {ints: [1]}}},"
                    " {name: cpu, nodeName: a, nodeAllocatableResourceMappings: {cpu: {}}}]");
    assert_null(slice->meta.problem);
    assert_int_equal(slice->devices.count, 4);
    SLICE_FOR_EACH (device, slice->devices)
        assert_int_equal(device->is_unsupported, device != slice->devices.items);
    slice = decode_yaml(arena, false, SLICE_OF, "devices: [{name: d}]");
    assert_string_equal(slice->meta.problem,
                        "spec: needs one of nodeName, nodeSelector, allNodes and perDeviceNodeSelection");
}

TEST(a_claim_names_what_is_unknown_or_wrong)
{
#define TEN(text) text text text text text text text text text text
#define TWENTY_SELECTORS                                                                                               \
    "deviceClassName: c, selectors: [" TEN("{cel: {expression: 'true'}}, {cel: {expression: x}},") "]"
    static const struct {
        const char *devices, *unsupported, *problem;
    } cases[] = {
        {"requests: [{name: a, someOf: {}}]", "an unknown kind of request in spec.devices.requests[0]"},
        {"requests: [{name: a, exactly: {deviceClassName: c, allocationMode: Most}}]",
         "an unknown mode in spec.devices.requests[0].exactly.allocationMode"},
        {"requests: [{name: a, firstAvailable: [{name: b, deviceClassName: c, selectors: [{}]}]}]",
         "an unknown kind of selector in spec.devices.requests[0].firstAvailable[0].selectors[0]"},
        {GPU ", constraints: [{requests: [gpu]}]", "an unknown kind of constraint in spec.devices.constraints[0]"},
        {GPU ", config: [{}]", "an unknown kind of configuration in spec.devices.config[0]"},
        {"requests: [{name: a, exactly: {" TWENTY_SELECTORS "}}, {name: b, exactly: {" TWENTY_SELECTORS "}}]",
         "more than 32 selectors in spec.devices.requests"},
        {GPU ", constraints: [{requests: [nic], matchAttribute: a.com/b}]", "",
         "spec.devices.constraints[0].requests[0]: \"nic\" is not the name of a request"},
        {"requests: [{name: a, exactly: {count: 2}}]", "",
         "spec.devices.requests[0].exactly: deviceClassName is missing"},
    };
    g_autoptr(owned_arena) arena = arena_create();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct resource_claim_spec *claim = decode_yaml(arena, false, CLAIM_OF, cases[i].devices, "");
        assert_symbol(claim->unsupported, cases[i].unsupported);
        assert_string_equal(claim->meta.problem ? claim->meta.problem : "", cases[i].problem ? cases[i].problem : "");
    }
}

TEST(conditions_belong_to_one_share_of_a_device)
{
#define SHARE(id) "driver: d, pool: p, device: x, shareID: " id
    g_autoptr(owned_arena) arena = arena_create();
    const struct resource_claim_spec *claim = decode_yaml(
        arena, false, CLAIM_OF, GPU,
        "allocation: {devices: {results: [{request: gpu, bindingConditions: [up], " SHARE(
            "a") "},"
                 " {request: gpu, bindingConditions: [up], " SHARE(
                     "b") "}]}},"
                          " devices: [{" SHARE(
                              "b") ", conditions: [{type: down, status: 'False'}, {type: up, status: 'True'}]}]");
    const struct device_result *results = claim->allocation->results.items;
    assert_true(results[0].is_share && !results[0].true_conditions.count && results[1].true_conditions.count == 1);
    assert_symbol(results[1].true_conditions.items[0], "up");
}

TEST(a_pod_has_devices_only_if_it_may_need_them)
{
#define ASKS_GPU "containers: [{name: c, resources: {requests: {nvidia.com/gpu: 1}}}]"
    g_autoptr(owned_arena) arena = arena_create();
    const struct pod_spec *pod = decode_yaml(arena, false, POD_OF, "", "containers: [{name: c}]", "");
    assert_null(pod->devices);
    pod = decode_yaml(arena, false, POD_OF, "", ASKS_GPU ", nodeName: a", "");
    assert_null(pod->devices);

    pod = decode_yaml(arena, false, POD_OF, "",
                      "resourceClaims: [{name: a, resourceClaimName: own}, {name: b, resourceClaimTemplateName: t},"
                      " {name: c, resourceClaimTemplateName: t}, {name: d, resourceClaimTemplateName: t}]",
                      "resourceClaimStatuses: [{name: b}, {name: c, resourceClaimName: made}]");
    const struct pod_resource_claim *claims = pod->devices->claims.items;
    assert_int_equal(pod->devices->claims.count, 3);
    assert_true(!claims[0].from_template && claims[1].from_template && !claims[2].name);
    assert_symbol(claims[1].name, "made");

    pod = decode_yaml(arena, true, POD_OF, "",
                      "initContainers: [{name: i}], containers: [{name: c, resources: {requests: {cpu: 1},"
                      " limits: {deviceclass.resource.kubernetes.io/nic: 2, a.com/none: 0}}}]",
                      "");
    g_autofree char *requests = amounts_text(pod->shape->requests);
    assert_string_equal(requests, "cpu=1 deviceclass/nic=2 pods=1");
    assert_int_equal(amounts_get(pod->shape->requests, symbol_find("deviceclass/nic")), 2 * WHOLE_DEVICE);
    assert_true(pod->devices->extended.count == 1 && pod->devices->extended.items->count == 2);
    assert_symbol(pod->devices->extended.items->name, "container-1-request-2");
    assert_symbol(pod->devices->extended.items->resource, "deviceclass.resource.kubernetes.io/nic");
}

TEST(what_a_pod_holds_through_claims_adds_to_its_request)
{
    g_autoptr(owned_arena) arena = arena_create();
    const struct pod_spec *pod =
        decode_yaml(arena, false, POD_OF, "", "containers: [{resources: {requests: {cpu: 1}}}], overhead: {cpu: 1}",
                    "nodeAllocatableResourceClaimStatuses: [{resources: {cpu: 2}}, {resources: {cpu: 4}},"
                    " {containers: [a, b], mapping: [{name: cpu, quantity: 8}],"
                    "  overhead: [{name: memory, perPod: 1Gi, perContainer: 2Gi}]}]");
    g_autofree char *requests = amounts_text(pod->shape->requests);
    assert_string_equal(requests, "cpu=16 memory=5Gi pods=1");
}

TEST(other_schedulers_shares_of_a_gpu_are_refused_by_name)
{
    g_autoptr(owned_arena) arena = arena_create();
    const struct pod_spec *pod = decode_yaml(arena, false, POD_OF, "annotations: {gpu-fraction: '0.5'}", "", "");
    assert_symbol(pod->shape->unsupported, "the annotation gpu-fraction");
    pod = decode_yaml(arena, false, POD_OF, "", "containers: [{resources: {requests: {nvidia.com/gpumem: 3000}}}]", "");
    assert_symbol(pod->shape->unsupported, "nvidia.com/gpumem");
    pod = decode_yaml(arena, false, POD_OF, "", "containers: [{resources: {requests: {deviceclass/gpu: 1}}}]", "");
    assert_non_null(strstr(pod->meta.problem, "deviceclass.resource.kubernetes.io/NAME"));
}

static void assert_body_has(const struct api_request *request, const char *path, const char *expected)
{
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct json body;
    assert_true(json_parse(parser, request->body, strlen(request->body), &body, NULL));
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(text, json_path(body, path));
    assert_string_equal(g_strdelimit(text->str, "\"", '\''), expected);
}

TEST(an_allocation_carries_the_configuration_of_what_was_chosen)
{
    g_autoptr(owned_arena) arena = arena_create();
    const struct device_class_spec *class =
        decode_yaml(arena, false, KIND("DeviceClass") "spec: {config: [{opaque: {driver: class}}]}}");
    const struct resource_claim_spec *claim = decode_yaml(
        arena, false, CLAIM_OF,
        "requests: [{name: r, firstAvailable: [{name: a, deviceClassName: x}, {name: b, deviceClassName: x}]}],"
        " config: [{opaque: {driver: all}}, {requests: [r/a], opaque: {driver: a}},"
        " {requests: [r/b], opaque: {driver: b}}, {requests: [r], opaque: {driver: r}}]",
        "");
    const struct subrequest *second = &claim->requests.items->alternatives.items[1];
    struct device_result one = {second->name, .subrequest = second, .class = class}, results[] = {one, one};
    struct claim_write write = {.step = CLAIM_RESERVE, .claim = claim};
    g_auto(owned_api_request) clearing = {0}, request = {0};
    encode_claim_write(&clearing, NULL, &write, HOUR_MS);
    assert_body_has(&clearing, "status", "{'reservedFor':null,'allocation':null,'devices':null}");

    write.reserved_for = (claim_consumers){&(struct claim_consumer){"", "pods", "p", "pu"}, 1};
    write.allocation = &(struct device_allocation){{results, 2}};
    encode_claim_write(&request, NULL, &write, HOUR_MS);
    assert_body_has(&request, "metadata", "{'uid':'u','resourceVersion':'7'}");
    assert_body_has(&request, "status.reservedFor", "[{'resource':'pods','name':'p','uid':'pu'}]");
    assert_body_has(&request, "status.allocation.devices.config",
                    "[{'source':'FromClass','requests':['r/b'],'opaque':{'driver':'class'}},"
                    "{'source':'FromClaim','opaque':{'driver':'all'}},"
                    "{'source':'FromClaim','requests':['r/b'],'opaque':{'driver':'b'}},"
                    "{'source':'FromClaim','requests':['r'],'opaque':{'driver':'r'}}]");
}

TEST(a_snapshot_keeps_a_template_without_its_parameters_and_a_pod_gets_its_claim)
{
    static const char yaml[] = "{metadata: {name: t}, spec: {spec: {devices: {" GPU
                               ", config: [{opaque: {driver: d, parameters: {token: secret}}}]}}}}";
    g_autoptr(owned_documents) documents = documents_open(yaml, strlen(yaml));
    struct json root;
    assert_true(documents_only(documents, &root, NULL));
    g_autoptr(GString) snapshot = g_string_new(NULL);
    snapshot_begin(snapshot, HOUR_MS);
    snapshot_add(snapshot, &claim_template_kind, root);
    snapshot_end(snapshot);
    assert_null(strstr(snapshot->str, "secret"));

    g_auto(owned_config) config = {0};
    assert_true(config_load(&config, (struct config_source){0}, NULL));
    g_autoptr(owned_manifests) manifests = manifests_create(&config);
    g_autofree char *text =
        g_strdup_printf(POD_OF, "", "resourceClaims: [{name: e, resourceClaimTemplateName: t}]", "");
    manifests_read_bytes(manifests, "pod", text, strlen(text));
    manifests_read_bytes(manifests, "snapshot", snapshot->str, snapshot->len);
    manifests_finish(manifests, HOUR_MS);
    assert_int_equal(manifests->problems->len, 0);
    const struct pod_spec *pod = manifests->objects->pdata[0];
    const struct resource_claim_spec *claim = manifests->objects->pdata[1];
    assert_symbol(pod->devices->claims.items->name, "p-e");
    assert_string_equal(claim->meta.name, "p-e");
    assert_string_equal(claim->controller_uid, "pu");
    assert_true(claim->requests.count == 1 && claim->configs.count == 1 && !claim->unsupported);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slice_keeps_every_trait_of_its_devices),
        cmocka_unit_test(a_device_with_an_unknown_rule_is_left_out_and_the_rest_stay),
        cmocka_unit_test(a_claim_names_what_is_unknown_or_wrong),
        cmocka_unit_test(conditions_belong_to_one_share_of_a_device),
        cmocka_unit_test(a_pod_has_devices_only_if_it_may_need_them),
        cmocka_unit_test(what_a_pod_holds_through_claims_adds_to_its_request),
        cmocka_unit_test(other_schedulers_shares_of_a_gpu_are_refused_by_name),
        cmocka_unit_test(an_allocation_carries_the_configuration_of_what_was_chosen),
        cmocka_unit_test(a_snapshot_keeps_a_template_without_its_parameters_and_a_pod_gets_its_claim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
