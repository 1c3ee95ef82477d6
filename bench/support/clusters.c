#include "support/clusters.h"

#include "support/measure.h"

#include <glib.h>

#define HOST "kubernetes.io/hostname"
#define VOLCANO "scheduling.volcano.sh/v1beta1"
#define HYPERNODE "{'apiVersion':'topology.volcano.sh/v1alpha1','kind':'HyperNode',"

enum { GPUS = 8, CPU_MILLI = 96000 };

/* JSON is written with single quotes here, to be legible in C. */
G_GNUC_PRINTF(2, 3) static void emit(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fputs(g_strdelimit(text, "'", '"'), out);
}

static void write_nodes(FILE *out, uint32_t count)
{
    for (uint32_t node = 0; node < count; node++)
        emit(out,
             "{'apiVersion':'v1','kind':'Node','metadata':{'name':'node-%u','labels':{'" HOST "':'node-%u',"
             "'zone':'zone-%u'}},'status':{'allocatable':{'cpu':'%dm','memory':'1Ti','nvidia.com/gpu':'%d',"
             "'pods':'110'}}}\n",
             node, node, node % 3, CPU_MILLI, GPUS);
}

static void write_group(FILE *out, const char *name, uint32_t members, const char *more_spec)
{
    emit(out, "{'apiVersion':'" VOLCANO "','kind':'PodGroup','metadata':{'name':'%s'},'spec':{'minMember':%u%s}}\n",
         name, members, more_spec);
}

struct pod {
    const char *group; /* NULL for a gang of one. */
    const char *labels, *more_spec;
    uint32_t cpu_milli, memory_mib, gpus, priority;
    uint32_t node;
    bool runs, is_protected;
};

static void write_pod(FILE *out, struct pod pod)
{
    static uint32_t serial;
    emit(out, "{'apiVersion':'v1','kind':'Pod','metadata':{'name':'pod-%u','labels':{%s},'annotations':{", serial++,
         pod.labels ? pod.labels : "");
    if (pod.group)
        emit(out, "'scheduling.k8s.io/group-name':'%s',", pod.group);
    emit(out,
         "'volcano.sh/preemptable':'%s'}},'status':{'phase':'%s'},'spec':{'schedulerName':'muster','priority':%u,"
         "'containers':[{'name':'main','image':'work','resources':{'limits':{'cpu':'%um','memory':'%uMi',"
         "'nvidia.com/gpu':'%u'}}}]%s",
         pod.is_protected ? "false" : "true", pod.runs ? "Running" : "Pending", pod.priority,
         pod.cpu_milli ? pod.cpu_milli : 1000, pod.memory_mib ? pod.memory_mib : 1024, pod.gpus,
         pod.more_spec ? pod.more_spec : "");
    if (pod.runs)
        emit(out, ",'nodeName':'node-%u'", pod.node);
    emit(out, "}}\n");
}
#define POD(...) write_pod(out, (struct pod){__VA_ARGS__})

static void write_gang(FILE *out, uint32_t members, const char *more_spec, struct pod pod)
{
    write_group(out, pod.group, members, more_spec);
    for (uint32_t i = 0; i < members; i++)
        write_pod(out, pod);
}

/* Scatters evenly: it maps 0 to count - 1 onto themselves. */
static uint32_t scatter(uint32_t value, uint32_t count)
{
    const uint64_t prime = 2654435761;
    return value * prime % count;
}

static uint32_t zone_spread(FILE *out, uint32_t nodes)
{
    const char *labels = "'app':'train'";
    const char *spread = ",'topologySpreadConstraints':[{'topologyKey':'zone','maxSkew':1,"
                         "'whenUnsatisfiable':'DoNotSchedule','labelSelector':{'matchLabels':{'app':'train'}}}]";
    write_nodes(out, nodes);
    for (uint32_t i = 0; i < 10 * nodes; i++)
        POD(.labels = labels, .cpu_milli = 100 + scatter(i, 2900), .runs = true, .node = i % nodes);
    for (uint32_t i = 0; i < nodes / 2; i++) {
        g_autofree char *name = g_strdup_printf("gang-%u", i);
        write_gang(out, 8, "", (struct pod){name, labels, spread, .gpus = 1});
    }
    return nodes / 2 * 8;
}

