/* A gang's states: each arrow of the diagram in docs/architecture.md, and what holds for any facts. */
#include "sched/lifecycle/state.h"
#include "support/test.h"

enum { QUORUM = 4, STATE_COUNT = STATE_RESIZED + 1 };

static const struct member_counts none = {.needed = 4, .unbound = 4};
static const struct member_counts waiting = {.waiting = 4, .needed = 4, .unbound = 4};
static const struct member_counts assumed = {.allocated = 4, .assumed = 4, .unbound = 4};
static const struct member_counts whole = {.allocated = 4, .bound = 4};
static const struct member_counts one_lost = {.allocated = 3, .bound = 3, .needed = 1, .unbound = 1};
static const struct member_counts one_replaced = {.allocated = 4, .bound = 3, .assumed = 1, .unbound = 1};
static const struct member_counts rolling = {.allocated = 3, .bound = 3, .live_peers = 1, .needed = 1, .unbound = 1};
static const struct member_counts leaving = {.leaving = 4, .needed = 4, .unbound = 4};
static const struct member_counts half_done = {.allocated = 2, .bound = 2, .credited = 2};
static const struct member_counts done = {.credited = 4};
static const struct member_counts failed = {.failed = 4, .needed = 4, .unbound = 4};

#define OVERDUE .grace_is_over = true, .may_be_deleted = true

