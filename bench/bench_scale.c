/* Memory for a very large cluster, and how the time of `muster plan` grows with its input.  */
#include "api/decode.h"
#include "sched/core/view.h"
#include "support/measure.h"

#include <glib/gstdio.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PODS_PER_NODE = 10, GANG_SIZE = 8, NODES_PER_RACK = 20, NAMESPACES = 200, WAITING_EVERY = 10, REPEATS = 3 };

#define UID "\"uid\":\"%08x-5c1e-4b7a-9d3f-%012x\""
#define CREATED "\"creationTimestamp\":\"2025-01-02T03:04:05Z\",\"resourceVersion\":\"123456789\""

static void write_node(GString *out, uint32_t node)
{
    g_string_printf(out,
                    "{\"apiVersion\":\"v1\",\"kind\":\"Node\",\"metadata\":{\"name\":\"gpu-pool-a-%06u.internal\"," UID
                    "," CREATED ",\"labels\":{"
                    "\"kubernetes.io/hostname\":\"gpu-pool-a-%06u.internal\",\"kubernetes.io/"
                    "arch\":\"amd64\",\"kubernetes.io/os\":\"linux\","
                    "\"beta.kubernetes.io/arch\":\"amd64\",\"beta.kubernetes.io/os\":\"linux\",\"node.kubernetes.io/"
                    "instance-type\":\"gpu-8x\","
                    "\"topology.kubernetes.io/region\":\"north\",\"topology.kubernetes.io/"
                    "zone\":\"north-%u\",\"example.com/rack\":\"rack-%u\","
                    "\"example.com/pool\":\"a\",\"nvidia.com/gpu.present\":\"true\",\"nvidia.com/gpu.count\":\"8\"}},"
                    "\"status\":{\"allocatable\":{\"cpu\":\"96\",\"memory\":\"1Ti\",\"ephemeral-storage\":\"2Ti\","
                    "\"nvidia.com/gpu\":\"8\",\"pods\":\"110\"}}}",
                    node, 1, node, node, node % 3, node / NODES_PER_RACK);
}

static void write_group(GString *out, uint32_t gang)
{
    g_string_printf(out,
                    "{\"apiVersion\":\"scheduling.volcano.sh/"
                    "v1beta1\",\"kind\":\"PodGroup\",\"metadata\":{\"name\":\"finetune-%06u\","
                    "\"namespace\":\"team-%u\"," UID "," CREATED "},\"spec\":{\"minMember\":%d}}",
                    gang, gang % NAMESPACES, 2, gang, GANG_SIZE);
}

/* A member of an indexed Job. One gang in ten waits; the others run. */
static void write_pod(GString *out, uint32_t pod)
{
    uint32_t gang = pod / GANG_SIZE, index = pod % GANG_SIZE, shape = gang % 200;
    bool waits = gang % WAITING_EVERY == 0;
    g_string_printf(
        out,
        "{\"apiVersion\":\"v1\",\"kind\":\"Pod\",\"metadata\":{\"name\":\"finetune-%06u-%u-x7k2p\",\"namespace\":"
        "\"team-%u\"," UID "," CREATED ","
        "\"labels\":{\"app.kubernetes.io/name\":\"trainer\",\"app.kubernetes.io/version\":\"1.4\",\"team\":\"team-%u\","
        "\"batch.kubernetes.io/job-name\":\"finetune-%06u\",\"job-name\":\"finetune-%06u\","
        "\"batch.kubernetes.io/"
        "controller-uid\":\"00000003-5c1e-4b7a-9d3f-%012x\",\"controller-uid\":\"00000003-5c1e-4b7a-9d3f-%012x\","
        "\"batch.kubernetes.io/job-completion-index\":\"%u\"},"
        "\"annotations\":{\"scheduling.k8s.io/group-name\":\"finetune-%06u\"},"
        "\"ownerReferences\":[{\"apiVersion\":\"batch/"
        "v1\",\"kind\":\"Job\",\"name\":\"finetune-%06u\",\"controller\":true," UID "}]},"
        "\"status\":{\"phase\":\"%s\"},\"spec\":{\"schedulerName\":\"muster\",\"containers\":[{\"name\":\"main\","
        "\"resources\":"
        "{\"requests\":{\"cpu\":\"%u\",\"memory\":\"%uGi\",\"nvidia.com/gpu\":\"%u\"}}}]",
        gang, index, gang % NAMESPACES, 4, pod, gang % NAMESPACES, gang, gang, gang, gang, index, gang, gang, 3, gang,
        waits ? "Pending" : "Running", 1 + shape % 8, 4 * (1 + shape / 8), gang % 2);
    if (!waits)
        g_string_append_printf(out, ",\"nodeName\":\"gpu-pool-a-%06u.internal\"", pod / PODS_PER_NODE);
    g_string_append(out, "}}");
}

