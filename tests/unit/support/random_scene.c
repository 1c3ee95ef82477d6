#include "support/random_scene.h"

enum { NODES_MAX = 5, MEMBERS_MAX = 6, BYSTANDERS_MAX = 4 };

struct dice {
    GRand *random;
    struct scene *scene;
    int node_count;
    int rule_percent; /* How often each rule is used. */
    bool plain_nodes; /* Many are alike. */
};

static int draw(const struct dice *dice, int least, int most)
{
    return g_rand_int_range(dice->random, least, most + 1);
}

static bool chance(const struct dice *dice, int percent)
{
    return draw(dice, 1, 100) <= percent;
}

static const char *numbered(const struct dice *dice, const char *prefix, int number)
{
    return arena_printf(dice->scene->arena, "%s%d", prefix, number);
}

static const char *draw_app(const struct dice *dice)
{
    return numbered(dice, "app=", chance(dice, 30));
}

static const char *draw_zone(const struct dice *dice)
{
    return numbered(dice, "zone=", draw(dice, 0, dice->plain_nodes ? 1 : 2));
}

static const char *draw_key(const struct dice *dice)
{
    return chance(dice, 50) ? "zone" : HOSTNAME;
}

static void put_node(const struct dice *dice, int number)
{
    struct size size = {4000, 4 * GIB};
    if (!dice->plain_nodes) {
        size.cpu_milli = 1000 * draw(dice, 2, 7);
        size.memory = GIB * draw(dice, 2, 7);
    }
    struct node_spec *node = draft_node(numbered(dice, "n", number), size, chance(dice, 90) ? draw_zone(dice) : "");
    if (chance(dice, dice->rule_percent / 2))
        *SLICE_APPEND(node->meta.arena, node->taints) = (struct taint){
            arena_symbol(node->meta.arena, "special"), .effect = draw(dice, TAINT_NO_SCHEDULE, TAINT_NO_EXECUTE)};
    scene_put(dice->scene, node);
}

static void add_term(const struct dice *dice, struct arena *arena, affinity_terms *terms, int percent)
{
    for (; terms->count < 2 && chance(dice, percent); percent /= 2) {
        const char *app = draw_app(dice);
        struct affinity_term term = draft_term(arena, app, draw_key(dice));
        term.weight = chance(dice, 50) ? 10 : -10;
        *SLICE_APPEND(arena, *terms) = term;
    }
}

static void add_spread(const struct dice *dice, struct shape *shape)
{
    struct spread_constraint *spread = SLICE_APPEND(shape->arena, shape->spread);
    spread->selector = draft_selector(shape->arena, chance(dice, 95) ? draw_app(dice) : "");
    spread->topology_key = arena_symbol(shape->arena, draw_key(dice));
    spread->max_skew = 1 + chance(dice, 30);
    spread->min_domains = chance(dice, 20) ? 3 : 1;
    spread->hard = chance(dice, 85);
    spread->honors_node_affinity = chance(dice, 70);
    spread->honors_taints = chance(dice, 30);
}

static const struct shape *draw_shape(const struct dice *dice)
{
    struct size size = {.cpu_milli = 1000 * draw(dice, 1, 3)};
    size.memory = GIB * draw(dice, 0, 3);
    struct shape *shape = draft_shape(size);
    struct arena *arena = shape->arena;
    int percent = dice->rule_percent;
    if (chance(dice, percent / 2))
        shape->node_labels = draft_selector(arena, draw_zone(dice)).all;
    if (chance(dice, percent))
        SLICE_APPEND(arena, shape->tolerations)->op = TOLERATE_EXISTS;
    if (chance(dice, percent / 2))
        *SLICE_APPEND(arena, shape->host_ports) = (struct host_port){.port = draw(dice, 80, 81)};
    if (chance(dice, percent / 4))
        *SLICE_APPEND(arena, shape->disks) =
            (struct inline_disk){arena_symbol(arena, "disk"), .can_share = chance(dice, 50)};
    add_term(dice, arena, &shape->affinity, percent);
    add_term(dice, arena, &shape->anti_affinity, percent / 2);
    add_term(dice, arena, &shape->preferred_affinity, percent / 2);
    while (shape->spread.count < 2 && chance(dice, percent))
        add_spread(dice, shape);
    return scene_seal(dice->scene, shape);
}

