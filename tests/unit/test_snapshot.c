#include "api/manifests.h"
#include "api/snapshot.h"
#include "model/cluster.h"
#include "support/test.h"
#include "json/documents.h"

/* Writes the object to a snapshot, and reads that back. */
static const void *pass_through(struct manifests *manifests, enum object_kind kind, const char *yaml)
{
    g_autoptr(owned_documents) documents = documents_open(yaml, strlen(yaml));
    struct json root;
    assert_true(documents_only(documents, &root, NULL));
    g_autoptr(GString) snapshot = g_string_new(NULL);
    snapshot_begin(snapshot, HOUR_MS);
    snapshot_add(snapshot, api_kind_of(&(struct object){.kind = kind}), root);
    snapshot_end(snapshot);
    manifests_read_bytes(manifests, "snapshot", snapshot->str, snapshot->len);
    manifests_finish(manifests, HOUR_MS);
    assert_int_equal(manifests->problems->len, 0);
    return manifests->objects->pdata[0];
}

TEST(a_queue_keeps_its_affinity)
{
    g_auto(owned_config) config = {0};
    assert_true(config_load(&config, (struct config_source){0}, NULL));
    g_autoptr(owned_manifests) manifests = manifests_create(&config);
    const struct queue_spec *queue = pass_through(manifests, OBJECT_QUEUE,
                                                  "{metadata: {name: q}, spec: {affinity: {nodeGroupAffinity: "
                                                  "{requiredDuringSchedulingIgnoredDuringExecution: [a]}}}}");
    assert_non_null(queue->affinity);
    assert_int_equal(queue->affinity->required.count, 1);
    assert_string_equal(symbol_text(queue->affinity->required.items[0]), "a");
}

/* Each case also names a group in every dialect of lower precedence. */
TEST(a_pod_stays_in_the_group_of_the_dialect_that_takes_precedence)
{
#define ANNOTATION "annotations: {scheduling.k8s.io/group-name: volcano}"
#define WORKLOAD "workloadRef: {name: workload, podGroup: a}"
    static const struct {
        enum dialect_id dialect;
        const char *group, *metadata, *spec;
    } cases[] = {
        {DIALECT_COSCHEDULING, "label", "", ""},
        {DIALECT_VOLCANO, "volcano", ANNOTATION, ""},
        {DIALECT_WORKLOAD, "workload", ANNOTATION, WORKLOAD},
        {DIALECT_NATIVE, "native", ANNOTATION, WORKLOAD ", schedulingGroup: {podGroupName: native}"},
    };
    g_auto(owned_config) config = {0};
    assert_true(config_load(&config, (struct config_source){0}, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(owned_manifests) manifests = manifests_create(&config);
        g_autofree char *yaml =
            g_strdup_printf("{metadata: {name: p, labels: {scheduling.x-k8s.io/pod-group: label}, %s},"
                            " spec: {schedulerName: muster, containers: [{name: c}], %s}}",
                            cases[i].metadata, cases[i].spec);
        const struct pod_spec *pod = pass_through(manifests, OBJECT_POD, yaml);
        assert_int_equal(pod->membership.dialect, cases[i].dialect);
        assert_string_equal(symbol_text(pod->membership.group), cases[i].group);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_keeps_its_affinity),
        cmocka_unit_test(a_pod_stays_in_the_group_of_the_dialect_that_takes_precedence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
