/* The rank of waiting gangs is a total order, and outranking has no cycles, over random trees of queues. */
#include "sched/quota/rank.h"
#include "support/rig.h"

enum { SEEDS = 40, QUEUES = 7, WAITERS = 24 };

struct field {
    struct quota quota;
    struct request requests[WAITERS];
    struct waiter waiters[WAITERS];
};

static const char *const queue_names[QUEUES] = {"a", "b", "c", "d", "e", "f", "g"};

/* Few values of each kind, so that ties are common and every part of the key gets to decide. */
static int draw(GRand *random, int count)
{
    return g_rand_int_range(random, 0, count);
}

static void fill_cluster(struct rig *rig, GRand *random)
{
    rig->paused = true;
    rig_nodes(rig, 1, 2 * WAITERS);
    for (int i = 0; i < QUEUES; i++)
        QUEUE(rig, queue_names[i], i && draw(random, 2) ? queue_names[draw(random, i)] : NULL,
              .weight = 1 + draw(random, 2), .priority = draw(random, 5) / 4, .deserved = 4 * draw(random, 3));
    for (int i = 0; i < WAITERS; i++) {
        g_autofree char *name = g_strdup_printf("job%d", i);
        SUBMIT(rig, name, draw(random, 3), .min = 1, .node = "n0", .queue = queue_names[draw(random, QUEUES)]);
    }
    rig_run(rig);
}

static void make_waiters(struct field *field, struct rig *rig, GRand *random, struct arena *arena)
{
    field->quota = (struct quota){(struct cluster *)core_cluster(rig->core)};
    int count = 0;
    LIST_FOR_EACH (struct gang, gang, &field->quota.cluster->gangs, link) {
        struct request *request = &field->requests[count];
        *request = (struct request){.queue = gang->queue,
                                    .priority = draw(random, 2),
                                    .runtime_ms = draw(random, 3),
                                    .want = rig_gpus(arena, 1)};
        for (size_t trait = 0; trait < sizeof request->is; trait++)
            ((bool *)&request->is)[trait] = draw(random, 4) == 0;
        field->waiters[count++] = (struct waiter){gang, request, .since_ms = draw(random, 3)};
    }
    assert_int_equal(count, WAITERS);
}

static void check_pair(struct field *field, const struct waiter *a, const struct waiter *b)
{
    int order = rank_compare(&field->quota, a, b);
    bool outranks = rank_outranks(&field->quota, a, b);
    assert_int_equal(order == 0, a == b);
    assert_int_equal(COMPARE(order, 0), COMPARE(0, rank_compare(&field->quota, b, a)));
    assert_false(outranks && rank_outranks(&field->quota, b, a));
    for (const struct waiter *c = field->waiters; c < field->waiters + WAITERS; c++) {
        if (order < 0 && rank_compare(&field->quota, b, c) < 0 && rank_compare(&field->quota, a, c) >= 0)
            fail_msg("%s, %s and %s are in no order", a->gang->key.name, b->gang->key.name, c->gang->key.name);
        if (outranks && rank_outranks(&field->quota, b, c) && rank_outranks(&field->quota, c, a))
            fail_msg("%s, %s and %s outrank each other", a->gang->key.name, b->gang->key.name, c->gang->key.name);
    }
}

TEST(the_rank_is_a_total_order_and_outranking_has_no_circle)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(owned_arena) arena = arena_create();
        RIG(rig, policy_defaults());
        struct field field;
        fill_cluster(rig, random);
        make_waiters(&field, rig, random, arena);
        for (int a = 0; a < WAITERS; a++)
            for (int b = 0; b < WAITERS; b++)
                check_pair(&field, &field.waiters[a], &field.waiters[b]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rank_is_a_total_order_and_outranking_has_no_circle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