static void put_storage(const struct dice *dice)
{
    struct storage_class_spec *class = object_create(sizeof *class, OBJECT_STORAGE_CLASS, NULL, "late");
    class->provisioner = arena_symbol(class->meta.arena, "driver");
    class->waits_for_consumer = true;
    if (chance(dice, 30))
        class->allowed_topologies = draft_node_selector(class->meta.arena, draw_zone(dice));
    scene_put(dice->scene, class);
    for (int node = 0; node < dice->node_count; node++) {
        struct csi_node_spec *limits = object_create(sizeof *limits, OBJECT_CSI_NODE, NULL, numbered(dice, "n", node));
        *SLICE_APPEND(limits->meta.arena, limits->drivers) =
            (struct driver_limit){arena_symbol(limits->meta.arena, "driver"), draw(dice, 1, 3)};
        scene_put(dice->scene, limits);
    }
}

static void add_claim(const struct dice *dice, struct pod_spec *pod)
{
    const char *name = chance(dice, 30) ? "shared" : pod->meta.name;
    SLICE_APPEND(pod->meta.arena, pod->claims)->name = arena_symbol(pod->meta.arena, name);
    struct claim_spec *claim = object_create(sizeof *claim, OBJECT_CLAIM, SCENE_NAMESPACE, name);
    claim->storage_class = arena_symbol(claim->meta.arena, "late");
    claim->access_modes = chance(dice, 20) ? ACCESS_ONCE_POD : chance(dice, 40) ? ACCESS_WRITE_MANY : ACCESS_ONCE;
    if (chance(dice, 50)) {
        struct volume_spec *volume = object_create(sizeof *volume, OBJECT_VOLUME, NULL, name);
        volume->driver = arena_symbol(volume->meta.arena, "driver");
        volume->handle = arena_symbol(volume->meta.arena, name);
        if (chance(dice, 50))
            volume->node_affinity = draft_node_selector(volume->meta.arena, draw_zone(dice));
        scene_put(dice->scene, volume);
        claim->volume = arena_symbol(claim->meta.arena, name);
        claim->bind_completed = true;
    }
    scene_put(dice->scene, claim);
}

/* Two leaves under a spine, and perhaps a node under neither. */
static void put_hypernodes(const struct dice *dice)
{
    struct hypernode_spec *tree[3];
    for (int i = 0; i < 3; i++) {
        tree[i] = object_create(sizeof **tree, OBJECT_HYPERNODE, NULL, numbered(dice, "switch", i));
        tree[i]->tier = i < 2 ? 1 : 2;
    }
    for (int i = 0; i < dice->node_count + 2; i++) {
        bool is_leaf = i >= dice->node_count;
        struct hypernode_spec *owner = tree[is_leaf ? 2 : draw(dice, 0, 1)];
        const char *name = is_leaf ? tree[i - dice->node_count]->meta.name : numbered(dice, "n", i);
        if (chance(dice, 90))
            *SLICE_APPEND(owner->meta.arena, owner->members) =
                (struct hypernode_member){is_leaf, arena_symbol(owner->meta.arena, name)};
    }
    for (int i = 0; i < 3; i++)
        scene_put(dice->scene, tree[i]);
}

static struct tier_limit draw_tiers(const struct dice *dice)
{
    struct tier_limit limit = {.present = true, .hard = chance(dice, 70)};
    limit.highest_tier = 1 + chance(dice, 30);
    return limit;
}

