/* Whatever the decoders let through, the core plans without a fault, and the plan is JSON. */
#include "api/manifests.h"
#include "fuzz.h"
#include "report/plan.h"
#include "json/json.h"

#include <string.h>

#define NOW_MS INT64_C(1800000000000)
#define POLICY "{preemption: true, reserveAfter: 0s, searchSteps: 2000, topologyLevels: [rack]}"
/* So that most inputs get as far as placement. */
#define NODE(name, rack)                                                                                               \
    "{apiVersion: v1, kind: Node, metadata: {name: " name ", labels: {a: b, z: " name ", rack: " rack "}}, "           \
    "status: {allocatable: {cpu: 4, memory: 8Gi, a/b: 2}}}\n---\n"
#define NODES NODE("n1", "r1") NODE("n2", "r1") NODE("n3", "r2")

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(owned_config) config = {0};
    g_assert_true(config_parse(&config, POLICY, strlen(POLICY), NULL, NULL));
    g_autoptr(owned_manifests) manifests = manifests_create(&config);
    manifests_read_bytes(manifests, "nodes", NODES, strlen(NODES));
    manifests_read_bytes(manifests, "input", (const char *)data, size);
    manifests_finish(manifests, NOW_MS);

    g_autoptr(owned_plan) plan = plan_make(manifests->objects, NULL, &config.policy, NOW_MS);
    g_autoptr(GString) text = g_string_new(NULL);
    plan_append_json(text, plan);
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct json root;
    g_assert_true(json_parse(parser, text->str, text->len, &root, NULL));
    return 0;
}
