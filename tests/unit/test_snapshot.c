#include "api/manifests.h"
#include "api/snapshot.h"
#include "support/test.h"
#include "json/documents.h"

TEST(a_queue_that_is_refused_is_refused_in_a_snapshot_too)
{
    static const char queue[] = "{metadata: {name: q}, spec: {affinity: {nodeGroupAffinity: "
                                "{requiredDuringSchedulingIgnoredDuringExecution: [a]}}}}";
    g_autoptr(owned_documents) documents = documents_open(queue, strlen(queue));
    struct json root;
    assert_true(documents_only(documents, &root, NULL));
    g_autoptr(GString) snapshot = g_string_new(NULL);
    snapshot_begin(snapshot, HOUR_MS);
    snapshot_add(snapshot, api_kind_of(&(struct object){.kind = OBJECT_QUEUE}), root);
    snapshot_end(snapshot);

    g_auto(owned_config) config = {0};
    assert_true(config_load(&config, (struct config_source){0}, NULL));
    g_autoptr(owned_manifests) manifests = manifests_create(&config);
    manifests_read_bytes(manifests, "snapshot", snapshot->str, snapshot->len);
    manifests_finish(manifests, HOUR_MS);
    assert_int_equal(manifests->problems->len, 1);
    assert_non_null(strstr(manifests->problems->pdata[0], "node groups are not supported"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_that_is_refused_is_refused_in_a_snapshot_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
