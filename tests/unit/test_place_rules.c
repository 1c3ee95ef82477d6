/* Where the placer puts gangs, and what it says when it cannot. Each case is a cluster and a gang in YAML. */
#include "model/room.h"
#include "model/txn.h"
#include "sched/place/funnel.h"
#include "support/checker.h"
#include "support/scene.h"
#include "support/test.h"

#include <string.h>

#define OBJECT(version, kind, rest) "---\n{apiVersion: " version ", kind: " kind ", " rest "}\n"
#define NODE_WITH(name, labels, room, spec)                                                                            \
    OBJECT("v1", "Node",                                                                                               \
           "metadata: {name: " name ", labels: {kubernetes.io/hostname: " name ", " labels "}}, spec: {" spec          \
           "}, status: {allocatable: {pods: 110, " room "}}")
#define NODE(name, cpu, labels) NODE_WITH(name, labels, "cpu: " #cpu, "")
#define POD_WITH(name, metadata, requests, spec)                                                                       \
    OBJECT("v1", "Pod",                                                                                                \
           "metadata: {name: " name ", " metadata "}, spec: {containers: [{name: c, resources: {requests: {" requests  \
           "}}}], " spec "}")
#define BUSY(name, node, requests) POD_WITH(name, "", requests, "nodeName: " node)
#define MEMBER_WITH(name, task, labels, requests, spec)                                                                \
    POD_WITH(name,                                                                                                     \
             "labels: {" labels "}, annotations: {scheduling.k8s.io/group-name: g, volcano.sh/task-spec: '" task "'}", \
             requests, "schedulerName: muster, " spec)
