/* The search for devices against one that tries everything, on small random clusters. The oracle has a model of its
 * own, in plain numbers, and also checks each allocation that Muster chooses. */
#include "model/devices.h"
#include "support/devices.h"
#include "support/scene.h"
#include "support/test.h"

#include <string.h>

enum {
    NODES = 3,
    DEVICES = 8,
    PODS = 4,
    CLAIMS = PODS + 1,
    SHARED = PODS,
    REQUESTS = 2,
    ALTERNATIVES = 2,
    SETS = NODES + 1
};
enum { MEMORY = 4, COUNTER = 3, ANY = -1, NO_NODE = -1 };
enum constraint { NO_CONSTRAINT, MATCH, DISTINCT };

struct toy_device {
    unsigned nodes; /* A bit for each that reaches it. */
    int pool, kind, root, draw, taken;
    bool is_shareable, is_tainted, binds_to_node;
};

struct toy_request {
    int count, kind, memory;
    bool is_admin, tolerates;
};

struct toy_claim {
    struct toy_request requests[REQUESTS][ALTERNATIVES];
    int request_count, alternative_counts[REQUESTS];
    enum constraint constraint;
};

struct toy {
    struct toy_device devices[DEVICES];
    struct toy_claim claims[CLAIMS];
    int node_count, device_count, pod_count, needed, slots[NODES];
    bool has_own[PODS], has_shared[PODS];

    int node_of[PODS];
    int first_node[CLAIMS]; /* The mode All takes what this reaches. With NO_NODE it must be the same for any. */
    int alternative[CLAIMS][REQUESTS];
    unsigned picked[CLAIMS][REQUESTS]; /* A bit for each device. */
};

static int pick(GRand *random, int count)
{
    return g_rand_int_range(random, 0, count);
}

static void draw_claim(GRand *random, struct toy_claim *claim)
{
    claim->request_count = 1 + !pick(random, 4);
    claim->constraint = pick(random, 3) ? NO_CONSTRAINT : MATCH + pick(random, 2);
    for (int r = 0; r < claim->request_count; r++) {
        claim->alternative_counts[r] = 1 + !pick(random, 4);
        for (int a = 0; a < claim->alternative_counts[r]; a++) {
            struct toy_request *request = &claim->requests[r][a];
            request->count = pick(random, 12) ? 1 + !pick(random, 4) : ALL_DEVICES;
            request->kind = pick(random, 2) ? ANY : pick(random, 2);
            request->memory = pick(random, 4) ? 0 : 1 + pick(random, 3);
            request->is_admin = claim->alternative_counts[r] == 1 && !pick(random, 12);
            request->tolerates = pick(random, 2);
        }
    }
}

static struct toy draw_toy(GRand *random)
{
    struct toy toy = {0};
    toy.node_count = 1 + pick(random, NODES);
    toy.device_count = 3 + pick(random, DEVICES - 2);
    toy.pod_count = 1 + pick(random, PODS);
    toy.needed = pick(random, 4) ? toy.pod_count : 1 + pick(random, toy.pod_count);
    bool has_wide = !pick(random, 3), has_shared = !pick(random, 3), has_shares = pick(random, 2),
         has_counters = pick(random, 2);
    for (int node = 0; node < toy.node_count; node++)
        toy.slots[node] = 1 + pick(random, PODS + 1);
    for (struct toy_device *device = toy.devices; device < toy.devices + toy.device_count; device++) {
        device->pool = has_wide && pick(random, 2) ? NODES : pick(random, toy.node_count);
        device->nodes = device->pool == NODES ? 1U + pick(random, (1 << NODES) - 1) : 1U << device->pool;
        device->kind = pick(random, 2);
        device->root = pick(random, 8) ? pick(random, 2) : ANY;
        device->draw = has_counters && pick(random, 2) ? 1 + pick(random, 2) : 0;
        device->is_shareable = has_shares && pick(random, 2);
        device->is_tainted = !pick(random, 10);
        device->binds_to_node = device->pool == NODES && !pick(random, 5);
        device->taken = pick(random, 6) ? 0 : device->is_shareable ? 1 + pick(random, MEMORY) : MEMORY;
    }
    for (int i = 0; i < CLAIMS; i++) {
        draw_claim(random, &toy.claims[i]);
        toy.first_node[i] = NO_NODE;
        if (i > 0 && i < SHARED && pick(random, 2))
            toy.claims[i] = toy.claims[i - 1];
    }
    for (int pod = 0; pod < toy.pod_count; pod++) {
        toy.has_shared[pod] = has_shared && pick(random, 4);
        toy.has_own[pod] = !toy.has_shared[pod] || pick(random, 2);
    }
    return toy;
}

