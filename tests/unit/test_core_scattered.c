/* Victims are chosen by the room that they free, where few may be taken and the likeliest are on different nodes. */
#include "model/catalog.h"
#include "support/rig.h"

enum { NODES = 8, GPUS = 8 };

/* Jobs of one GPU fill the cluster, in turn over the nodes, so the youngest eight are on eight nodes. */
static void scatter(struct rig *rig)
{
    rig_nodes(rig, NODES, GPUS);
    for (int i = 0; i < NODES * GPUS; i++) {
        g_autofree char *name = g_strdup_printf("small%d", i), *node = g_strdup_printf("n%d", i % NODES);
        SUBMIT(rig, name, 1, .node = node);
    }
}

static void put_budget(struct rig *rig, int32_t allowed)
{
    struct budget_spec *budget = object_create(sizeof *budget, OBJECT_BUDGET, SCENE_NAMESPACE, "budget");
    budget->meta.uid = "budget";
    budget->selector.present = true;
    budget->disruptions_allowed = allowed;
    rig_put(rig, budget);
}

static void assert_one_node_was_cleared(const struct rig *rig)
{
    assert_bound(rig, "wide", 1);
    assert_int_equal(rig->effects[EFFECT_EVICT], GPUS);
}

TEST(a_queue_that_is_owed_one_node_gets_it_at_once)
{
    RIG(rig, policy_with_preemption());
    QUEUE(rig, "default", .deserved = (NODES - 1) * GPUS);
    QUEUE(rig, "owed", .deserved = GPUS);
    scatter(rig);
    SUBMIT(rig, "wide", 1, .gpus = GPUS, .queue = "owed");
    assert_one_node_was_cleared(rig);
}

TEST(a_budget_that_allows_one_node_is_spent_on_one_node)
{
    for (int reclaims = 0; reclaims < 2; reclaims++) {
        RIG(rig, policy_with_preemption());
        QUEUE(rig, "owed");
        scatter(rig);
        put_budget(rig, GPUS - 1);
        SUBMIT(rig, "wide", 1, .gpus = GPUS, .priority = !reclaims, .queue = reclaims ? "owed" : NULL);
        assert_evicted(rig, "");
        put_budget(rig, GPUS);
        rig_wait(rig, SECOND_MS);
        assert_one_node_was_cleared(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_that_is_owed_one_node_gets_it_at_once),
        cmocka_unit_test(a_budget_that_allows_one_node_is_spent_on_one_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