#define MEMBER(name, cpu, spec) MEMBER_WITH(name, "", "app: g", "cpu: " #cpu, spec)
#define TWO(cpu, spec) MEMBER("p", cpu, spec) MEMBER("q", cpu, spec)
#define THREE(cpu, spec) TWO(cpu, spec) MEMBER("r", cpu, spec)
#define GROUP_WITH(min, annotations, spec)                                                                             \
    OBJECT("scheduling.volcano.sh/v1beta1", "PodGroup",                                                                \
           "metadata: {name: g, annotations: {" annotations "}}, spec: {minMember: " #min ", " spec "}")
#define GROUP(min) GROUP_WITH(min, "", "")
#define REQUIRING(min, key) GROUP_WITH(min, "muster.scheduler/required-topology: " key, "")
#define PREFERRING(min, key) GROUP_WITH(min, "muster.scheduler/preferred-topology: " key, "")

#define TERM(app, key) "{labelSelector: {matchLabels: {app: " app "}}, topologyKey: " key "}"
#define REQUIRED(kind, term) "affinity: {" kind ": {requiredDuringSchedulingIgnoredDuringExecution: [" term "]}}"
#define PREFERRED(kind, term)                                                                                          \
    "affinity: {" kind ": {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 10, " term "}]}}"
#define SPREAD(when)                                                                                                   \
    "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: " when                             \
    ", labelSelector: {matchLabels: {app: g}}}]"

struct example {
    const char *name, *yaml;
    const char *outcome; /* "p=a q=b", by pod; or the cause and its sentence. */
};

static int compare_texts(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static const char *outcome_of(struct scene *scene)
{
    struct place_request request = scene_request(scene, "g");
    struct placement placement = placer_place(scene->placer, &request);
    const char *broken = checker_judge(scene->cluster, &request, &placement);
    if (broken)
        return broken;
    if (placement.verdict != PLACE_FOUND) {
        struct reason reason = {0};
        placer_diagnose(scene->placer, &request, placement.verdict, &reason);
        const char *text = arena_printf(scene->arena, "%s: %s", cause_name(reason.cause), reason.message);
        reason_clear(&reason);
        return text;
    }
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    SLICE_FOR_EACH (placed, placement.assignments)
        g_ptr_array_add(parts, g_strdup_printf("%s=%s", placed->pod->spec->meta.name, placed->node->spec->meta.name));
    SLICE_FOR_EACH (write, placement.writes)
        g_ptr_array_add(parts, g_strdup_printf("%s:%s", write->volume.claim->meta.name,
                                               write->volume.volume ? write->volume.volume->meta.name : "new"));
    g_ptr_array_sort(parts, compare_texts);
    g_ptr_array_add(parts, NULL);
    g_autofree char *text = g_strjoinv(" ", (char **)parts->pdata);
    return arena_string(scene->arena, text);
}

static void check_examples(const struct example *examples, size_t count, enum packing packing)
{
    int wrong = 0;
    for (const struct example *example = examples; example < examples + count; example++) {
        g_autoptr(owned_scene) scene = scene_create();
        scene->policy.packing = packing;
        *SLICE_APPEND(scene->arena, scene->policy.topology_levels) = arena_symbol(scene->arena, "rack");
        *SLICE_APPEND(scene->arena, scene->policy.topology_levels) = arena_symbol(scene->arena, "zone");
        scene_load(scene, "%s", example->yaml);
        const char *outcome = outcome_of(scene);
        if (strcmp(outcome, example->outcome) != 0) {
            print_error("%s:\n   got %s\n  want %s\n", example->name, outcome, example->outcome);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}
#define CHECK(examples) check_examples(examples, G_N_ELEMENTS(examples), PACKING_BINPACK)

/* clang-format off */
#define GPU_NODE(name, cpu, gpus) NODE_WITH(name, "", "cpu: " #cpu ", nvidia.com/gpu: " #gpus, "")
#define WORKER(name, gpus) MEMBER_WITH(name, "worker", "", "nvidia.com/gpu: " #gpus, "")
#define TAINT(effect) "taints: [{key: k, value: v, effect: " effect "}]"

TEST(reasons_name_the_role_the_resource_and_the_shortfall)
{
    static const struct example examples[] = {
        {"no nodes", GROUP(1) MEMBER("p", 1, ""),
         "NeverFits: needs 1 pod of 1 cpu; there are no nodes"},
        {"no room now", GPU_NODE("a", 8, 8) BUSY("x", "a", "nvidia.com/gpu: 5") GROUP(2) WORKER("p", 2) WORKER("q", 2),
         "NotEnoughResources: needs 2 workers of 2 nvidia.com/gpu; the nodes have room for 1: "
         "3 nvidia.com/gpu free, 1 nvidia.com/gpu short"},
        {"fragmented", NODE("a", 4, "") NODE("b", 4, "") BUSY("x", "a", "cpu: 2") BUSY("x2", "b", "cpu: 2")
         GROUP(1) MEMBER("p", 3, ""),
         "Fragmented: needs 1 pod of 3 cpu; the nodes have no room: 4 cpu free, but in pieces that it cannot use"},
        {"the sum fits, the pods never will", NODE("a", 6, "") NODE("b", 6, "") GROUP(3) THREE(4, ""),
         "NeverFits: needs 3 pods of 4 cpu; even when empty, the nodes have room for 2: "
         "12 cpu free, but in pieces that it cannot use"},
        {"larger than any node", NODE("a", 4, "") GROUP(1) MEMBER("p", 5, ""),
         "NeverFits: needs 1 pod of 5 cpu; even when empty, the nodes have no room: the largest has 4 cpu"},
        {"a static pod stays", NODE("a", 4, "") GROUP(1) MEMBER("p", 4, "")
         POD_WITH("x", "annotations: {kubernetes.io/config.mirror: x}", "cpu: 1", "nodeName: a"),
         "NeverFits: needs 1 pod of 4 cpu; even when empty, the nodes have no room: the largest has 3 cpu"},
        {"a resource that no node has", NODE("a", 4, "") GROUP(1) WORKER("p", 1),
         "NeverFits: needs 1 worker of 1 nvidia.com/gpu; no node has nvidia.com/gpu"},
        {"no eligible node", NODE_WITH("a", "", "cpu: 4", TAINT("NoSchedule"))
         NODE_WITH("b", "", "cpu: 4", "unschedulable: true") GROUP(1) MEMBER("p", 1, ""),
         "NeverFits: needs 1 pod of 1 cpu; it may use no node: 1 node is cordoned and 1 node has the taint k=v:NoSchedule"},
        {"room behind a taint", NODE_WITH("a", "", "cpu: 4", TAINT("NoExecute")) NODE("b", 1, "") BUSY("x", "b", "cpu: 1")
         GROUP(1) MEMBER("p", 1, ""),
         "NotEnoughResources: needs 1 pod of 1 cpu; the nodes have no room: 0 cpu free, 1 cpu short; "
         "1 node with room has the taint k=v:NoExecute"},
        {"each role fits, their sum does not", NODE("a", 8, "") BUSY("x", "a", "cpu: 4") GROUP(2)
         MEMBER_WITH("p", "ps", "", "cpu: 2", "") MEMBER_WITH("q", "worker", "", "cpu: 3", ""),
         "NotEnoughResources: needs 1 worker of 3 cpu and 1 ps pod of 2 cpu; the nodes have 4 cpu free, 1 cpu short"},
        {"no arrangement", NODE("a", 5, "") NODE("b", 5, "") BUSY("x", "b", "cpu: 3") GROUP(2) MEMBER("p", 3, "") MEMBER("q", 4, ""),
         "Fragmented: needs 1 pod of 4 cpu and 1 pod of 3 cpu; the nodes have no room for them all at once"},
        {"devices", NODE("a", 4, "") GROUP(1) MEMBER("p", 1, "resourceClaims: [{name: d, resourceClaimName: d}]"),
         "ResourceClaimNotReady: pod p needs the resource claim d, which does not exist"},
    };
    CHECK(examples);
}

TEST(rules_between_pods_count_tentative_members)
{
    static const struct example examples[] = {
        {"anti-affinity", NODE("a", 8, "") NODE("b", 8, "") GROUP(3) THREE(1, REQUIRED("podAntiAffinity", TERM("g", HOSTNAME))),
         "NeverFits: needs 3 pods of 1 cpu; even when empty, the nodes have room for 2, given pod anti-affinity"},
        {"another pod's anti-affinity", NODE("a", 2, "") NODE("b", 8, "") GROUP(1) MEMBER("p", 1, "")
         POD_WITH("x", "", "", "nodeName: a, " REQUIRED("podAntiAffinity", TERM("g", HOSTNAME))), "p=b"},
        {"the first member's domain is too small", NODE("a", 1, "zone: z1") NODE("b", 1, "zone: z2") NODE("c", 1, "zone: z2")
         GROUP(2) TWO(1, REQUIRED("podAffinity", TERM("g", "zone"))), "p=b q=c"},
        {"workers follow their leader", NODE("a", 1, "zone: z1") NODE("b", 3, "zone: z2") GROUP(3)
         TWO(1, REQUIRED("podAffinity", TERM("lead", "zone"))) MEMBER_WITH("r", "", "app: lead", "cpu: 1", ""), "p=b q=b r=b"},
        {"nobody to be near", NODE("a", 4, "zone: z1") GROUP(1) MEMBER("p", 1, REQUIRED("podAffinity", TERM("db", "zone"))),
         "NotEnoughResources: needs 1 pod of 1 cpu; the nodes have no room, given pod affinity"},
        {"spread", NODE("a", 8, "zone: z1") NODE("b", 8, "zone: z2") GROUP(3) THREE(1, SPREAD("DoNotSchedule")), "p=a q=b r=b"},
        {"a full zone holds the others back", NODE("a", 8, "zone: z1") NODE("b", 0, "zone: z2") GROUP(2) TWO(1, SPREAD("DoNotSchedule")),
         "NotEnoughResources: needs 2 pods of 1 cpu; the nodes have room for 1, given topology spread"},
    };
    CHECK(examples);
}

TEST(soft_rules_and_packing_steer_the_choice)
{
    static const struct example examples[] = {
        {"the fullest node", NODE("a", 8, "") NODE("b", 2, "") GROUP(2) TWO(1, ""), "p=b q=b"},
        {"the most wanted make the quorum", NODE("a", 2, "") GROUP(1) MEMBER("p", 1, "") MEMBER("q", 2, ""), "p=a"},
        {"a task's minimum comes first", NODE("a", 2, "") GROUP_WITH(2, "", "minTaskMember: {ps: 1}") TWO(1, "")
         MEMBER_WITH("r", "ps", "", "cpu: 1", ""), "p=a r=a"},
        {"cpu work keeps off GPU nodes", GPU_NODE("a", 4, 1) NODE("b", 64, "") GROUP(1) MEMBER("p", 2, ""), "p=b"},
        {"no GPU is left without cpu", GPU_NODE("a", 16, 2) GPU_NODE("b", 64, 4) GROUP(1)
         MEMBER_WITH("p", "", "", "cpu: 16, nvidia.com/gpu: 1", ""), "p=b"},
        {"unless there is no other place", GPU_NODE("a", 16, 2) GROUP(1) MEMBER_WITH("p", "", "", "cpu: 16, nvidia.com/gpu: 1", ""), "p=a"},
        {"PreferNoSchedule", NODE_WITH("a", "", "cpu: 1", TAINT("PreferNoSchedule")) NODE("b", 2, "") GROUP(3) THREE(1, ""), "p=b q=b r=a"},
        {"preferred node affinity", NODE("a", 1, "") NODE("b", 8, "ssd: y1") GROUP(1)
         MEMBER("p", 1, PREFERRED("nodeAffinity", "preference: {matchExpressions: [{key: ssd, operator: Exists}]}")), "p=b"},
        {"preferred affinity", NODE("a", 1, "") NODE("b", 8, "") POD_WITH("x", "labels: {app: db}", "", "nodeName: b") GROUP(1)
         MEMBER("p", 1, PREFERRED("podAffinity", "podAffinityTerm: " TERM("db", HOSTNAME))), "p=b"},
        {"preferred anti-affinity", NODE("a", 4, "") NODE("b", 8, "") GROUP(3)
         THREE(1, PREFERRED("podAntiAffinity", "podAffinityTerm: " TERM("g", HOSTNAME))), "p=a q=b r=a"},
        {"ScheduleAnyway", NODE("a", 4, "zone: z1") NODE("b", 4, "zone: z1") NODE("c", 8, "zone: z2") GROUP(2)
         TWO(1, SPREAD("ScheduleAnyway")), "p=a q=c"},
    };
    static const struct example spreading[] = {
        {"the emptiest nodes", NODE("a", 8, "") NODE("b", 8, "") NODE("c", 8, "") BUSY("x", "a", "cpu: 1") GROUP(2) TWO(1, ""), "p=b q=c"},
        {"and round again", NODE("a", 8, "") NODE("b", 8, "") GROUP(3) THREE(1, ""), "p=a q=b r=a"},
    };
    CHECK(examples);
    check_examples(spreading, G_N_ELEMENTS(spreading), PACKING_SPREAD);
}

#define RACKS NODE("a", 4, "rack: r1, zone: z1") NODE("b", 1, "rack: r2, zone: z2") NODE("c", 1, "rack: r2, zone: z2") \
              NODE("d", 1, "rack: r3, zone: z2")
#define HYPERNODE(name, tier, members) \
    OBJECT("topology.volcano.sh/v1alpha1", "HyperNode", "metadata: {name: " name "}, spec: {tier: " #tier ", tierName: t" #tier ", members: [" members "]}")
#define NAMED(type, name) "{type: " type ", selector: {exactMatch: {name: " name "}}}, "
#define TREE NODE("a", 1, "") NODE("b", 1, "") NODE("c", 2, "") NODE("d", 8, "") \
             HYPERNODE("s1", 1, NAMED("Node", "a") NAMED("Node", "b")) HYPERNODE("s2", 1, NAMED("Node", "c")) \
             HYPERNODE("top", 2, NAMED("HyperNode", "s1") NAMED("HyperNode", "s2"))
#define PAIRS(min, pairs) GROUP_WITH(min, "", "subGroupPolicy: [{name: pair, subGroupSize: 2, minSubGroups: " #pairs ", " \
                                              "matchLabelKeys: [part], networkTopology: {highestTierAllowed: 1}}]")
#define PART(name, part) MEMBER_WITH(name, "", "part: " part, "cpu: 1", "")

TEST(topology_takes_the_tightest_domain)
{
    static const struct example examples[] = {
        {"the large rack stays free", RACKS REQUIRING(2, "rack") TWO(1, ""), "p=b q=c"},
        {"every role has to fit", RACKS REQUIRING(2, "rack") MEMBER("p", 1, "") MEMBER("q", 2, ""), "p=a q=a"},
        {"room for more than the quorum", RACKS REQUIRING(1, "rack") THREE(1, ""), "p=a q=a r=a"},
        {"extra members stay inside", RACKS BUSY("x", "a", "cpu: 4") REQUIRING(2, "rack") THREE(1, ""), "p=b q=c"},
        {"no rack large enough now", RACKS BUSY("x", "a", "cpu: 3") REQUIRING(3, "rack") THREE(1, ""),
         "NoDomainLargeEnough: needs 3 pods of 1 cpu in one rack; rack r2 has room for 2"},
        {"nor ever", NODE("a", 1, "rack: r1") NODE("b", 1, "rack: r2") REQUIRING(2, "rack") TWO(1, ""),
         "NeverFits: needs 2 pods of 1 cpu in one rack; even when empty, rack r1 has room for 1"},
        {"a label that no node has", RACKS REQUIRING(1, "example.com/row") MEMBER("p", 1, ""),
         "NeverFits: needs 1 pod of 1 cpu in one row; no node has the label example.com/row"},
        {"a bound member fixes the rack", RACKS REQUIRING(2, "rack") MEMBER("p", 1, "nodeName: a") MEMBER("q", 1, ""), "q=a"},
        {"even if that is full", RACKS BUSY("x", "c", "cpu: 1") REQUIRING(2, "rack") MEMBER("p", 1, "nodeName: b") MEMBER("q", 1, ""),
         "NoDomainLargeEnough: needs 1 pod of 1 cpu in one rack; rack r2, where its members are, has no room"},
        {"preferred: one rack", RACKS PREFERRING(3, "rack") THREE(1, ""), "p=a q=a r=a"},
        {"preferred: else one zone", RACKS BUSY("x", "a", "cpu: 2") PREFERRING(3, "rack") THREE(1, ""), "p=b q=c r=d"},
        {"preferred: else few racks", NODE("a", 1, "rack: r1") NODE("b", 1, "rack: r2") NODE("c", 2, "rack: r3")
         NODE("d", 2, "rack: r4") PREFERRING(3, "rack") THREE(1, ""), "p=c q=c r=a"},
        {"the lowest tier", TREE GROUP_WITH(2, "", "networkTopology: {highestTierAllowed: 2}") TWO(1, ""), "p=a q=b"},
        {"a higher tier", TREE GROUP_WITH(3, "", "networkTopology: {highestTierAllowed: 2}") THREE(1, ""), "p=a q=b r=c"},
        {"not above the limit", TREE GROUP_WITH(3, "", "networkTopology: {highestTierName: t1}") THREE(1, ""),
         "NeverFits: needs 3 pods of 1 cpu in one HyperNode; even when empty, HyperNode s1 has room for 2"},
        {"soft may leave the tree", TREE GROUP_WITH(1, "", "networkTopology: {mode: soft}") MEMBER("p", 4, ""), "p=d"},
        {"members by pattern and by label", NODE("a", 1, "") NODE("b1", 1, "") NODE("c", 1, "leaf: s")
         HYPERNODE("s", 1, "{type: Node, selector: {regexMatch: {pattern: '^b[0-9]$'}}}, "
                           "{type: Node, selector: {labelMatch: {matchLabels: {leaf: s}}}}")
         GROUP_WITH(2, "", "networkTopology: {mode: soft}") TWO(1, ""), "p=b1 q=c"},
        {"subgroups", TREE PAIRS(4, 2) PART("p", "u") PART("q", "v") PART("r", "u") PART("s", "v"), "p=a q=c r=b s=c"},
        {"a subgroup starts whole or not at all", TREE BUSY("x", "a", "cpu: 1") PAIRS(2, 1)
         PART("p", "u") PART("q", "u") PART("r", "v") PART("s", "v"), "p=c q=c"},
        {"too few HyperNodes for the subgroups", TREE BUSY("x", "a", "cpu: 1") PAIRS(4, 2)
         PART("p", "u") PART("q", "u") PART("r", "v") PART("s", "v"),
         "NoDomainLargeEnough: needs 2 subgroups pair of 2 pods, each in one HyperNode; the nodes have room for 1"},
        {"less room than one subgroup takes", NODE("a", 1, "") GROUP_WITH(1, "", "subGroupPolicy: [{name: pair, subGroupSize: 2}]")
         TWO(1, ""), "NeverFits: needs 2 pods of 1 cpu; even when empty, the nodes have room for 1: 1 cpu free, 1 cpu short"},
        {"a subgroup lacks a pod", TREE PAIRS(2, 2) PART("p", "u") PART("q", "u") PART("r", "v"),
         "NotEnoughTasks: pod r is in a subgroup pair that lacks 1 of its 2 pods"},
    };
    CHECK(examples);
}

#define ZONES NODE("a", 2, "zone: z1") NODE("b", 4, "zone: z2")
#define CLASS(provisioner, rest) OBJECT("storage.k8s.io/v1", "StorageClass", \
    "metadata: {name: late}, volumeBindingMode: WaitForFirstConsumer, provisioner: " provisioner ", " rest)
#define LOCAL CLASS("kubernetes.io/no-provisioner", "")
#define CLAIM_WITH(name, metadata, mode, spec) OBJECT("v1", "PersistentVolumeClaim", "metadata: {name: " name ", " metadata "}, " \
    "spec: {storageClassName: late, accessModes: [" mode "], resources: {requests: {storage: 2Gi}}, " spec "}")
#define CLAIM(name) CLAIM_WITH(name, "", "ReadWriteOnce", "")
#define BOUND(name, mode, volume) CLAIM_WITH(name, "annotations: {pv.kubernetes.io/bind-completed: 'yes'}", mode, "volumeName: " volume)
#define SELECTED(name, node) CLAIM_WITH(name, "annotations: {volume.kubernetes.io/selected-node: " node "}", "ReadWriteOnce", "")
#define VOLUME(name, size, zone) OBJECT("v1", "PersistentVolume", "metadata: {name: " name "}, status: {phase: Available}, " \
    "spec: {storageClassName: late, accessModes: [ReadWriteOnce], capacity: {storage: " size "}, csi: {driver: d, volumeHandle: " name "}, " \
    "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [" zone "]}]}]}}}")
#define USING(claim) "volumes: [{name: v, persistentVolumeClaim: {claimName: " claim "}}]"
#define LIMIT(node, count) OBJECT("storage.k8s.io/v1", "CSINode", \
    "metadata: {name: " node "}, spec: {drivers: [{name: d, nodeID: x, allocatable: {count: " #count "}}]}")
#define TWO_CLAIMANTS GROUP(2) CLAIM("c1") CLAIM("c2") MEMBER("p", 1, USING("c1")) MEMBER("q", 1, USING("c2"))
#define SHARED(metadata) CLAIM_WITH("c1", metadata, "ReadWriteMany", "")
#define CHOSEN(node) "annotations: {volume.kubernetes.io/selected-node: " node "}"
#define SHARERS GROUP(2) MEMBER("p", 2, USING("c1")) MEMBER("q", 4, USING("c1"))
#define CLAIMANT GROUP(1) MEMBER("p", 1, USING("c1"))

TEST(volumes_tie_pods_to_nodes)
{
    static const struct example examples[] = {
        {"a missing claim", ZONES CLAIMANT, "VolumeNotReady: pod p needs the claim c1, which does not exist"},
        {"a missing class", ZONES CLAIM("c1") CLAIMANT,
         "VolumeNotReady: pod p needs the claim c1, which is not bound, and its storage class late does not exist"},
        {"another pod's ephemeral claim", ZONES CLASS("d", "") CLAIM("p-v") GROUP(1)
         MEMBER("p", 1, "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {}}}]"),
         "VolumeNotReady: pod p needs the claim p-v, which was not created for this pod"},
        {"a bound volume", ZONES VOLUME("v", "2Gi", "z2") BOUND("c1", "ReadWriteOnce", "v") CLAIMANT, "p=b"},
        {"whose zone is full", ZONES BUSY("x", "b", "cpu: 4") VOLUME("v", "2Gi", "z2") BOUND("c1", "ReadWriteOnce", "v") CLAIMANT,
         "NotEnoughResources: needs 1 pod of 1 cpu; the nodes have no room, given the volume of the claim c1"},
        {"the smallest volume, each once", ZONES LOCAL VOLUME("v1", "1Gi", "z1") VOLUME("v2", "9Gi", "z2") VOLUME("v3", "3Gi", "z2")
         TWO_CLAIMANTS, "c1:v3 c2:v2 p=b q=b"},
        {"the search spares a volume for the member that has no choice", ZONES LOCAL VOLUME("v1", "2Gi", "z1") VOLUME("v2", "2Gi", "z2")
         GROUP(2) CLAIM("c1") CLAIM("c2") MEMBER("p", 2, USING("c1")) MEMBER("q", 1, "nodeSelector: {zone: z1}, " USING("c2")),
         "c1:v2 c2:v1 p=b q=a"},
        {"no volume and no provisioner", ZONES LOCAL CLAIM("c1") CLAIMANT,
         "Unschedulable: needs 1 pod of 1 cpu; the nodes have no room, given a volume to be found for the claim c1"},
        {"too few volumes", ZONES LOCAL VOLUME("v1", "2Gi", "z1") TWO_CLAIMANTS,
         "Unschedulable: needs 2 pods of 1 cpu; the nodes have room for 1, given a volume to be found for the claim c1"},
        {"allowed topologies", ZONES CLASS("d", "allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [z2]}]}]")
         TWO_CLAIMANTS, "c1:new c2:new p=b q=b"},
        {"a node that was selected before", ZONES CLASS("d", "") SELECTED("c1", "b") CLAIMANT, "c1:new p=b"},
        {"a new volume that nodes share", ZONES CLASS("d", "") SHARED("") SHARERS, "c1:new p=a q=b"},
        {"and for which a node was selected", ZONES CLASS("d", "") SHARED(CHOSEN("a")) SHARERS, "c1:new p=a q=b"},
        {"but only within the class's topologies", ZONES SHARED("") SHARERS
         CLASS("d", "allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [z2]}]}]"),
         "NeverFits: needs 1 pod of 4 cpu and 1 pod of 2 cpu; even when empty, the nodes have no room for them all at once, "
         "given volumes and volume attach limits"},
        {"attach limits", ZONES CLASS("d", "") LIMIT("a", 1) TWO_CLAIMANTS, "c1:new c2:new p=a q=b"},
        {"ReadWriteOncePod", ZONES VOLUME("v", "2Gi", "z2") BOUND("c1", "ReadWriteOncePod", "v") CLAIMANT
         POD_WITH("x", "", "", "nodeName: b, " USING("c1")),
         "VolumeNotReady: pod p needs the claim c1, which is ReadWriteOncePod, and another pod uses it"},
    };
    CHECK(examples);
}

TEST(a_shared_volume_is_awaited_on_every_node_and_by_every_gang)
{
    static const struct {
        const char *change;
        enum readiness on_a, on_b;
    } steps[] = {
        {"", PREBIND_PENDING, PREBIND_PENDING},
        {SHARED(CHOSEN("a")), PREBIND_PENDING, PREBIND_PENDING},
        {SHARED(""), PREBIND_FAILED, PREBIND_FAILED},
        {BOUND("c1", "ReadWriteMany", "v") VOLUME("v", "2Gi", "z1"), PREBIND_READY, PREBIND_FAILED},
        {VOLUME("v", "2Gi", "z1, z2"), PREBIND_READY, PREBIND_READY},
    };
    g_autoptr(owned_scene) scene = scene_create();
    scene_load(scene, ZONES CLASS("d", "") SHARED("") CLAIMANT POD_WITH("first", "", "cpu: 2", "schedulerName: muster, " USING("c1")));
    struct pod *pods[2];
    for (int i = 0; i < 2; i++) {
        struct place_request request = scene_request(scene, i ? "g" : "first");
        struct placement placement = placer_place(scene->placer, &request);
        assert_int_equal(placement.writes.count, !i);
        scene_commit(scene, &placement);
        pods[i] = request.pods[0];
        assert_string_equal(pods[i]->node->spec->meta.name, i ? "b" : "a");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        struct reason reason = {0};
        scene_load(scene, "%s", steps[i].change);
        assert_int_equal(placer_check_prebind(scene->placer, pods[0], &reason), steps[i].on_a);
        assert_int_equal(placer_check_prebind(scene->placer, pods[1], &reason), steps[i].on_b);
        reason_clear(&reason);
    }
}

#define DECLARING(name, features) OBJECT("v1", "Node", "metadata: {name: " name "}, " \
    "status: {allocatable: {pods: 110, cpu: 8}, declaredFeatures: [" features "]}")