static unsigned nodes_of_claim(const struct toy *toy, int claim)
{
    unsigned nodes = 0;
    for (int pod = 0; pod < toy->pod_count; pod++)
        if (toy->node_of[pod] != NO_NODE &&
            (claim == SHARED ? toy->has_shared[pod] : claim == pod && toy->has_own[pod]))
            nodes |= 1U << toy->node_of[pod];
    return nodes;
}

static bool suits(const struct toy_device *device, const struct toy_request *request)
{
    return (request->kind == ANY || request->kind == device->kind) && (!request->memory || device->is_shareable);
}

static bool is_sound_request(const struct toy *toy, int claim, int r)
{
    const struct toy_request *request = &toy->claims[claim].requests[r][toy->alternative[claim][r]];
    unsigned picked = toy->picked[claim][r], nodes = nodes_of_claim(toy, claim);
    unsigned first = toy->first_node[claim] == NO_NODE ? nodes : 1U << toy->first_node[claim];
    for (int i = 0; i < toy->device_count; i++) {
        const struct toy_device *device = &toy->devices[i];
        bool is_picked = picked >> i & 1;
        if (!is_picked && request->count == ALL_DEVICES && suits(device, request) && device->nodes & first)
            return false;
        if (is_picked &&
            (!suits(device, request) || nodes & ~device->nodes || (device->is_tainted && !request->tolerates) ||
             (device->binds_to_node && nodes & (nodes - 1))))
            return false;
    }
    return request->count == ALL_DEVICES ? picked : __builtin_popcount(picked) == request->count;
}

static bool is_sound_claim(const struct toy *toy, int claim)
{
    int roots[2] = {0}, count = 0;
    for (int i = 0; i < toy->device_count; i++) {
        int times = (toy->picked[claim][0] >> i & 1) + (toy->picked[claim][1] >> i & 1);
        if ((times > 1 && !toy->devices[i].is_shareable) ||
            (times && toy->claims[claim].constraint && toy->devices[i].root == ANY))
            return false;
        roots[toy->devices[i].root == 1] += times;
        count += times;
    }
    return toy->claims[claim].constraint == MATCH ? MAX(roots[0], roots[1]) == count
                                                  : !toy->claims[claim].constraint || MAX(roots[0], roots[1]) <= 1;
}

/* What was overdrawn before may stay so. */
static bool is_within_limits(const struct toy *toy)
{
    int drawn[SETS] = {0};
    bool draws_anew[SETS] = {0};
    for (int i = 0; i < toy->device_count; i++) {
        const struct toy_device *device = &toy->devices[i];
        int taken = device->taken;
        for (int claim = 0; claim < CLAIMS; claim++) {
            for (int r = 0; r < REQUESTS; r++) {
                const struct toy_request *request = &toy->claims[claim].requests[r][toy->alternative[claim][r]];
                taken += toy->picked[claim][r] >> i & 1 && !request->is_admin
                             ? (request->memory ? request->memory : MEMORY)
                             : 0;
            }
        }
        if (taken > MEMORY)
            return false;
        drawn[device->pool] += taken ? device->draw : 0;
        draws_anew[device->pool] |= taken && !device->taken && device->draw;
    }
    for (int set = 0; set < SETS; set++)
        if (draws_anew[set] && drawn[set] > COUNTER)
            return false;
    return true;
}

