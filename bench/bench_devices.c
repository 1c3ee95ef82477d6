/* What devices cost: memory and decisions on a large cluster, and a claim that cannot be met. */
#include "api/decode.h"
#include "sched/core/view.h"
#include "support/devices.h"
#include "support/measure.h"
#include "support/scene.h"

#include <stdio.h>
#include <sys/resource.h>

enum { GPUS = 8, WAITING_EVERY = 10, REPEATS = 101 };

#define RESOURCE "{\"apiVersion\":\"resource.k8s.io/v1\",\"kind\":"
#define UID "\"uid\":\"%08x-5c1e-4b7a-9d3f-%012x\",\"resourceVersion\":\"123456789\""
#define NODE "gpu-pool-a-%06u.internal"
#define POD "finetune-%06u-%u-x7k2p"

struct feeder {
    struct core *core;
    struct json_parser *parser;
    GString *text;
};

static void feed(struct feeder *feeder)
{
    struct json root;
    if (!json_parse(feeder->parser, feeder->text->str, feeder->text->len, &root, NULL))
        g_error("not JSON: %s", feeder->text->str);
    const struct api_kind *kind =
        api_kind_find(json_string(json_get(root, "apiVersion")), json_string(json_get(root, "kind")));
    struct object *object = decode_object(&(struct decoder){(const char *const[]){"muster", NULL}}, kind, root);
    if (object->problem)
        g_error("%s: %s", object->name, object->problem);
    core_step(feeder->core, &(struct event){EVENT_PUT, MINUTE_MS, object});
    object_release(object);
    g_string_truncate(feeder->text, 0);
}

/* With the attributes that NVIDIA's driver publishes. Every other node has another model. */
static void feed_node(struct feeder *feeder, uint32_t node)
{
    g_string_append_printf(feeder->text,
                           "{\"apiVersion\":\"v1\",\"kind\":\"Node\",\"metadata\":{\"name\":\"" NODE "\"," UID "},"
                           "\"status\":{\"allocatable\":{\"cpu\":\"96\",\"memory\":\"1Ti\",\"pods\":\"110\"}}}",
                           node, 1, node);
    feed(feeder);
    g_string_append_printf(feeder->text,
                           RESOURCE
                           "\"ResourceSlice\",\"metadata\":{\"name\":\"" NODE "-gpu.nvidia.com-abcde\"," UID "},"
                           "\"spec\":{\"driver\":\"gpu.nvidia.com\",\"nodeName\":\"" NODE "\","
                           "\"pool\":{\"name\":\"" NODE "\",\"generation\":1,\"resourceSliceCount\":1},\"devices\":[",
                           node, 2, node, node, node);
    for (uint32_t gpu = 0; gpu < GPUS; gpu++)
        g_string_append_printf(
            feeder->text,
            "{\"name\":\"gpu-%u\",\"capacity\":{\"memory\":{\"value\":\"80Gi\"}},\"attributes\":{"
            "\"type\":{\"string\":\"gpu\"},\"uuid\":{\"string\":\"GPU-%08x-5c1e-4b7a-9d3f-%012x\"},"
            "\"productName\":{\"string\":\"NVIDIA %s\"},\"brand\":{\"string\":\"Nvidia\"},"
            "\"architecture\":{\"string\":\"Hopper\"},\"cudaComputeCapability\":{\"version\":\"9.0.0\"},"
            "\"driverVersion\":{\"version\":\"580.65.6\"},\"cudaDriverVersion\":{\"version\":\"13.0.0\"},"
            "\"resource.kubernetes.io/pcieRoot\":{\"string\":\"pci0000:%02x\"},"
            "\"resource.kubernetes.io/pciBusID\":{\"string\":\"0000:%02x:00.0\"}}}%s",
            gpu, gpu, node, node / WAITING_EVERY % 2 ? "H100" : "H200", gpu / 2, gpu, gpu + 1 < GPUS ? "," : "]}}");
    feed(feeder);
}

static void feed_member(struct feeder *feeder, uint32_t gang, uint32_t index, bool runs)
{
    uint32_t serial = gang * GPUS + index;
    g_string_append_printf(
        feeder->text,
        RESOURCE
        "\"ResourceClaim\",\"metadata\":{\"name\":\"" POD "-gpu-abcde\",\"namespace\":\"team\"," UID ","
        "\"ownerReferences\":[{\"apiVersion\":\"v1\",\"kind\":\"Pod\",\"name\":\"" POD "\",\"controller\":true," UID
        "}]},"
        "\"spec\":{\"devices\":{\"requests\":[{\"name\":\"gpu\",\"exactly\":{\"deviceClassName\":\"gpu.nvidia.com\","
        "\"allocationMode\":\"ExactCount\",\"count\":1,\"selectors\":[{\"cel\":{\"expression\":"
        "\"device.attributes['gpu.nvidia.com'].productName == 'NVIDIA %s'\"}}]}}]}}",
        gang, index, 3, serial, gang, index, 4, serial, gang / WAITING_EVERY % 2 ? "H100" : "H200");
    if (runs)
        g_string_append_printf(
            feeder->text,
            ",\"status\":{\"reservedFor\":[{\"resource\":\"pods\",\"name\":\"" POD "\"," UID "}],"
            "\"allocation\":{\"devices\":{\"results\":[{\"request\":\"gpu\",\"driver\":\"gpu.nvidia.com\","
            "\"pool\":\"" NODE "\",\"device\":\"gpu-%u\"}]},\"nodeSelector\":{\"nodeSelectorTerms\":[{\"matchFields\":"
            "[{\"key\":\"metadata.name\",\"operator\":\"In\",\"values\":[\"" NODE "\"]}]}]}}}",
            gang, index, 4, serial, gang, index, gang);
    g_string_append_c(feeder->text, '}');
    feed(feeder);
    g_string_append_printf(
        feeder->text,
        "{\"apiVersion\":\"v1\",\"kind\":\"Pod\",\"metadata\":{\"name\":\"" POD "\",\"namespace\":\"team\"," UID ","
        "\"labels\":{\"job-name\":\"finetune-%06u\"},\"annotations\":{\"scheduling.k8s.io/"
        "group-name\":\"finetune-%06u\"}},"
        "\"status\":{\"resourceClaimStatuses\":[{\"name\":\"gpu\",\"resourceClaimName\":\"" POD "-gpu-abcde\"}]},"
        "\"spec\":{\"schedulerName\":\"muster\",\"resourceClaims\":[{\"name\":\"gpu\",\"resourceClaimTemplateName\":"
        "\"gpu\"}],"
        "\"containers\":[{\"name\":\"main\",\"resources\":{\"requests\":{\"cpu\":\"8\",\"memory\":\"64Gi\"}}}]",
        gang, index, 4, serial, gang, gang, gang, index);
    if (runs)
        g_string_append_printf(feeder->text, ",\"nodeName\":\"" NODE "\"", gang);
    g_string_append(feeder->text, "}}");
    feed(feeder);
}

