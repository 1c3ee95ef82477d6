#include "api/decode/reader.h"
#include "model/pod.h"
#include "support/decoding.h"
#include "support/test.h"

#define POD "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {%s}, status: {%s}}"
#define ASKS(list) "{name: a, resources: {requests: {" list "}}}"
#define CPU(amount) ASKS("cpu: " #amount)
#define SIDECAR(amount) "{name: s, restartPolicy: Always, resources: {requests: {cpu: " #amount "}}}"
#define RESIZED(name, applied, allocated)                                                                              \
    "[{name: " #name ", resources: {requests: {cpu: " #applied "}}, allocatedResources: {cpu: " #allocated "}}]"
#define PENDING_RESIZE(reason) ", conditions: [{type: PodResizePending, status: 'True', reason: " #reason "}]"

static bool read_amount(const char *text, symbol resource, int64_t *amount)
{
    g_autoptr(owned_json_parser) parser = json_parser_create();
    g_autofree char *quoted = g_strdup_printf("\"%s\"", text);
    struct reader reader = {0};
    assert_true(json_parse(parser, quoted, strlen(quoted), &reader.root, NULL));
    quantity value;
    bool is_sound = read_quantity(&reader, reader.root, &value);
    if (is_sound)
        *amount = quantity_amount(value, resource);
    g_free(reader.problem);
    return is_sound;
}

TEST(quantities_are_exact_and_round_up)
{
    static const struct {
        const char *text;
        int64_t millis, units;
    } cases[] = {
        {"0", 0, 0},
        {"100m", 100, 1},
        {"0.1", 100, 1},
        {".5", 500, 1},
        {"5.", 5000, 5},
        {"+2", 2000, 2},
        {"1n", 1, 1},
        {"1500u", 2, 1},
        {"1e-30", 1, 1},
        {"1k", 1000000, 1000},
        {"1.5Ki", 1536000, 1536},
        {"1.1Gi", 1181116006400, 1181116007},
        {"12e2", 1200000, 1200},
        {"1E3", 1000000, 1000},
        {"1E", INT64_MAX, 1000000000000000000},
        {"9007199254740993", 9007199254740993000, 9007199254740993},
        {"8Ei", INT64_MAX, INT64_MAX},
        {"1e999", INT64_MAX, INT64_MAX},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t millis = -1, units = -1;
        read_amount(cases[i].text, resource_cpu(), &millis);
        read_amount(cases[i].text, resource_memory(), &units);
        if (millis != cases[i].millis || units != cases[i].units)
            fail_msg("%s: %" G_GINT64_FORMAT "m and %" G_GINT64_FORMAT, cases[i].text, millis, units);
    }
}

TEST(what_is_no_quantity_is_refused)
{
    static const char *const texts[] = {"",    "m",     "4x", "1K",    "1gi", "1GiB", "1 Gi",
                                        "1,5", "1.2.3", "1e", "1e1.5", "-1",  "0x10"};
    int64_t amount;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (read_amount(texts[i], resource_cpu(), &amount))
            fail_msg("\"%s\" was accepted", texts[i]);
}

struct request_case {
    const char *name, *want, *spec, *status;
};

static void check_requests(const struct request_case *cases, size_t count, bool as_manifest)
{
    g_autoptr(owned_arena) arena = arena_create();
    for (const struct request_case *one = cases; one < cases + count; one++) {
        const struct pod_spec *pod = decode_yaml(arena, as_manifest, POD, one->spec, one->status ? one->status : "");
        g_autofree char *got = amounts_text(pod->shape->requests);
        g_autofree char *want = g_strconcat(one->want, *one->want ? " " : "", "pods=1", NULL);
        if (pod->meta.problem || !g_str_equal(got, want))
            fail_msg("%s: %s, want %s; %s", one->name, got, want, pod->meta.problem);
    }
}