static void put_group(const struct dice *dice, int member_count)
{
    struct group_spec *group = draft_group(RANDOM_GROUP, chance(dice, 50) ? member_count : draw(dice, 1, member_count));
    struct arena *arena = group->meta.arena;
    for (int task = 0; task < 2; task++)
        if (chance(dice, 15))
            *SLICE_APPEND(arena, group->min_tasks) =
                (struct task_minimum){arena_symbol(arena, numbered(dice, "task", task)), draw(dice, 1, 2)};
    if (chance(dice, 15))
        group->options.required_topology = arena_symbol(arena, "zone");
    if (chance(dice, 15))
        group->options.preferred_topology = arena_symbol(arena, draw_key(dice));
    if (chance(dice, 10))
        group->tiers = draw_tiers(dice);
    if (chance(dice, 15)) {
        struct subgroup_policy *policy = SLICE_APPEND(arena, group->subgroups);
        policy->size = 2;
        policy->min_subgroups = draw(dice, 0, 2);
        *SLICE_APPEND(arena, policy->label_keys) = arena_symbol(arena, "part");
        if (chance(dice, 70))
            policy->tiers = draw_tiers(dice);
    }
    scene_put(dice->scene, group);
}

static void bind_somewhere(const struct dice *dice, struct pod_spec *pod)
{
    pod->node = arena_symbol(pod->meta.arena, numbered(dice, "n", draw(dice, 0, dice->node_count - 1)));
}

static void put_members(const struct dice *dice, int count, bool with_claims)
{
    const struct shape *shapes[3];
    const char *apps[3];
    int role_count = draw(dice, 1, 3), part_size = 2 + chance(dice, 25);
    for (int role = 0; role < 3; role++) {
        shapes[role] = draw_shape(dice);
        apps[role] = draw_app(dice);
    }
    for (int i = 0; i < count; i++) {
        int role = draw(dice, 0, role_count - 1);
        const char *app = chance(dice, 90) ? apps[role] : draw_app(dice);
        const char *text =
            i < 4 || chance(dice, 50) ? arena_printf(dice->scene->arena, "%s,part=%d", app, i / part_size) : app;
        struct pod_spec *pod = draft_pod(numbered(dice, "member", i), RANDOM_GROUP, shapes[role], text);
        pod->task = arena_symbol(pod->meta.arena, numbered(dice, "task", role % 2));
        if (i > 0 && chance(dice, 4))
            bind_somewhere(dice, pod);
        else if (with_claims && chance(dice, 70))
            add_claim(dice, pod);
        scene_put(dice->scene, pod);
    }
}

static void put_bystander(const struct dice *dice, int number)
{
    const struct shape *shape = draw_shape(dice);
    struct pod_spec *pod =
        draft_pod(numbered(dice, "other", number), NULL, shape, chance(dice, 50) ? draw_app(dice) : "");
    pod->ours = false;
    pod->meta.terminating = chance(dice, 15);
    bind_somewhere(dice, pod);
    scene_put(dice->scene, pod);
}

struct scene *random_scene(GRand *random)
{
    struct dice dice = {random, scene_create()};
    dice.node_count = draw(&dice, 2, NODES_MAX);
    dice.rule_percent = 15 * draw(&dice, 0, 3);
    dice.plain_nodes = chance(&dice, 40);
    dice.scene->policy.packing = chance(&dice, 25) ? PACKING_SPREAD : PACKING_BINPACK;
    for (int node = 0; node < dice.node_count; node++)
        put_node(&dice, node);
    for (int left = draw(&dice, 0, BYSTANDERS_MAX - 2); left > 0; left--)
        put_bystander(&dice, left);
    bool with_claims = chance(&dice, 15);
    if (with_claims)
        put_storage(&dice);
    int member_count = draw(&dice, 2, MEMBERS_MAX);
    put_hypernodes(&dice);
    put_group(&dice, member_count);
    put_members(&dice, member_count, with_claims);
    return dice.scene;
}

void random_scene_disturb(struct scene *scene, GRand *random)
{
    struct dice dice = {random, scene, scene->cluster->nodes->len, .rule_percent = 30};
    int number = draw(&dice, 1, BYSTANDERS_MAX);
    if (chance(&dice, 40))
        put_node(&dice, draw(&dice, 0, MIN(dice.node_count, NODES_MAX - 1)));
    else if (chance(&dice, 50))
        put_bystander(&dice, number);
    else
        cluster_delete(scene->cluster, &(struct object){.kind = OBJECT_POD,
                                                        .name = numbered(&dice, "other", number),
                                                        .namespace = symbol_find(SCENE_NAMESPACE)});
}
