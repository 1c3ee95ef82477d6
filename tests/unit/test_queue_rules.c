/* A queue's rules are copied down the tree and into its pods. This holds the copies to the specs as all of them change.
 */
#include "support/rig.h"

enum { QUEUES = 4, JOBS = 5, POOLS = 3, STEPS = 400, SEEDS = 8 };

static const char *const queue_names[QUEUES] = {"root", "a", "b", "c"};
static const char *const job_names[JOBS] = {"j", "k", "l", "m", "n"};
static const char *const pool_names[POOLS] = {"east", "west", "north"};

#define PICK(dice, names) (names)[g_rand_int_range(dice, 0, G_N_ELEMENTS(names))]

static void put_queue(struct rig *rig, GRand *dice)
{
    struct queue_spec *queue = object_create(sizeof *queue, OBJECT_QUEUE, NULL, PICK(dice, queue_names));
    struct arena *arena = queue->meta.arena;
    queue->weight = 1;
    queue->parent = arena_symbol(arena, PICK(dice, queue_names));
    queue->max_runtime_ms = g_rand_int_range(dice, 0, 3) * HOUR_MS;
    queue->rules_digest = g_rand_int(dice);
    if (g_rand_boolean(dice)) {
        struct pool_affinity *affinity = ARENA_NEW(arena, struct pool_affinity, 1);
        *SLICE_APPEND(arena, affinity->required) = arena_symbol(arena, PICK(dice, pool_names));
        queue->affinity = affinity;
    }
    rig_put(rig, queue);
}

/* Its pods come before its group, and keep apart, so that the index of pods holds on to their shapes. */
static void submit(struct rig *rig, const char *name, const char *queue)
{
    struct job job = {name, 2, .queue = queue};
    for (uint32_t index = 0; index < job.pods; index++) {
        struct pod_spec *pod = job_pod(&job, index);
        struct shape *draft = shape_draft_from(pod->shape);
        *SLICE_APPEND(draft->arena, draft->anti_affinity) = draft_term(draft->arena, "app=other", HOSTNAME);
        pod->shape = shape_hold(pod->meta.arena, shape_seal(draft));
        shape_release(pod->shape);
        rig_put(rig, pod);
    }
    rig_put(rig, job_group(&job));
}

static void change_job(struct rig *rig, GRand *dice)
{
    const char *name = PICK(dice, job_names), *queue = PICK(dice, queue_names);
    if (!rig_find(rig, OBJECT_GROUP, name)) {
        submit(rig, name, queue);
    } else if (g_rand_boolean(dice)) {
        struct group_spec *group = rig_edit(rig, OBJECT_GROUP, name);
        group->queue = arena_symbol(group->meta.arena, queue);
        rig_put(rig, group);
    } else {
        rig_end(rig, name);
    }
}

/* Returns whether the pod has just been placed under an affinity. */
static bool check_pod(const struct rig *rig, const struct pod *pod)
{
    const struct pool_affinity *affinity = NULL;
    int64_t runtime_ms = NEVER;
    for (const struct queue *queue = pod->gang->queue; queue; queue = queue->parent) {
        affinity = affinity || !queue->spec ? affinity : queue->spec->affinity;
        if (queue->spec && queue->spec->max_runtime_ms)
            runtime_ms = MIN(runtime_ms, queue->spec->max_runtime_ms);
    }
    symbols required = pod->spec->shape->pools.required;
    assert_int_equal(required.count ? required.items[0] : SYMBOL_NONE,
                     affinity ? affinity->required.items[0] : SYMBOL_NONE);
    if (pod->node)
        assert_int_equal(pod->ends_ms, saturating_add(pod->placed_ms, runtime_ms));
    bool is_new = affinity && pod->node && pod->placed_ms == rig->now_ms;
    if (is_new)
        assert_int_equal(pod->node->pool->name, affinity->required.items[0]);
    return is_new;
}

TEST(pods_follow_every_change_to_the_tree_of_queues)
{
    uint32_t placed = 0;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        RIG(rig, policy_defaults());
        for (int pool = 0; pool < POOLS; pool++) {
            g_autofree char *label = g_strconcat(NODE_GROUP_LABEL "=", pool_names[pool], NULL);
            rig_node(rig, pool_names[pool], 2, label);
        }
        for (int step = 0; step < STEPS; step++) {
            rig_wait(rig, SECOND_MS);
            const char *queue = PICK(dice, queue_names);
            int choice = g_rand_int_range(dice, 0, 8);
            if (choice == 0 && rig_find(rig, OBJECT_QUEUE, queue))
                rig_delete(rig, OBJECT_QUEUE, queue);
            else if (choice < 4)
                put_queue(rig, dice);
            else
                change_job(rig, dice);
            LIST_FOR_EACH (struct gang, gang, &core_cluster(rig->core)->gangs, link)
                LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
                    placed += check_pod(rig, pod);
        }
        assert_evicted(rig, "");
    }
    assert_true(placed > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(pods_follow_every_change_to_the_tree_of_queues)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
