/* A reason is written again when its subject changes, and not when only its figures do. */
#include "support/rig.h"

TEST(reasons_differ_when_their_subjects_do)
{
    static const struct {
        const char *first, *second;
        bool are_alike;
    } cases[] = {
        {"the room that it needs is held for ml/job-1", "the room that it needs is held for ml/job-2", false},
        {"the room that it needs is held for 1/job", "the room that it needs is held for 2/job", false},
        {"queue 1 is closed", "queue 2 is closed", false},
        {"pod 1-worker: bad", "pod 2-worker: bad", false},
        {"too little nvidia.com/mig-1g.5gb", "too little nvidia.com/mig-2g.5gb", false},
        {"too little hugepages-1Gi", "too little hugepages-2Gi", false},
        {"waiting for pods: 3 of 8 exist", "waiting for pods: 12 of 16 exist", true},
        {"it needs 500m cpu (3 nodes)", "it needs 2 cpu (14 nodes)", true},
        {"expected start 2026-03-01T14:00:00Z", "expected start 2026-03-01T15:00:00Z", true},
        {"expected start 2026-03-01T14:00:00Z", "expected start unknown", false},
        {"no room; expected start unknown", "no room; place 2 in line, expected start unknown", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        if ((reason_digest("", cases[i].first) == reason_digest("", cases[i].second)) != cases[i].are_alike)
            fail_msg("\"%s\" and \"%s\"", cases[i].first, cases[i].second);
}

TEST(a_gang_and_its_pods_are_told_of_a_new_holder)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    rig_nodes(rig, 2, 1);
    SUBMIT(rig, "runs", 1);
    SUBMIT(rig, "job-1", 2);
    SUBMIT(rig, "job-2", 2);
    SUBMIT(rig, "small", 1);
    assert_waits(rig, "small", CAUSE_BEHIND_HOLD, "default/job-1");
    uint64_t told = ((const struct pod_spec *)rig_find(rig, OBJECT_POD, "small-0"))->condition_digest;
    rig_end(rig, "job-1");
    rig_wait(rig, MINUTE_MS);
    assert_waits(rig, "small", CAUSE_BEHIND_HOLD, "default/job-2");
    assert_int_not_equal(((const struct pod_spec *)rig_find(rig, OBJECT_POD, "small-0"))->condition_digest, told);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reasons_differ_when_their_subjects_do),
        cmocka_unit_test(a_gang_and_its_pods_are_told_of_a_new_holder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