#define RESTARTS_ALL GROUP(1) MEMBER("p", 1, "initContainers: [{name: i, restartPolicyRules: [{action: RestartAllContainers}]}]")
#define HOST_NETWORK(users) GROUP(1) MEMBER("p", 1, "hostNetwork: true, hostUsers: " users)

TEST(a_pod_needs_the_features_that_it_uses)
{
    static const struct example examples[] = {
        {"restarting all containers", NODE("a", 1, "") DECLARING("b", "Other, RestartAllContainersOnContainerExits") RESTARTS_ALL, "p=b"},
        {"on older kubelets", NODE("a", 1, "") NODE("b", 1, "") RESTARTS_ALL,
         "NeverFits: needs 1 pod of 1 cpu; it may use no node: 2 nodes do not declare a feature that it needs"},
        {"a user namespace", NODE("a", 1, "") DECLARING("b", "UserNamespacesHostNetworkSupport") HOST_NETWORK("false"), "p=b"},
        {"the host's users", NODE("a", 1, "") DECLARING("b", "UserNamespacesHostNetworkSupport") HOST_NETWORK("true"), "p=a"},
    };
    CHECK(examples);
    g_autoptr(owned_scene) scene = scene_create();
    scene_load(scene, NODE("a", 1, "") DECLARING("b", "") HOST_NETWORK("false"));
    assert_string_equal(outcome_of(scene), "p=a");
    scene_load(scene, DECLARING("b", "Other"));
    assert_contains(outcome_of(scene), "2 nodes do not declare");
    scene_load(scene, DECLARING("b", "Other, UserNamespacesHostNetworkSupport"));
    assert_string_equal(outcome_of(scene), "p=b");
}

