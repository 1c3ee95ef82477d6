/* Devices in the core: claims are written before bindings and given back after a start that fails, and queues, holds
 * and preemption see them. */
#include "model/device_match.h"
#include "support/devices.h"
#include "support/rig.h"

static struct rig *create_cluster(struct policy policy, int nodes, uint32_t gpus)
{
    struct rig *rig = rig_create(policy);
    rig_put(rig, draft_class(CLASS, NULL, GPU));
    rig_nodes(rig, nodes, 0);
    for (int i = 0; i < nodes; i++) {
        g_autofree char *name = g_strdup_printf("n%d", i);
        rig_put(rig, draft_gpus(name, gpus));
    }
    return rig;
}
#define CLUSTER(rig, ...) g_autoptr(owned_rig) rig = create_cluster(__VA_ARGS__)

/* A device for each kind, named after it and its position: large0, small1. */
static void put_kinds(struct rig *rig, const char *node, const char *const *kinds)
{
    struct resource_slice_spec *slice = draft_slice(node);
    for (int i = 0; kinds[i]; i++)
        slice_add_device(slice, arena_printf(slice->meta.arena, "%s%d", kinds[i], i), node,
                         arena_printf(slice->meta.arena, "kind=%s", kinds[i]));
    rig_put(rig, slice);
}

static const struct resource_claim_spec *claim_named(const struct rig *rig, const char *name)
{
    return rig_find(rig, OBJECT_RESOURCE_CLAIM, name);
}

static const char *device_of(const struct rig *rig, const char *claim)
{
    const struct device_allocation *allocation = claim_named(rig, claim)->allocation;
    return allocation ? symbol_text(allocation->results.items[0].device) : "none";
}

static uint32_t count_allocated(const struct rig *rig)
{
    uint32_t count = 0;
    ARRAY_FOR_EACH (const struct resource_claim_spec, claim, rig->stored)
        count += claim->meta.kind == OBJECT_RESOURCE_CLAIM && claim->allocation;
    return count;
}

static void put_limit(struct rig *rig, const char *queue, const char *resource, int64_t most)
{
    QUEUE(rig, queue);
    struct queue_spec *spec = rig_edit(rig, OBJECT_QUEUE, queue);
    *SLICE_APPEND(spec->meta.arena, spec->capability) = (struct amount){arena_symbol(spec->meta.arena, resource), most};
    rig_put(rig, spec);
}

static void put_foreign_claim(struct rig *rig, const char *pool, const char *device)
{
    struct resource_claim_spec *claim = draft_resource_claim("foreign");
    claim_add_request(claim, "gpu", 1, NULL);
    claim_give_device(claim, pool, device, 0);
    rig_put(rig, claim);
}

TEST(a_gang_gets_all_its_devices_or_none)
{
    CLUSTER(rig, policy_defaults(), 2, 2);
    SUBMIT(rig, "five", 5, .devices = 1);
    assert_waits(rig, "five", CAUSE_NEVER_FITS, "(request gpu of claim five-0)");
    assert_int_equal(rig->effects[EFFECT_WRITE_CLAIM], 0);
    SUBMIT(rig, "four", 4, .devices = 1);
    assert_bound(rig, "four", 4);
    assert_int_equal(rig->effects[EFFECT_WRITE_CLAIM], 8);
    assert_true(claim_named(rig, "four-3")->is_protected);
    assert_string_equal(claim_named(rig, "four-3")->reserved_for.items[0].name, "four-3");
}

TEST(no_member_is_bound_before_every_claim_is_written)
{
    CLUSTER(rig, policy_defaults(), 1, 4);
    rig->unanswered_claim = "g-2";
    SUBMIT(rig, "g", 3, .devices = 1);
    assert_int_equal(count_allocated(rig), 2);
    assert_int_equal(rig->effects[EFFECT_BIND], 0);
    SUBMIT(rig, "other", 2, .devices = 1);
    assert_bound(rig, "other", 0);
}

TEST(a_start_that_fails_gives_back_its_devices)
{
    CLUSTER(rig, policy_defaults(), 1, 4);
    rig->refused_claim = "g-2";
    SUBMIT(rig, "g", 3, .devices = 1);
    assert_int_equal(count_allocated(rig), 0);
    assert_waits(rig, "g", CAUSE_DEVICE, "resource claim g-2 could not be allocated: denied");
    SUBMIT(rig, "other", 4, .devices = 1);
    assert_bound(rig, "other", 4);
    rig->refused_claim = NULL;
    rig_end(rig, "other");
    rig_wait(rig, MINUTE_MS);
    assert_bound(rig, "g", 3);
}

