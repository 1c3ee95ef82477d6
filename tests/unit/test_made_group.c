#include "api/made_group.h"
#include "support/decoding.h"
#include "support/test.h"

#define NAMED "scheduling.k8s.io/group-name: g, "
#define RESOURCES(json) "scheduling.volcano.sh/group-min-resources: '" json "', "
#define QUORUM(count) "scheduling.volcano.sh/group-min-member: '" #count "', "
#define OURS "managedFields: [{manager: muster-group-controller}"

struct scene {
    struct arena *arena;
    struct json_parser *parser;
    struct group_makings makings;
};

static void scene_clear(struct scene *scene)
{
    g_ptr_array_unref(scene->makings.members);
    json_parser_destroy(scene->parser);
    arena_destroy(scene->arena);
}

typedef struct scene owned_scene;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_scene, scene_clear)

static struct scene scene_start(void)
{
    static const struct object key = {.kind = OBJECT_GROUP, .name = "g"};
    return (struct scene){arena_create(), json_parser_create(), {&key, g_ptr_array_new()}};
}

static void add_pod(struct scene *scene, const char *name, int second, const char *annotations, const char *spec)
{
    const void *pod = decode_yaml(scene->arena, false,
                                  "{apiVersion: v1, kind: Pod, metadata: {name: %s, uid: %s, annotations: {%s}, "
                                  "creationTimestamp: '2025-01-01T00:00:%02dZ'}, spec: {schedulerName: muster, %s}}",
                                  name, name, annotations, second, spec);
    g_ptr_array_add(scene->makings.members, (void *)pod);
}

static void set_previous(struct scene *scene, const char *metadata, const char *spec)
{
    scene->makings.previous = decode_yaml(scene->arena, false,
                                          "{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: "
                                          "{name: g, %s}, spec: {queue: default, %s}}",
                                          metadata, spec);
}

/* Absent if there is no request. */
static struct json body_of(struct scene *scene, bool (*encode)(struct api_request *, const struct group_makings *))
{
    g_auto(owned_api_request) request = {0};
    struct json body = {0};
    if (encode(&request, &scene->makings))
        assert_true(json_parse(scene->parser, request.body, strlen(request.body), &body, NULL));
    return body;
}

static void assert_json(struct json value, const char *want)
{
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(text, value);
    assert_string_equal(g_strdelimit(text->str, "\"", '\''), want);
}

TEST(the_largest_of_each_figure_counts_and_the_oldest_pod_controls)
{
    g_auto(owned_scene) scene = scene_start();
    add_pod(&scene, "a", 2, NAMED RESOURCES("{\"cpu\":2,\"memory\":\"1Gi\"}") QUORUM(3),
            "priorityClassName: low, priority: 1");
    add_pod(&scene, "c", 1, NAMED RESOURCES("{\"cpu\":1,\"memory\":\"4Gi\",\"pods\":9}") QUORUM(2), "");
    add_pod(&scene, "b", 1, NAMED "scheduling.volcano.sh/queue-name: q", "priorityClassName: high, priority: 9");
    struct json body = body_of(&scene, encode_group_creation);
    assert_json(json_get(body, "spec"),
                "{'minMember':3,'queue':'q','minResources':{'cpu':'2','memory':'4Gi'},'priorityClassName':'high'}");
    const char *order = "bca";
    JSON_FOR_EACH (owner, json_path(body, "metadata.ownerReferences")) {
        assert_int_equal(json_is_true(json_get(owner, "controller")), *order == 'b');
        assert_int_equal(*json_string(json_get(owner, "name")), *order++);
    }
    assert_string_equal(order, "");
}

TEST(a_name_a_queue_or_a_malformed_ask_founds_no_group)
{
    g_auto(owned_scene) scene = scene_start();
    add_pod(&scene, "a", 1, NAMED, "");
    add_pod(&scene, "b", 1, NAMED "scheduling.volcano.sh/queue-name: q", "");
    add_pod(&scene, "c", 1, NAMED RESOURCES("{cpu}") QUORUM(2), "");
    add_pod(&scene, "d", 1, NAMED QUORUM(-1), "");
    assert_false(json_present(body_of(&scene, encode_group_creation)));
}

TEST(a_collected_group_is_made_again_as_it_was_with_a_bounded_list_of_owners)
{
    g_auto(owned_scene) scene = scene_start();
    set_previous(&scene, OURS "]", "minMember: 7");
    assert_false(json_present(body_of(&scene, encode_group_creation)));
    for (int i = 0; i < 5000; i++)
        add_pod(&scene, arena_printf(scene.arena, "p%d", i), 1, NAMED, "");
    struct json body = body_of(&scene, encode_group_creation);
    assert_json(json_path(body, "spec.minMember"), "7");
    assert_int_equal(json_count(json_path(body, "metadata.ownerReferences")), GROUP_OWNERS_MAX);
}

TEST(an_update_raises_only_and_yields_to_other_writers)
{
#define OWNED_BY_A "ownerReferences: [{kind: Pod, uid: a, controller: true}], "
    g_auto(owned_scene) scene = scene_start();
    add_pod(&scene, "a", 1, NAMED QUORUM(3), "");
    set_previous(&scene, OWNED_BY_A OURS "]", "minMember: 2");
    assert_json(json_path(body_of(&scene, encode_group_update), "spec.minMember"), "3");
    set_previous(&scene, OWNED_BY_A OURS "]", "minMember: 4");
    assert_false(json_present(body_of(&scene, encode_group_update)));
    set_previous(&scene, OWNED_BY_A OURS ", {manager: kubectl, fieldsV1: {'f:spec': {}}}]", "minMember: 2");
    assert_false(json_present(body_of(&scene, encode_group_update)));
    set_previous(&scene, "ownerReferences: [{kind: RayCluster, uid: r}], " OURS "]", "minMember: 3");
    assert_false(json_present(body_of(&scene, encode_group_update)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_largest_of_each_figure_counts_and_the_oldest_pod_controls),
        cmocka_unit_test(a_name_a_queue_or_a_malformed_ask_founds_no_group),
        cmocka_unit_test(a_collected_group_is_made_again_as_it_was_with_a_bounded_list_of_owners),
        cmocka_unit_test(an_update_raises_only_and_yields_to_other_writers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