static bool try_devices(struct toy *toy, int claim, int r)
{
    if (claim == CLAIMS)
        return true;
    if (!nodes_of_claim(toy, claim) || r == toy->claims[claim].request_count)
        return try_devices(toy, claim + 1, 0);
    for (int a = 0; a < toy->claims[claim].alternative_counts[r]; a++) {
        toy->alternative[claim][r] = a;
        int count = toy->claims[claim].requests[r][a].count;
        for (unsigned set = 1; set < 1U << toy->device_count; set++) {
            toy->picked[claim][r] = set;
            if ((count == ALL_DEVICES || __builtin_popcount(set) == count) && is_sound_request(toy, claim, r) &&
                is_sound_claim(toy, claim) && is_within_limits(toy) && try_devices(toy, claim, r + 1))
                return true;
        }
    }
    toy->picked[claim][r] = 0;
    return false;
}

static bool has_sound_nodes(const struct toy *toy)
{
    int on[NODES] = {0}, placed = 0;
    for (int pod = 0; pod < toy->pod_count; pod++) {
        placed += toy->node_of[pod] != NO_NODE;
        if (toy->node_of[pod] != NO_NODE && ++on[toy->node_of[pod]] > toy->slots[toy->node_of[pod]])
            return false;
    }
    return placed >= toy->needed;
}

static bool try_nodes(struct toy *toy, int pod)
{
    if (pod == toy->pod_count)
        return has_sound_nodes(toy) && try_devices(toy, 0, 0);
    for (toy->node_of[pod] = NO_NODE; toy->node_of[pod] < toy->node_count; toy->node_of[pod]++)
        if (try_nodes(toy, pod + 1))
            return true;
    return false;
}

static void put_device(struct scene *scene, struct resource_slice_spec *slice, const struct toy_device *toy, int index)
{
    struct arena *arena = slice->meta.arena;
    const char *name = arena_printf(arena, "d%d", index);
    struct device_spec *device = slice_add_device(
        slice, name, toy->pool == NODES ? arena_printf(arena, "in%u=yes", toy->nodes) : slice->meta.name,
        arena_printf(arena, toy->root == ANY ? "kind=k%d" : "kind=k%d,root=r%d", toy->kind, toy->root));
    device->binds_to_node = toy->binds_to_node;
    if (toy->draw)
        device_add_draw(arena, device, "set", toy->draw);
    if (toy->is_shareable)
        device_make_shareable(arena, device, MEMORY);
    if (toy->is_tainted)
        *SLICE_APPEND(arena, device->taints) = (struct taint){arena_symbol(arena, "hot"), .effect = TAINT_NO_SCHEDULE};
    if (!toy->taken)
        return;
    struct resource_claim_spec *claim = draft_resource_claim(name);
    claim_add_request(claim, "r", 1, NULL);
    claim_give_device(claim, slice->meta.name, name, toy->is_shareable ? toy->taken : 0);
    scene_put(scene, claim);
}

static void put_claim(struct scene *scene, const struct toy_claim *toy, int index)
{
    struct resource_claim_spec *claim = draft_resource_claim(arena_printf(scene->arena, "c%d", index));
    struct arena *arena = claim->meta.arena;
    for (int r = 0; r < toy->request_count; r++) {
        for (const struct toy_request *request = toy->requests[r];
             request < toy->requests[r] + toy->alternative_counts[r]; request++) {
            struct subrequest *wanted = claim_add_request(claim, r ? "second" : "first", request->count,
                                                          request->kind == ANY ? NULL
                                                          : request->kind      ? KIND_IS("k1")
                                                                               : KIND_IS("k0"));
            wanted->admin_access = request->is_admin;
            if (request->memory)
                subrequest_ask_memory(arena, wanted, request->memory);
            if (request->tolerates)
                SLICE_APPEND(arena, wanted->tolerations)->op = TOLERATE_EXISTS;
        }
    }
    if (toy->constraint)
        claim_add_constraint(claim, "root", toy->constraint == DISTINCT);
    scene_put(scene, claim);
}