TEST(a_device_stays_taken_while_a_write_may_yet_allocate_it)
{
    CLUSTER(rig, policy_defaults(), 1, 1);
    rig->unanswered_claim = "g-0";
    SUBMIT(rig, "g", 1, .devices = 1);
    rig_end(rig, "g");
    SUBMIT(rig, "other", 1, .devices = 1);
    assert_bound(rig, "other", 0);
    rig_delete(rig, OBJECT_RESOURCE_CLAIM, "g-0");
    assert_bound(rig, "other", 1);
}

TEST(a_refused_binding_gives_back_its_devices)
{
    CLUSTER(rig, policy_defaults(), 1, 1);
    rig->troubled_pod = "g-0";
    rig->outcome = BIND_REFUSED;
    SUBMIT(rig, "g", 1, .devices = 1);
    assert_int_equal(count_allocated(rig), 0);
    rig->outcome = BIND_UNKNOWN;
    rig_wait(rig, 10 * MINUTE_MS);
    assert_int_equal(count_allocated(rig), 1);
}

TEST(a_successor_adopts_a_start_or_frees_it)
{
    for (int fits = 0; fits <= 1; fits++) {
        CLUSTER(rig, policy_defaults(), 2, 2);
        rig->unanswered_claim = "g-3";
        SUBMIT(rig, "g", 4, .devices = 1);
        rig->unanswered_claim = NULL;
        rig->paused = true;
        if (!fits)
            put_foreign_claim(rig, "n1", "gpu1");
        rig->effects[EFFECT_WRITE_CLAIM] = 0;
        rig_restart(rig);
        rig_wait(rig, rig->policy.broken_gang_grace_ms - 1);
        assert_int_equal(count_allocated(rig), 4);
        assert_int_equal(rig->effects[EFFECT_WRITE_CLAIM], 4 * fits);
        rig_wait(rig, SECOND_MS);
        assert_int_equal(count_allocated(rig), fits ? 4 : 1);
        assert_bound(rig, "g", 4 * fits);
    }
}

TEST(a_device_that_another_scheduler_gives_out_too_is_given_up)
{
    CLUSTER(rig, policy_defaults(), 1, 3);
    rig->unanswered_claim = "g-1";
    SUBMIT(rig, "g", 2, .devices = 1);
    put_foreign_claim(rig, "n0", device_of(rig, "g-0"));
    assert_waits(rig, "g", CAUSE_DEVICE, "another scheduler has given that out too");
    assert_string_equal(device_of(rig, "g-0"), "none");
    assert_bound(rig, "g", 0);
}

static void report_condition(struct rig *rig, const char *name, const char *condition)
{
    struct resource_claim_spec *claim = claim_next_version(claim_named(rig, name));
    struct device_allocation *allocation = ARENA_NEW(claim->meta.arena, struct device_allocation, 1);
    allocation->nodes = claim->allocation->nodes;
    struct device_result *result = SLICE_APPEND(claim->meta.arena, allocation->results);
    *result = claim->allocation->results.items[0];
    *SLICE_APPEND(claim->meta.arena, result->true_conditions) = arena_symbol(claim->meta.arena, condition);
    claim->allocation = allocation;
    rig_put(rig, claim);
}