TEST(a_pod_with_too_many_terms_is_refused_by_name)
{
    for (int count = 32; count <= 33; count++) {
        g_autoptr(owned_scene) scene = scene_create();
        g_autoptr(GString) terms = g_string_new(NULL);
        for (int i = 0; i < count; i++)
            g_string_append_printf(terms, TERM("a%d", HOSTNAME) ", ", i);
        scene_load(scene, NODE("a", 1, "") GROUP(1) MEMBER("p", 1, REQUIRED("podAntiAffinity", "%s")), terms->str);
        assert_contains(outcome_of(scene), count == 32 ? "p=a" : "UnsupportedRule: pod p uses more than 32 terms of spec.affinity");
    }
}

TEST(volume_progress_follows_the_claim)
{
    static const struct {
        const char *class, *changes[2];
        enum readiness progress;
    } cases[] = {
        {CLASS("d", ""), {"", ""}, PREBIND_PENDING},
        {CLASS("d", ""), {CLAIM("c1"), SELECTED("c1", "a")}, PREBIND_PENDING},
        {CLASS("d", ""), {SELECTED("c1", "a"), CLAIM("c1")}, PREBIND_FAILED},
        {CLASS("d", ""), {SELECTED("c1", "b"), ""}, PREBIND_FAILED},
        {CLASS("d", ""), {BOUND("c1", "ReadWriteOnce", "v"), ""}, PREBIND_PENDING},
        {CLASS("d", ""), {BOUND("c1", "ReadWriteOnce", "v"), VOLUME("v", "2Gi", "z1")}, PREBIND_READY},
        {CLASS("d", ""), {BOUND("c1", "ReadWriteOnce", "v"), VOLUME("v", "2Gi", "z2")}, PREBIND_FAILED},
        {LOCAL VOLUME("v", "2Gi", "z1"), {VOLUME("v", "2Gi", "z1"), ""}, PREBIND_PENDING},
    };
    /* clang-format on */
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(owned_scene) scene = scene_create();
        scene_load(scene, ZONES CLAIM("c1") CLAIMANT "%s", cases[i].class);
        struct place_request request = scene_request(scene, "g");
        struct placement placement = placer_place(scene->placer, &request);
        scene_commit(scene, &placement);
        for (int change = 0; change < 2; change++)
            scene_load(scene, "%s", cases[i].changes[change]);
        struct reason reason = {0};
        if (placer_check_prebind(scene->placer, request.pods[0], &reason) != cases[i].progress)
            fail_msg("case %zu: %s", i, reason.message);
        if (cases[i].progress != PREBIND_READY)
            assert_contains(reason.message, "the claim c1");
        reason_clear(&reason);
    }
}