static void write_cluster(uint32_t nodes, void (*take)(void *context, const GString *object), void *context)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t node = 0; node < nodes; node++) {
        write_node(text, node);
        take(context, text);
    }
    for (uint32_t pod = 0; pod < nodes * PODS_PER_NODE; pod++) {
        if (pod % GANG_SIZE == 0) {
            write_group(text, pod / GANG_SIZE);
            take(context, text);
        }
        write_pod(text, pod);
        take(context, text);
    }
}

struct feeder {
    struct core *core;
    struct json_parser *parser;
};

static void feed(void *context, const GString *text)
{
    const struct feeder *feeder = context;
    struct json root;
    if (!json_parse(feeder->parser, text->str, text->len, &root, NULL))
        g_error("not JSON: %s", text->str);
    const struct api_kind *kind =
        api_kind_find(json_string(json_get(root, "apiVersion")), json_string(json_get(root, "kind")));
    struct object *object = decode_object(&(struct decoder){(const char *const[]){"muster", NULL}}, kind, root);
    core_step(feeder->core, &(struct event){EVENT_PUT, MINUTE_MS, object});
    object_release(object);
}

static void tell_of_memory(uint32_t nodes)
{
    struct policy policy = policy_defaults();
    struct feeder feeder = {core_create(&policy), json_parser_create()};
    write_cluster(nodes, feed, &feeder);
    core_settle(feeder.core, MINUTE_MS, NULL, NULL);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("| Peak memory with %u nodes and %u pods, %" G_GUINT64_FORMAT
           " of them placed | %ld MiB | under 1,024 MiB |\n",
           nodes, nodes * PODS_PER_NODE, core_counters(feeder.core).effects.pods_placed, usage.ru_maxrss / 1024);
    json_parser_destroy(feeder.parser);
    core_destroy(feeder.core);
}

static void append_line(void *file, const GString *text)
{
    fprintf(file, "%s\n", text->str);
}

static double children_cpu_s(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static double time_plan(uint32_t nodes)
{
    g_autofree char *path = NULL;
    g_autoptr(GError) error = NULL;
    int descriptor = g_file_open_tmp("muster-XXXXXX.json", &path, &error), status;
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file)
        g_error("no temporary file");
    write_cluster(nodes, append_line, file);
    fclose(file);
    double seconds[REPEATS];
    for (int repeat = 0; repeat < REPEATS && !error; repeat++) {
        const char *command[] = {MUSTER_PROGRAM, "plan", "-f", path, "-o", "json", NULL};
        double start = children_cpu_s();
        if (g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, NULL, &status,
                         &error))
            g_spawn_check_wait_status(status, &error);
        seconds[repeat] = children_cpu_s() - start;
    }
    g_unlink(path);
    if (error)
        g_error("muster plan: %s", error->message);
    return measure_quantile(seconds, REPEATS, 0.5);
}

int main(void)
{
    uint32_t nodes = measure_is_quick() ? 400 : 100000;
    double small_s = time_plan(nodes / 50), large_s = time_plan(nodes / 5);
    puts("| Figure | Measured | Target |\n|---|---|---|");
    printf("| CPU time of `muster plan` on %u nodes and %u pods | %.2f s, %.1f times that on a tenth | at most 12 "
           "times |\n",
           nodes / 5, nodes / 5 * PODS_PER_NODE, large_s, large_s / small_s);
    tell_of_memory(nodes);
    return 0;
}