TEST(a_gang_waits_for_its_devices_binding_conditions)
{
    static const struct {
        const char *condition, *words;
    } cases[] = {{"Attached"}, {"Broken", "reports Broken"}, {"Other", "timed out"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        CLUSTER(rig, policy_defaults(), 1, 0);
        struct resource_slice_spec *slice = draft_gpus("n0", 2);
        struct arena *arena = slice->meta.arena;
        *SLICE_APPEND(arena, slice->devices.items[0].binding_conditions) = arena_symbol(arena, "Attached");
        *SLICE_APPEND(arena, slice->devices.items[0].binding_failure_conditions) = arena_symbol(arena, "Broken");
        rig_put(rig, slice);
        SUBMIT(rig, "g", 2, .devices = 1);
        assert_string_equal(device_of(rig, "g-1"), "gpu0");
        rig_wait(rig, rig->policy.prebind_timeout_ms - 2 * SECOND_MS);
        assert_bound(rig, "g", 0);
        report_condition(rig, "g-1", cases[i].condition);
        rig_wait(rig, 2 * SECOND_MS);
        assert_bound(rig, "g", cases[i].words ? 0 : 2);
        assert_int_equal(count_allocated(rig), cases[i].words ? 0 : 2);
        if (cases[i].words)
            assert_waits(rig, "g", CAUSE_DEVICE, cases[i].words);
    }
}

TEST(plain_gpu_pods_get_a_claim_only_where_no_plugin_serves_them)
{
    CLUSTER(rig, policy_defaults(), 1, 4);
    rig_node(rig, "plugin", 2, "");
    SUBMIT(rig, "g", 3, .gpus = 2);
    assert_bound(rig, "g", 3);
    assert_int_equal(count_allocated(rig), 2);
    for (int i = 0; i < 3; i++) {
        g_autofree char *name = g_strdup_printf("g-%d", i);
        const struct pod_spec *pod = rig_find(rig, OBJECT_POD, name);
        const struct resource_claim_spec *claim = claim_named(rig, symbol_text(pod->devices->extended_claim));
        assert_int_equal(claim ? claim->allocation->results.count : 0, pod->node == symbol_find("plugin") ? 0 : 2);
    }
    SUBMIT(rig, "more", 1, .devices = 1);
    assert_bound(rig, "more", 0);
}

TEST(a_pod_that_moves_to_a_plugin_no_longer_names_its_claim)
{
    CLUSTER(rig, policy_defaults(), 1, 1);
    rig->troubled_pod = "g-0";
    rig->outcome = BIND_REFUSED;
    SUBMIT(rig, "g", 1);
    assert_true(((const struct pod_spec *)rig_find(rig, OBJECT_POD, "g-0"))->devices->extended_claim);
    rig->troubled_pod = NULL;
    rig_node(rig, "plugin", 1, "");
    rig_wait(rig, MINUTE_MS);
    assert_string_equal(rig_node_of(rig, "g-0"), "plugin");
    assert_false(((const struct pod_spec *)rig_find(rig, OBJECT_POD, "g-0"))->devices->extended_claim);
    assert_int_equal(count_allocated(rig), 0);
}

TEST(a_shared_claim_gets_the_device_that_serves_the_whole_gang_and_counts_once)
{
    RIG(rig, policy_defaults());
    rig_put(rig, draft_class(CLASS, NULL, NULL));
    struct resource_slice_spec *slice = draft_slice("slices");
    slice_add_device(slice, "small", "slice=small", "");
    slice_add_device(slice, "large", "slice=large", "");
    rig_put(rig, slice);
    static const char *const racks[] = {"slice=small", "slice=large", "slice=large", "slice=large"};
    for (size_t i = 0; i < G_N_ELEMENTS(racks); i++) {
        struct node_spec *node = draft_node((char[]){'n', '0' + i, 0}, (struct size){0}, racks[i]);
        ((struct amount *)amounts_find(node->allocatable, resource_pods()))->value = 1;
        rig_put(rig, node);
    }
    struct resource_claim_spec *claim = draft_resource_claim("tpu");
    claim_add_request(claim, "tpu", 1, NULL);
    rig_put(rig, claim);
    put_limit(rig, "q", DEVICE_CLASS_PREFIX CLASS, WHOLE_DEVICE);
    SUBMIT(rig, "g", 3, .claim = "tpu", .queue = "q");
    assert_bound(rig, "g", 3);
    assert_string_equal(device_of(rig, "tpu"), "large");
    assert_int_equal(rig->effects[EFFECT_WRITE_CLAIM], 2);
    rig_delete(rig, OBJECT_POD, "g-0");
    SUBMIT(rig, "next", 1, .devices = 1, .queue = "q");
    assert_waits(rig, "next", CAUSE_QUEUE_LIMIT, "capability of 1");
}

TEST(a_queue_limits_devices_by_either_name)
{
    for (int by_class = 0; by_class <= 1; by_class++) {
        for (uint32_t by_claim = 0; by_claim <= 1; by_claim++) {
            CLUSTER(rig, policy_defaults(), 1, 8);
            put_limit(rig, "q", by_class ? DEVICE_CLASS_PREFIX CLASS : GPU, by_class ? 3 * WHOLE_DEVICE : 3);
            SUBMIT(rig, "g", 5, .min = 1, .devices = by_claim, .queue = "q");
            assert_bound(rig, "g", 3);
        }
    }
}

TEST(a_queue_limits_what_only_the_search_can_count)
{
    for (uint32_t most = 1; most <= 2; most++) {
        CLUSTER(rig, policy_defaults(), 1, 4);
        put_limit(rig, "q", DEVICE_CLASS_PREFIX CLASS, most * WHOLE_DEVICE);
        struct resource_claim_spec *claim = draft_resource_claim("c");
        claim_add_request(claim, "gpu", ALL_DEVICES, NULL);
        if (most == 2)
            claim_add_request(claim, "gpu", 2, NULL);
        rig_put(rig, claim);
        SUBMIT(rig, "g", 1, .claim = "c", .queue = "q");
        if (most == 2)
            assert_int_equal(claim_named(rig, "c")->allocation->results.count, 2);
        else
            assert_waits(rig, "g", CAUSE_QUEUE_LIMIT, "needs 4 ");
    }
}

TEST(shares_are_packed_and_count_as_parts)
{
    CLUSTER(rig, policy_defaults(), 1, 0);
    struct resource_slice_spec *slice = draft_gpus("n0", 3);
    SLICE_FOR_EACH (device, slice->devices)
        device_make_shareable(slice->meta.arena, device, 100)->step = 10 * QUANTITY_ONE;
    rig_put(rig, slice);
    put_limit(rig, "q", DEVICE_CLASS_PREFIX CLASS, 3 * WHOLE_DEVICE / 2);
    static const struct {
        int64_t memory;
        const char *want;
    } cases[] = {{50, "gpu0"}, {65, "gpu1"}, {25, "gpu1"}, {10, "none"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char name[] = {'a' + i, 0};
        struct resource_claim_spec *claim = draft_resource_claim(name);
        subrequest_ask_memory(claim->meta.arena, claim_add_request(claim, "gpu", 1, NULL), cases[i].memory);
        rig_put(rig, claim);
        SUBMIT(rig, name, 1, .claim = name, .queue = "q");
        assert_string_equal(device_of(rig, name), cases[i].want);
    }
}

TEST(preemption_frees_the_devices_that_suit_and_waits_until_they_are_cleared)
{
    CLUSTER(rig, policy_with_preemption(), 1, 0);
    put_kinds(rig, "n0", NAMES("small", "large", "small"));
    SUBMIT(rig, "wanted", 1, .devices = 1, .device_kind = "large");
    SUBMIT(rig, "spared", 2, .devices = 1, .lone = true);
    rig->claims_linger = true;
    SUBMIT(rig, "high", 1, .devices = 1, .device_kind = "large", .priority = 1);
    assert_evicted(rig, "wanted-0 ");
    assert_waits(rig, "high", CAUSE_PREEMPTING, "");
    rig_free_claims(rig);
    assert_bound(rig, "high", 1);
    assert_evicted(rig, "wanted-0 ");
}

TEST(nobody_is_evicted_for_a_device_that_is_about_to_be_freed)
{
    CLUSTER(rig, policy_with_preemption(), 1, 2);
    SUBMIT(rig, "low", 2, .devices = 1, .lone = true);
    rig_set_phase(rig, "low-0", POD_SUCCEEDED);
    SUBMIT(rig, "high", 1, .devices = 1, .priority = 1);
    assert_bound(rig, "high", 0);
    rig_free_claims(rig);
    assert_bound(rig, "high", 1);
    assert_evicted(rig, "");
}

TEST(nobody_is_evicted_for_a_device_that_would_stay_allocated)
{
    for (int is_shared = 0; is_shared <= 1; is_shared++) {
        CLUSTER(rig, policy_with_preemption(), 1, 1);
        SUBMIT(rig, "low", 1, .devices = 1);
        struct resource_claim_spec *claim = claim_next_version(claim_named(rig, "low-0"));
        claim->is_protected = is_shared;
        rig_put(rig, claim);
        if (is_shared)
            SUBMIT(rig, "sharer", 1, .claim = "low-0", .priority = 2);
        SUBMIT(rig, "high", 1, .devices = 1, .priority = 1);
        assert_evicted(rig, "");
    }
}

TEST(a_queue_reclaims_devices)
{
    CLUSTER(rig, policy_with_preemption(), 2, 4);
    QUEUE(rig, "b");
    SUBMIT(rig, "a", 8, .min = 1, .devices = 1);
    SUBMIT(rig, "b", 8, .min = 1, .devices = 1, .queue = "b");
    rig_wait(rig, MINUTE_MS);
    assert_bound(rig, "a", 4);
    assert_bound(rig, "b", 4);
}

TEST(a_hold_keeps_the_devices_that_its_gang_can_use_and_no_others)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    CLUSTER(rig, policy, 1, 0);
    put_kinds(rig, "n0", NAMES("large", "large", "small", "small", "small"));
    SUBMIT(rig, "running", 1, .devices = 1, .device_kind = "large", .runtime_ms = HOUR_MS);
    SUBMIT(rig, "holder", 2, .devices = 1, .device_kind = "large");
    SUBMIT(rig, "picky", 1, .devices = 1, .device_kind = "large");
    assert_waits(rig, "picky", CAUSE_BEHIND_HOLD, "holder");
    SUBMIT(rig, "any", 3, .devices = 1);
    assert_bound(rig, "any", 3);
    rig_end(rig, "running");
    assert_bound(rig, "holder", 2);
}

TEST(a_hold_keeps_a_device_that_all_nodes_reach)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    CLUSTER(rig, policy, 3, 0);
    struct resource_slice_spec *slice = draft_slice("fabric");
    slice_add_device(slice, "a", "", "");
    slice_add_device(slice, "b", "", "");
    rig_put(rig, slice);
    SUBMIT(rig, "running", 1, .devices = 1);
    SUBMIT(rig, "holder", 1, .devices = 2);
    SUBMIT(rig, "late", 1, .devices = 1);
    assert_bound(rig, "late", 0);
    rig_end(rig, "running");
    assert_bound(rig, "holder", 1);
}