TEST(a_chosen_volume_goes_to_nobody_else_until_it_is_forgotten)
{
    g_autoptr(owned_scene) scene = scene_create();
    scene_load(scene, ZONES LOCAL VOLUME("v", "2Gi", "z1") CLAIM("c1") CLAIM("c2")
                          CLAIMANT POD_WITH("first", "", "", "schedulerName: muster, " USING("c2")));
    struct place_request request = scene_request(scene, "first");
    struct placement placement = placer_place(scene->placer, &request);
    scene_commit(scene, &placement);
    assert_contains(outcome_of(scene), "given a volume to be found for the claim c1");
    placer_release_prebind(scene->placer, request.pods[0]->spec);
    assert_string_equal(outcome_of(scene), "c1:v p=a");
}

TEST(a_claim_that_members_share_is_forgotten_with_them)
{
    g_autoptr(owned_scene) scene = scene_create();
    scene_load(scene, ZONES CLASS("d", "") CLAIM("c1") GROUP(2) TWO(1, USING("c1")));
    struct place_request request = scene_request(scene, "g");
    struct placement placement = placer_place(scene->placer, &request);
    scene_commit(scene, &placement);
    request.pods[0]->binding = request.pods[1]->binding = BINDING_RESERVED;
    placer_release_prebind(scene->placer, request.pods[0]->spec);
    room_forget(scene->cluster, request.pods[0]);
    room_forget(scene->cluster, request.pods[1]);
    scene_load(scene, BUSY("x", "a", "cpu: 2"));
    assert_string_equal(outcome_of(scene), "c1:new p=b q=b");
}