TEST(each_arrow_of_the_diagram)
{
    static const struct {
        const char *when;
        enum state from, to;
        struct state_facts facts;
    } cases[] = {
        {"too few pods", STATE_BLOCKED, STATE_BLOCKED, {&none}},
        {"its pods come", STATE_BLOCKED, STATE_PENDING, {&waiting, .asks = true}},
        {"minResources fit", STATE_PENDING, STATE_ADMITTED, {&none, .is_admitted = true}},
        {"its pods come after admission", STATE_ADMITTED, STATE_PENDING, {&waiting, .is_admitted = true, .asks = true}},
        {"victims are chosen", STATE_PENDING, STATE_PREEMPTING, {&waiting, .asks = true, .preempts = true}},
        {"victims time out", STATE_PREEMPTING, STATE_PENDING, {&waiting, .asks = true}},
        {"victims have left", STATE_PREEMPTING, STATE_BINDING, {&assumed}},
        {"placed", STATE_PENDING, STATE_BINDING, {&assumed, .is_starting = true}},
        {"placed with volumes", STATE_PENDING, STATE_PREBIND, {&assumed, .awaits_prebind = true}},
        {"volumes are ready", STATE_PREBIND, STATE_BINDING, {&assumed}},
        {"volumes fail", STATE_PREBIND, STATE_BACKOFF, {&waiting, .backs_off = true}},
        {"the back-off ends", STATE_BACKOFF, STATE_PENDING, {&waiting, .asks = true}},
        {"all are bound", STATE_BINDING, STATE_BOUND, {&whole, .is_starting = true}},
        {"a binding is refused", STATE_BINDING, STATE_REPAIRING, {&one_lost, .is_starting = true}},
        {"a kubelet rejects one", STATE_BOUND, STATE_REPAIRING, {&one_lost, .is_starting = true}},
        {"all have run", STATE_BOUND, STATE_RUNNING, {&whole}},
        {"a member is lost", STATE_RUNNING, STATE_REPAIRING, {&one_lost}},
        {"its replacement is placed", STATE_REPAIRING, STATE_REPAIRING, {&one_replaced}},
        {"its replacement is bound", STATE_REPAIRING, STATE_RUNNING, {&whole}},
        {"no replacement comes", STATE_REPAIRING, STATE_DEGRADED, {&one_lost, OVERDUE}},
        {"survivors are released", STATE_REPAIRING, STATE_EVICTING, {&one_lost, OVERDUE, .releases_survivors = true}},
        {"a start is undone", STATE_REPAIRING, STATE_EVICTING, {&one_lost, OVERDUE, .is_starting = true}},
        {"an answer is awaited",
         STATE_REPAIRING,
         STATE_REPAIRING,
         {&one_lost, OVERDUE, .is_starting = true, .must_wait = true}},
        {"a rolling update", STATE_REPAIRING, STATE_REPAIRING, {&rolling, OVERDUE, .is_starting = true}},
        {"bare pods", STATE_REPAIRING, STATE_STUCK, {&one_lost, .grace_is_over = true, .is_starting = true}},
        {"a stuck gang is whole", STATE_STUCK, STATE_BOUND, {&whole, .is_starting = true}},
        {"a degraded gang is whole", STATE_DEGRADED, STATE_RUNNING, {&whole}},
        {"no member is left", STATE_DEGRADED, STATE_BLOCKED, {&none}},
        {"the quorum is raised", STATE_RUNNING, STATE_RESIZED, {&one_lost, .quorum_has_risen = true}},
        {"a resized gang is never released",
         STATE_RESIZED,
         STATE_RESIZED,
         {&one_lost, OVERDUE, .releases_survivors = true}},
        {"the new quorum is bound", STATE_RESIZED, STATE_RUNNING, {&whole}},
        {"chosen as a victim", STATE_RUNNING, STATE_EVICTING, {&leaving, .awaits_eviction = true, .was_evicted = true}},
        {"every eviction is refused", STATE_EVICTING, STATE_RUNNING, {&whole}},
        {"the undone have gone", STATE_EVICTING, STATE_BACKOFF, {&none, .backs_off = true, .was_evicted = true}},
        {"victims have failed", STATE_EVICTING, STATE_BLOCKED, {&failed, .was_evicted = true}},
        {"members succeed", STATE_RUNNING, STATE_FINISHING, {&half_done}},
        {"the last succeeds", STATE_FINISHING, STATE_FINISHED, {&done}},
        {"all fail by themselves", STATE_RUNNING, STATE_FINISHED, {&failed}},
        {"its pods are deleted", STATE_FINISHED, STATE_FINISHED, {&none}},
        {"it is run again", STATE_FINISHED, STATE_PENDING, {&waiting, .asks = true}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct state_facts facts = cases[i].facts;
        facts.quorum = QUORUM;
        enum state next = state_next(cases[i].from, &facts);
        if (next != cases[i].to)
            fail_msg("%s: state %d, want %d", cases[i].when, next, cases[i].to);
    }
}

static void check_any(enum state from, const struct state_facts *facts)
{
    const struct member_counts *counts = facts->counts;
    enum state next = state_next(from, facts);
    if (next == STATE_EVICTING && counts->allocated) {
        assert_true(state_is_short(from) && counts->needed && !counts->live_peers);
        assert_true(facts->grace_is_over && facts->may_be_deleted && !facts->must_wait);
        assert_true(facts->is_starting || facts->releases_survivors);
    }
    if (state_phase(next, facts) == PHASE_RUNNING)
        assert_true(counts->bound && !counts->unbound);
    if (next == STATE_FINISHED)
        assert_true(!counts->allocated && !counts->waiting && (from == STATE_FINISHED || !facts->was_evicted));
}

TEST(only_a_short_gang_is_evicted_and_only_a_whole_one_runs)
{
    const struct member_counts *const all_counts[] = {&none,    &waiting, &assumed,   &whole, &one_lost, &one_replaced,
                                                      &rolling, &leaving, &half_done, &done,  &failed};
    struct state_facts facts = {.quorum = QUORUM};
    bool *const flags[] = {
        &facts.quorum_has_risen, &facts.was_evicted,   &facts.is_admitted,        &facts.asks,
        &facts.backs_off,        &facts.preempts,      &facts.awaits_eviction,    &facts.awaits_prebind,
        &facts.is_starting,      &facts.grace_is_over, &facts.releases_survivors, &facts.may_be_deleted,
        &facts.must_wait};
    for (unsigned bits = 0; bits < 1U << G_N_ELEMENTS(flags); bits++) {
        for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
            *flags[i] = bits >> i & 1;
        for (size_t i = 0; i < G_N_ELEMENTS(all_counts); i++) {
            facts.counts = all_counts[i];
            for (int from = 0; from < STATE_COUNT; from++)
                check_any(from, &facts);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_arrow_of_the_diagram),
        cmocka_unit_test(only_a_short_gang_is_evicted_and_only_a_whole_one_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