TEST(only_the_highest_generation_of_a_whole_pool_is_used)
{
    CLUSTER(rig, policy_defaults(), 1, 4);
    for (int part = 0; part < 2; part++) {
        struct resource_slice_spec *slice = draft_slice("n0");
        slice->meta.name = part ? "new-1" : "new-0";
        slice->generation = slice->slice_count = 2;
        if (part)
            slice_add_counter(slice, "set", 1);
        for (int i = 0; i < 2 && !part; i++)
            device_add_draw(slice->meta.arena, slice_add_device(slice, i ? "left" : "right", "n0", ""), "set", 1);
        rig_put(rig, slice);
        if (!part)
            SUBMIT(rig, "g", 2, .min = 1, .devices = 1);
        assert_bound(rig, "g", part);
    }
    assert_string_equal(device_of(rig, "g-0"), "right");
}

TEST(a_taint_rule_bars_devices_until_it_goes)
{
    CLUSTER(rig, policy_defaults(), 1, 2);
    struct device_taint_rule_spec *rule = object_create(sizeof *rule, OBJECT_DEVICE_TAINT_RULE, NULL, "rule");
    rule->selects = true;
    rule->device = arena_symbol(rule->meta.arena, "gpu1");
    rule->taint = (struct taint){arena_symbol(rule->meta.arena, "hot"), .effect = TAINT_NO_EXECUTE};
    rig_put(rig, rule);
    SUBMIT(rig, "g", 1, .devices = 2);
    assert_waits(rig, "g", CAUSE_NEVER_FITS, "gpu1 has the taint hot:NoExecute");
    rig_delete(rig, OBJECT_DEVICE_TAINT_RULE, "rule");
    assert_bound(rig, "g", 1);
}