static void feed_gangs(struct feeder *feeder, uint32_t count, bool run)
{
    for (uint32_t gang = 0; gang < count; gang++) {
        if (run == (gang % WAITING_EVERY == 0))
            continue;
        g_string_append_printf(feeder->text,
                               "{\"apiVersion\":\"scheduling.volcano.sh/v1beta1\",\"kind\":\"PodGroup\",\"metadata\":"
                               "{\"name\":\"finetune-%06u\",\"namespace\":\"team\"," UID
                               "},\"spec\":{\"minMember\":%d}}",
                               gang, 5, gang, GPUS);
        feed(feeder);
        for (uint32_t index = 0; index < GPUS; index++)
            feed_member(feeder, gang, index, run);
    }
}

static long peak_mib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
}

static void tell_of_cluster(uint32_t nodes)
{
    struct policy policy = policy_defaults();
    g_autoptr(GString) text = g_string_new(
        RESOURCE "\"DeviceClass\",\"metadata\":{\"name\":\"gpu.nvidia.com\"},\"spec\":{\"selectors\":[{\"cel\":"
                 "{\"expression\":\"device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == "
                 "'gpu'\"}}]}}");
    struct feeder feeder = {core_create(&policy), json_parser_create(), text};
    feed(&feeder);
    for (uint32_t node = 0; node < nodes; node++)
        feed_node(&feeder, node);
    double start = measure_cpu_us();
    core_settle(feeder.core, MINUTE_MS, NULL, NULL);
    double first_us = measure_cpu_us() - start;
    printf("| Peak memory with %u nodes of %d GPUs | %ld MiB | under 150 MiB |\n", nodes, GPUS, peak_mib());
    feed_gangs(&feeder, nodes, true);
    core_settle(feeder.core, MINUTE_MS, NULL, NULL);
    feed_gangs(&feeder, nodes, false);
    start = measure_cpu_us();
    core_settle(feeder.core, MINUTE_MS, NULL, NULL);
    double placing_us = measure_cpu_us() - start;
    uint64_t placed = core_counters(feeder.core).effects.pods_placed;
    if (placed != (uint64_t)nodes / WAITING_EVERY * GPUS)
        g_error("%" G_GUINT64_FORMAT " pods were placed", placed);
    printf("| The same, with a pod and a claim for each GPU | %ld MiB | |\n", peak_mib());
    printf("| The first pass there, which sorts the devices into classes | %.0f ms | |\n", first_us / 1e3);
    printf("| Placing a pod there, with two selectors that are new | %.0f µs | |\n", placing_us / (double)placed);
    json_parser_destroy(feeder.parser);
    core_destroy(feeder.core);
}

static void tell_of_refutation(void)
{
    enum { GROUP = 11 };
    g_autoptr(owned_scene) scene = scene_create();
    struct resource_slice_spec *slice = draft_slice("node");
    for (int i = 0; i < 2 * GROUP; i++)
        slice_add_device(slice, arena_printf(scene->arena, "gpu%d", i), "node", i % 2 ? "root=a" : "root=b");
    struct resource_claim_spec *claim = draft_resource_claim("claim");
    claim_add_request(claim, "gpus", GROUP + 1, NULL);
    claim_add_constraint(claim, "root", false);
    struct pod_spec *pod = draft_pod("pod", NULL, scene_seal(scene, draft_shape((struct size){0})), "");
    pod_add_claim(pod, "claim");
    void *objects[] = {draft_class(CLASS, NULL, NULL), draft_node("node", (struct size){0}, ""), slice, claim, pod};
    for (size_t i = 0; i < G_N_ELEMENTS(objects); i++)
        scene_put(scene, objects[i]);
    cluster_catch_up(scene->cluster);
    struct place_request request = scene_request(scene, "pod");
    double us[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        double start = measure_cpu_us();
        if (placer_place(scene->placer, &request).verdict != PLACE_IMPOSSIBLE)
            g_error("the claim was not refuted");
        us[i] = measure_cpu_us() - start;
    }
    printf("| Refuting %d matching devices among two groups of %d | %.0f µs | under 1,000 µs |\n", GROUP + 1, GROUP,
           measure_quantile(us, REPEATS, 0.5));
}

int main(void)
{
    puts("| Figure | Measured | Target |\n|---|---|---|");
    tell_of_cluster(measure_scaled(5000));
    tell_of_refutation();
    return 0;
}