static uint32_t many_budgets(FILE *out, uint32_t nodes)
{
    enum { PODS_PER_NODE = 20, MEMBERS = 4 };
    write_nodes(out, nodes);
    for (uint32_t victim = 0; victim < nodes * PODS_PER_NODE / MEMBERS; victim++) {
        g_autofree char *name = g_strdup_printf("victim-%u", victim);
        g_autofree char *labels = g_strdup_printf("'job':'%s'", name);
        write_group(out, name, MEMBERS, "");
        for (uint32_t i = victim * MEMBERS; i < (victim + 1) * MEMBERS; i++)
            POD(name, labels, .cpu_milli = 4000 + scatter(i, 800), .priority = victim % 6, .runs = true,
                .node = scatter(i, nodes * PODS_PER_NODE) / PODS_PER_NODE);
        emit(out,
             "{'apiVersion':'policy/v1','kind':'PodDisruptionBudget','metadata':{'name':'%s'},"
             "'spec':{'selector':{'matchLabels':{%s}}},'status':{'disruptionsAllowed':%d}}\n",
             name, labels, MEMBERS);
    }
    write_gang(out, measure_scaled(64), "", (struct pod){"urgent", .cpu_milli = CPU_MILLI / 2, .priority = 100});
    return measure_scaled(64);
}

static uint32_t many_queues(FILE *out, uint32_t queues)
{
    write_nodes(out, 2 * queues);
    for (uint32_t i = 0; i < queues; i++)
        emit(out, "{'apiVersion':'" VOLCANO "','kind':'Queue','metadata':{'name':'user-%u'},'spec':{'weight':%u}}\n", i,
             1 + scatter(i, 9));
    for (uint32_t i = 0; i < 10 * queues; i++) {
        g_autofree char *name = g_strdup_printf("gang-%u", i);
        g_autofree char *queue = g_strdup_printf(",'queue':'user-%u'", i % queues);
        write_gang(out, 2, queue, (struct pod){name, .gpus = 1});
    }
    return 2 * queues * GPUS;
}

#define APART ",'affinity':{'podAntiAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':["
#define ALL_BUT(key, value) "'matchExpressions':[{'key':'" key "','operator':'NotIn','values':['" value "']}]"

static uint32_t own_terms(FILE *out, uint32_t members)
{
    write_nodes(out, members);
    write_group(out, "gang", members, "");
    for (uint32_t i = 0; i < members; i++) {
        g_autofree char *labels = g_strdup_printf("'job':'gang','rank':'%u'", i);
        g_autofree char *apart =
            g_strdup_printf(APART "{'topologyKey':'" HOST
                                  "','labelSelector':{'matchLabels':{'job':'gang'}," ALL_BUT("rank", "%u") "}}]}}",
                            i);
        POD("gang", labels, apart, .gpus = 1);
    }
    return members;
}

static uint32_t pinned_members(FILE *out, uint32_t members)
{
    write_nodes(out, members);
    POD(.gpus = GPUS, .runs = true, .node = members - 1);
    write_group(out, "gang", members, "");
    for (uint32_t i = 0; i < members; i++) {
        g_autofree char *pin = g_strdup_printf(",'nodeSelector':{'" HOST "':'node-%u'}", i);
        POD("gang", .more_spec = pin, .gpus = GPUS);
    }
    return 0;
}

static uint32_t vain_preemptors(FILE *out, uint32_t nodes)
{
    write_nodes(out, nodes);
    for (uint32_t i = 0; i < nodes * GPUS; i++)
        POD(.gpus = 1, .runs = true, .node = i % nodes, .is_protected = i < nodes);
    for (uint32_t i = 0; i <= nodes / 10; i++)
        POD(.cpu_milli = 1000 + i, .gpus = GPUS, .priority = 100);
    return 0;
}