TEST(a_removed_pod_counts_for_no_rule)
{
    g_autoptr(owned_scene) scene = scene_create();
    scene_load(scene, NODE("a", 1, "") GROUP(1) MEMBER("p", 1, "") POD_WITH(
                          "x", "", "cpu: 1", "nodeName: a, " REQUIRED("podAntiAffinity", TERM("g", HOSTNAME))));
    struct pod *victim = LIST_ITEM(cluster_node(scene->cluster, 0)->pods.first, struct pod, node_link);
    struct txn *txn = txn_create(scene->cluster);
    txn_remove(txn, victim);
    assert_string_equal(outcome_of(scene), "p=a");
    txn_rollback(txn, 0);
    txn_destroy(txn);
    assert_contains(outcome_of(scene), "NotEnoughResources");
}

TEST(the_funnel_counts_each_node_once)
{
    g_autoptr(owned_scene) scene = scene_create();
    scene_load(scene,
               NODE_WITH("a", "", "cpu: 8", TAINT("NoSchedule")) NODE("b", 1, "") NODE("c", 2, "") NODE("d", 8, "")
                   NODE("e", 5, "") BUSY("x", "c", "cpu: 1") POD_WITH("y1", "labels: {app: db}", "", "nodeName: d")
                       GROUP(3) THREE(2, REQUIRED("podAntiAffinity", TERM("db", HOSTNAME))));
    struct place_request request = scene_request(scene, "g");
    struct funnel funnel = placer_funnel(scene->placer, &request, scene->arena);
    assert_int_equal(funnel.roles.count, 1);
    g_autoptr(GString) text = g_string_new(funnel.roles.items->request);
    SLICE_FOR_EACH (step, funnel.roles.items->steps)
        g_string_append_printf(text, "; %s: %u %s", step->rule, step->nodes, step->detail);
    assert_string_equal(text->str,
                        "2 cpu; taints: 1 have the taint k=v:NoSchedule; resources: 1 have less than 2 cpu in all; "
                        "resources: 1 have less than 2 cpu free; pod-anti-affinity: 1 are barred by pod anti-affinity");
    assert_int_equal(funnel.roles.items->nodes_left, 1);
    assert_int_equal(funnel.roles.items->slots_left, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reasons_name_the_role_the_resource_and_the_shortfall),
        cmocka_unit_test(rules_between_pods_count_tentative_members),
        cmocka_unit_test(soft_rules_and_packing_steer_the_choice),
        cmocka_unit_test(topology_takes_the_tightest_domain),
        cmocka_unit_test(volumes_tie_pods_to_nodes),
        cmocka_unit_test(a_shared_volume_is_awaited_on_every_node_and_by_every_gang),
        cmocka_unit_test(a_pod_needs_the_features_that_it_uses),
        cmocka_unit_test(a_pod_with_too_many_terms_is_refused_by_name),
        cmocka_unit_test(volume_progress_follows_the_claim),
        cmocka_unit_test(a_chosen_volume_goes_to_nobody_else_until_it_is_forgotten),
        cmocka_unit_test(a_claim_that_members_share_is_forgotten_with_them),
        cmocka_unit_test(a_removed_pod_counts_for_no_rule),
        cmocka_unit_test(the_funnel_counts_each_node_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