static void put_toy(struct scene *scene, const struct toy *toy)
{
    scene_put(scene, draft_class(CLASS, NULL, NULL));
    for (int node = 0; node < toy->node_count; node++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (unsigned set = 1; set < 1U << NODES; set++)
            g_string_append_printf(text, "in%u=%s,", set, set >> node & 1 ? "yes" : "no");
        scene_put(scene,
                  draft_node(arena_printf(scene->arena, "n%d", node), (struct size){toy->slots[node]}, text->str));
    }
    for (int pool = 0; pool < SETS; pool++) {
        struct resource_slice_spec *slice = draft_slice(arena_printf(scene->arena, "n%d", pool));
        slice_add_counter(slice, "set", COUNTER);
        for (int i = 0; i < toy->device_count; i++)
            if (toy->devices[i].pool == pool)
                put_device(scene, slice, &toy->devices[i], i);
        scene_put(scene, slice);
    }
    scene_put(scene, draft_group("g", toy->needed));
    for (int i = 0; i < toy->pod_count; i++) {
        struct pod_spec *pod =
            draft_pod(arena_printf(scene->arena, "p%d", i), "g", scene_seal(scene, draft_shape((struct size){1})), "");
        if (toy->has_own[i])
            pod_add_claim(pod, arena_printf(scene->arena, "c%d", i));
        if (toy->has_shared[i])
            pod_add_claim(pod, arena_printf(scene->arena, "c%d", SHARED));
        scene_put(scene, pod);
    }
    for (int i = 0; i < CLAIMS; i++)
        put_claim(scene, &toy->claims[i], i);
    cluster_catch_up(scene->cluster);
}

static bool is_sound_placement(struct toy *toy, const struct placement *placement)
{
    memset(toy->picked, 0, sizeof toy->picked);
    for (int pod = 0; pod < PODS; pod++)
        toy->node_of[pod] = NO_NODE;
    SLICE_FOR_EACH (assignment, placement->assignments)
        toy->node_of[assignment->pod->spec->meta.name[1] - '0'] = symbol_text(assignment->node->name)[1] - '0';
    SLICE_FOR_EACH (write, placement->writes) {
        int claim = write->claim->claim->meta.name[1] - '0';
        toy->first_node[claim] = symbol_text(write->node)[1] - '0';
        SLICE_FOR_EACH (result, write->claim->allocation->results) {
            int r = *symbol_text(result->request) == 's';
            toy->alternative[claim][r] = strchr(symbol_text(result->request), '/') != NULL;
            toy->picked[claim][r] |= 1U << (symbol_text(result->device)[1] - '0');
        }
    }
    bool is_sound = has_sound_nodes(toy) && is_within_limits(toy);
    for (int claim = 0; claim < CLAIMS; claim++)
        for (int r = 0; r < toy->claims[claim].request_count && nodes_of_claim(toy, claim); r++)
            is_sound &= is_sound_request(toy, claim, r) && is_sound_claim(toy, claim);
    return is_sound;
}

/* Returns whether the gang fits. */
static bool compare(uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(owned_scene) scene = scene_create();
    struct toy toy = draw_toy(random);
    put_toy(scene, &toy);
    struct place_request request = scene_request(scene, "g");
    struct placement placement = placer_place(scene->placer, &request);
    bool fits = placement.verdict == PLACE_FOUND;
    if (!fits && (placement.verdict != PLACE_IMPOSSIBLE || try_nodes(&toy, 0)))
        fail_msg("seed %u: the verdict %d is wrong", seed, placement.verdict);
    if (fits && !is_sound_placement(&toy, &placement))
        fail_msg("seed %u: the devices are chosen wrongly", seed);
    struct reason reason = {0};
    if (fits)
        scene_commit(scene, &placement);
    else
        placer_diagnose(scene->placer, &request, placement.verdict, &reason);
    assert_true(fits || reason.cause);
    reason_clear(&reason);
    const struct cluster *cluster = scene->cluster;
    for (int column = 0; column < cluster->column_count; column++)
        BITSET_FOR_EACH (node, &cluster->live_nodes)
            if (cluster->columns[column].free[node] < 0)
                fail_msg("seed %u: the devices count as more than their node has", seed);
    return fits;
}

/* MUSTER_SEEDS runs more. */
TEST(the_search_agrees_with_one_that_tries_everything)
{
    uint32_t seeds = g_getenv("MUSTER_SEEDS") ? g_ascii_strtoull(g_getenv("MUSTER_SEEDS"), NULL, 10) : 3000,
             fitting = 0;
    for (uint32_t seed = 0; seed < seeds; seed++)
        fitting += compare(seed);
    assert_in_range(fitting, seeds / 5, seeds * 4 / 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_search_agrees_with_one_that_tries_everything)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