static uint32_t distinct_waiters(FILE *out, uint32_t nodes)
{
    write_nodes(out, nodes);
    for (uint32_t i = 0; i < nodes; i++)
        POD(.cpu_milli = CPU_MILLI - 500, .memory_mib = 100 + scatter(i, 200000), .runs = true, .node = i);
    for (uint32_t i = 0; i < 4 * nodes; i++)
        POD(.memory_mib = 1000 + i);
    return 0;
}

static void write_hypernode(FILE *out, const char *name, int tier, uint32_t first, uint32_t count)
{
    emit(out, HYPERNODE "'metadata':{'name':'%s'},'spec':{'tier':%d,'members':[", name, tier);
    for (uint32_t i = first; i < first + count; i++)
        emit(out, "%s{'type':'%s','selector':{'exactMatch':{'name':'%s-%u'}}}", i > first ? "," : "",
             tier == 1 ? "Node" : "HyperNode", tier == 1 ? "node" : "rack", i);
    emit(out, "]}}\n");
}

static uint32_t subgroups(FILE *out, uint32_t racks)
{
    enum { PER_RACK = 10 };
    write_nodes(out, racks * PER_RACK);
    for (uint32_t i = 0; i < racks; i++) {
        g_autofree char *name = g_strdup_printf("rack-%u", i);
        write_hypernode(out, name, 1, i * PER_RACK, PER_RACK);
    }
    write_hypernode(out, "spine", 2, 0, racks);
    g_autofree char *policy =
        g_strdup_printf(",'networkTopology':{'mode':'hard','highestTierAllowed':2},'subGroupPolicy':[{'name':'stage',"
                        "'subGroupSize':%d,'minSubGroups':%u,'matchLabelKeys':['stage'],"
                        "'networkTopology':{'mode':'hard','highestTierAllowed':1}}]",
                        PER_RACK, racks);
    write_group(out, "gang", racks * PER_RACK, policy);
    for (uint32_t i = 0; i < racks * PER_RACK; i++) {
        g_autofree char *labels = g_strdup_printf("'stage':'%u'", i / PER_RACK);
        POD("gang", labels, .gpus = GPUS);
    }
    return racks * PER_RACK;
}

/* No index helps with a term that names no value which a pod must have. */
static uint32_t costly_pod(FILE *out, uint32_t terms)
{
    uint32_t nodes = measure_scaled(5000);
    write_nodes(out, nodes);
    for (uint32_t i = 0; i < 10 * nodes; i++) {
        g_autofree char *labels = g_strdup_printf("'job':'job-%u'", i / 10);
        POD(.labels = labels, .runs = true, .node = i / 10);
    }
    g_autoptr(GString) apart = g_string_new(APART);
    for (uint32_t i = 0; i < terms; i++)
        g_string_append_printf(apart, "%s{'topologyKey':'" HOST "','labelSelector':{" ALL_BUT("job", "other-%u") "}}",
                               i ? "," : "", i);
    POD(.more_spec = g_string_append(apart, "]}}")->str);
    POD(.gpus = 1);
    return 1;
}

const struct cluster_kind cluster_kinds[] = {
    {"zone_spread", zone_spread, 500, "nodes"},
    {"many_budgets", many_budgets, 500, "nodes"},
    {"many_queues", many_queues, 200, "queues"},
    {"own_terms", own_terms, 200, "members"},
    {"pinned_members", pinned_members, 500, "members"},
    {"vain_preemptors", vain_preemptors, 500, "nodes"},
    {"distinct_waiters", distinct_waiters, 500, "nodes"},
    {"subgroups", subgroups, 10, "subgroups"},
    {"costly_pod", costly_pod, 3, "terms"},
    {"refused_pod", costly_pod, 100, "terms"},
    {0},
};