TEST(the_reason_names_the_claim_the_request_and_what_blocks)
{
    static const struct {
        const char *class, *selector, *constraint;
        uint32_t count;
        enum cause cause;
        const char *words;
    } cases[] = {
        {"tpu", NULL, NULL, 1, CAUSE_DEVICE,
         "claim c, which has a request r for the device class tpu, and that does not exist"},
        {CLASS, KIND_IS("huge"), NULL, 1, CAUSE_NEVER_FITS,
         "request r of claim c (the selector `" KIND_IS("huge") "` matches too few)"},
        {CLASS, "device.attributes['" DRIVER "'].index == 0", NULL, 1, CAUSE_NEVER_FITS,
         "fails on large0: no such key: index"},
        {CLASS, "device.nonsense(", NULL, 1, CAUSE_NEVER_FITS, "`device.nonsense(` fails on large0"},
        {CLASS, NULL, "kind", 3, CAUSE_NEVER_FITS, "the constraint matchAttribute " DRIVER "/kind of claim c"},
        {CLASS, KIND_IS("large"), NULL, 1, CAUSE_NO_ROOM,
         "request r of claim c, which needs more free devices of class gpu that match"},
        {CLASS, NULL, NULL, 33, CAUSE_DEVICE, "more than the 32 devices"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        CLUSTER(rig, policy_defaults(), 1, 0);
        put_kinds(rig, "n0", NAMES("large", "small", "small", "tiny"));
        put_foreign_claim(rig, "n0", "large0");
        SUBMIT(rig, "g", 1, .claim = "c");
        assert_waits(rig, "g", CAUSE_DEVICE, "pod g-0 needs the resource claim c, which does not exist");
        struct resource_claim_spec *claim = draft_resource_claim("c");
        claim_add_request(claim, "r", cases[i].count, cases[i].selector)->class_name =
            arena_symbol(claim->meta.arena, cases[i].class);
        if (cases[i].constraint)
            claim_add_constraint(claim, cases[i].constraint, false);
        rig_put(rig, claim);
        rig_wait(rig, MINUTE_MS);
        assert_waits(rig, "g", cases[i].cause, cases[i].words);
    }
}

TEST(a_selector_is_evaluated_once_for_each_device)
{
    CLUSTER(rig, policy_defaults(), 1, 0);
    put_kinds(rig, "n0", NAMES("small", "large", "large"));
    SUBMIT(rig, "first", 1, .devices = 1, .device_kind = "large");
    uint64_t steps = devices_selector_steps(core_cluster(rig->core));
    SUBMIT(rig, "second", 3, .min = 1, .devices = 1, .device_kind = "large");
    assert_bound(rig, "second", 1);
    assert_int_equal(devices_selector_steps(core_cluster(rig->core)), steps);
}

TEST(nothing_is_left_behind)
{
    CLUSTER(rig, policy_defaults(), 1, 4);
    SUBMIT(rig, "claims", 2, .devices = 1);
    SUBMIT(rig, "plain", 2);
    rig_end(rig, "claims");
    rig_end(rig, "plain");
    for (guint i = rig->stored->len; i-- > 0;) {
        const struct object *object = rig->stored->pdata[i];
        if (object->kind == OBJECT_RESOURCE_CLAIM || object->kind == OBJECT_RESOURCE_SLICE)
            rig_delete(rig, object->kind, object->name);
    }
    assert_false(devices_have_claims(core_cluster(rig->core)));
    assert_int_equal(symbol_find("claims-0"), SYMBOL_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gang_gets_all_its_devices_or_none),
        cmocka_unit_test(no_member_is_bound_before_every_claim_is_written),
        cmocka_unit_test(a_start_that_fails_gives_back_its_devices),
        cmocka_unit_test(a_device_stays_taken_while_a_write_may_yet_allocate_it),
        cmocka_unit_test(a_refused_binding_gives_back_its_devices),
        cmocka_unit_test(a_successor_adopts_a_start_or_frees_it),
        cmocka_unit_test(a_device_that_another_scheduler_gives_out_too_is_given_up),
        cmocka_unit_test(a_gang_waits_for_its_devices_binding_conditions),
        cmocka_unit_test(plain_gpu_pods_get_a_claim_only_where_no_plugin_serves_them),
        cmocka_unit_test(a_pod_that_moves_to_a_plugin_no_longer_names_its_claim),
        cmocka_unit_test(a_shared_claim_gets_the_device_that_serves_the_whole_gang_and_counts_once),
        cmocka_unit_test(a_queue_limits_devices_by_either_name),
        cmocka_unit_test(a_queue_limits_what_only_the_search_can_count),
        cmocka_unit_test(shares_are_packed_and_count_as_parts),
        cmocka_unit_test(preemption_frees_the_devices_that_suit_and_waits_until_they_are_cleared),
        cmocka_unit_test(nobody_is_evicted_for_a_device_that_is_about_to_be_freed),
        cmocka_unit_test(nobody_is_evicted_for_a_device_that_would_stay_allocated),
        cmocka_unit_test(a_queue_reclaims_devices),
        cmocka_unit_test(a_hold_keeps_the_devices_that_its_gang_can_use_and_no_others),
        cmocka_unit_test(a_hold_keeps_a_device_that_all_nodes_reach),
        cmocka_unit_test(only_the_highest_generation_of_a_whole_pool_is_used),
        cmocka_unit_test(a_taint_rule_bars_devices_until_it_goes),
        cmocka_unit_test(the_reason_names_the_claim_the_request_and_what_blocks),
        cmocka_unit_test(a_selector_is_evaluated_once_for_each_device),
        cmocka_unit_test(nothing_is_left_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