TEST(containers_sidecars_and_overhead_add_up_as_in_kubernetes)
{
    static const struct request_case cases[] = {
        {"nothing asked", "", "containers: [{name: a}]"},
        {"a zero", "", "containers: [" CPU(0) "]"},
        {"containers add up", "cpu=2500m", "containers: [" CPU(2) "," CPU(500m) "]"},
        {"only the total is rounded", "cpu=1m", "containers: [" CPU(400u) "," CPU(400u) "]"},
        {"the largest init container", "cpu=3", "containers: [" CPU(1) "], initContainers: [" CPU(3) "," CPU(2) "]"},
        {"each resource apart", "cpu=3 memory=2Gi",
         "containers: [" ASKS("cpu: 1, memory: 2Gi") "], initContainers: [" ASKS("cpu: 3, memory: 1Gi") "]"},
        {"a sidecar runs on", "cpu=4250m", "containers: [" CPU(4) "], initContainers: [" SIDECAR(250m) "]"},
        {"a sidecar before", "cpu=5", "containers: [" CPU(1) "], initContainers: [" SIDECAR(1) "," CPU(4) "]"},
        {"a sidecar after", "cpu=4", "containers: [" CPU(1) "], initContainers: [" CPU(4) "," SIDECAR(1) "]"},
        {"all together", "cpu=3300m",
         "containers: [" CPU(1) "," CPU(1) "], initContainers: [" CPU(2.5) "," SIDECAR(1) "," CPU(
             2.2) "], overhead: {cpu: 0.1}"},
        {"overhead alone", "memory=1Mi", "containers: [{name: a}], overhead: {memory: 1Mi}"},
        {"ephemeral containers", "cpu=1", "containers: [" CPU(1) "], ephemeralContainers: [" CPU(9) "]"},
        {"limits of a stored pod", "", "containers: [{resources: {limits: {cpu: 1}}}]"},
        {"the sum saturates", "a/b=9223372036854775807", "containers: [" ASKS("a/b: 7Ei") "," ASKS("a/b: 7Ei") "]"},
        {"many names", "a/1=1 a/2=1 a/3=1 a/4=1 a/5=1 a/6=1 a/7=1 a/8=1 a/9=3",
         "containers: [" ASKS("a/1: 1, a/2: 1, a/3: 1, a/4: 1, a/5: 1, a/6: 1, a/7: 1, a/8: 1, a/9: 1") "," ASKS(
             "a/9: 2") "]"},
    };
    check_requests(cases, G_N_ELEMENTS(cases), false);
}

TEST(pod_level_requests_replace_only_the_names_that_they_may)
{
    static const struct request_case cases[] = {
        {"cpu replaced", "cpu=4 memory=1Gi",
         "resources: {requests: {cpu: 4}}, containers: [" ASKS("cpu: 1, memory: 1Gi") "]"},
        {"overhead on top", "cpu=5",
         "resources: {requests: {cpu: 4}}, initContainers: [" CPU(2) "], overhead: {cpu: 1}"},
        {"huge pages", "hugepages-2Mi=8Mi", "resources: {requests: {hugepages-2Mi: 8Mi}}"},
        {"no extended names", "a/b=1", "resources: {requests: {a/b: 5}}, containers: [" ASKS("a/b: 1") "]"},
    };
    check_requests(cases, G_N_ELEMENTS(cases), false);
}

TEST(a_resize_counts_at_its_largest)
{
    static const struct request_case cases[] = {
        {"growing", "cpu=4", "containers: [" CPU(4) "]",
         "containerStatuses: " RESIZED(a, 1, 1) PENDING_RESIZE(Deferred)},
        {"shrinking", "cpu=3", "containers: [" CPU(1) "]", "containerStatuses: " RESIZED(a, 3, 1)},
        {"allocated", "cpu=5", "containers: [" CPU(1) "]", "containerStatuses: " RESIZED(a, 2, 5)},
        {"infeasible", "cpu=2", "containers: [" CPU(99) "]",
         "containerStatuses: " RESIZED(a, 2, 1) PENDING_RESIZE(Infeasible)},
        {"another's status", "cpu=1", "containers: [" CPU(1) "]", "containerStatuses: " RESIZED(b, 3, 3)},
        {"a sidecar", "cpu=4", "containers: [" CPU(1) "], initContainers: [" SIDECAR(1) "]",
         "initContainerStatuses: " RESIZED(s, 3, 3)},
        {"not an init container", "cpu=1", "initContainers: [" CPU(1) "]", "initContainerStatuses: " RESIZED(a, 3, 3)},
        {"the whole pod", "cpu=6", "resources: {requests: {cpu: 2}}", "resources: {requests: {cpu: 6}}"},
    };
    check_requests(cases, G_N_ELEMENTS(cases), false);
}

TEST(in_a_manifest_a_limit_stands_in_for_a_missing_request)
{
    static const struct request_case cases[] = {
        {"by name", "cpu=1 memory=1Gi",
         "containers: [{resources: {requests: {cpu: 1}, limits: {cpu: 2, memory: 1Gi}}}]"},
        {"a zero is no gap", "", "containers: [{resources: {requests: {cpu: 0}, limits: {cpu: 2}}}]"},
        {"by container", "cpu=3", "containers: [" CPU(1) ", {resources: {limits: {cpu: 2}}}]"},
        {"the pod's", "cpu=4", "resources: {limits: {cpu: 4}}, containers: [{name: a}]"},
        {"containers come first", "cpu=1", "resources: {limits: {cpu: 4}}, containers: [" CPU(1) "]"},
    };
    check_requests(cases, G_N_ELEMENTS(cases), true);
}

enum { RANDOM_PODS = 300, CONTAINERS_MAX = 6 };

/* The oracle plays the pod's start, container by container, and notes the most that runs at once. */
TEST(the_request_is_the_peak_of_the_pods_start)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(owned_arena) arena = arena_create();
    for (int i = 0; i < RANDOM_PODS; i++) {
        g_autoptr(GString) spec = g_string_new("initContainers: [");
        int running = 0, peak = 0;
        for (int left = g_rand_int_range(random, 0, CONTAINERS_MAX); left; left--) {
            int millis = g_rand_int_range(random, 0, 4000);
            bool stays = g_rand_boolean(random);
            g_string_append_printf(spec, "{restartPolicy: %s, resources: {requests: {cpu: %dm}}},",
                                   stays ? "Always" : "null", millis);
            peak = MAX(peak, running + millis);
            running += stays ? millis : 0;
        }
        g_string_append(spec, "], containers: [");
        for (int left = g_rand_int_range(random, 1, CONTAINERS_MAX); left; left--) {
            int millis = g_rand_int_range(random, 0, 1000);
            g_string_append_printf(spec, ASKS("cpu: %dm") ",", millis);
            running += millis;
        }
        const struct pod_spec *pod = decode_yaml(arena, false, POD, g_string_append(spec, "]")->str, "");
        if (amounts_get(pod->shape->requests, resource_cpu()) != MAX(peak, running))
            fail_msg("%s: want %dm", spec->str, MAX(peak, running));
    }
}

TEST(a_bad_amount_is_named_and_the_rest_still_counts)
{
    g_autoptr(owned_arena) arena = arena_create();
    const struct pod_spec *pod =
        decode_yaml(arena, false, POD, "nodeName: a, containers: [" CPU(1) "," ASKS("cpu: 4x, a/b: 2") "]", "");
    assert_string_equal(pod->meta.problem, "spec.containers[1].resources.requests.cpu: unknown suffix in \"4x\"");
    g_autofree char *got = amounts_text(pod->shape->requests);
    assert_string_equal(got, "a/b=2 cpu=1 pods=1");
}

TEST(a_bound_pod_cannot_hide_a_resource_behind_too_many_names)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GString) spec = g_string_new("nodeName: a, containers: [{resources: {requests: {");
    for (int i = 0; i < DECODE_RESOURCE_NAMES_MAX; i++)
        g_string_append_printf(spec, "a/%d: 1,", i);
    const struct pod_spec *pod = decode_yaml(arena, false, POD, g_string_append(spec, "cpu: 2}}}]")->str, "");
    assert_contains(pod->meta.problem, "at most 256 resources");
    assert_int_equal(amounts_get(pod->shape->requests, resource_cpu()), 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_are_exact_and_round_up),
        cmocka_unit_test(what_is_no_quantity_is_refused),
        cmocka_unit_test(containers_sidecars_and_overhead_add_up_as_in_kubernetes),
        cmocka_unit_test(pod_level_requests_replace_only_the_names_that_they_may),
        cmocka_unit_test(a_resize_counts_at_its_largest),
        cmocka_unit_test(in_a_manifest_a_limit_stands_in_for_a_missing_request),
        cmocka_unit_test(the_request_is_the_peak_of_the_pods_start),
        cmocka_unit_test(a_bad_amount_is_named_and_the_rest_still_counts),
        cmocka_unit_test(a_bound_pod_cannot_hide_a_resource_behind_too_many_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
