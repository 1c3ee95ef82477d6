/* Runs a range of seeds, or one with its history. */
#include "seeds.h"
#include "world.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

enum { DEFAULT_SEEDS = 300, REPLAY_EVERY = 20, SEED_CPU_SECONDS_MAX = 20 };

static const char *const fault_names[FAULT_COUNT] = {
    [FAULT_REPEATED_EVENT] = "repeated events",
    [FAULT_RELIST] = "relists",
    [FAULT_LOST_REQUEST] = "lost requests",
    [FAULT_LOST_REPLY] = "lost replies",
    [FAULT_LATE_REQUEST] = "late requests",
    [FAULT_REFUSAL] = "refusals",
    [FAULT_CRASH] = "crashes",
    [FAULT_RECORD_LOST] = "records of use lost",
    [FAULT_NODE_LOST] = "nodes lost or added",
    [FAULT_NODE_CORDONED] = "cordons",
    [FAULT_NODE_RELABELLED] = "nodes moved to another pool",
    [FAULT_REJECTION] = "kubelet rejections",
    [FAULT_POD_LOST] = "pods lost",
    [FAULT_HANGING_POD] = "pods that hang",
    [FAULT_NAME_REUSED] = "names reused",
    [FAULT_RESIZE] = "resizes",
    [FAULT_QUEUE_EDIT] = "queue edits",
    [FAULT_RESERVATION] = "Reservations made, edited or deleted",
    [FAULT_POLICY_EDIT] = "policy edits",
    [FAULT_SECOND_SCHEDULER] = "moves of a second scheduler",
};

static const char *const excuse_names[EXCUSE_COUNT] = {
    [EXCUSE_GROUP_CHANGED] = "half gangs left: the group was resized or replaced",
    [EXCUSE_LOST_ONCE_BOUND] = "half gangs left: a member was lost once the quorum was bound",
    [EXCUSE_LOST_IN_DOUBT] = "half gangs left: a member was deleted while its binding was in doubt",
    [EXCUSE_LATE_REJECTION] = "half gangs left: a rejection came after the grace",
    [EXCUSE_RESTART_AFTER_LOSS] = "half gangs left: a restart, with the start annotation void",
    [EXCUSE_RESTART_ONCE_BOUND] = "half gangs left: a restart, once the quorum was bound",
    [EXCUSE_SURVIVORS_OF_RESTART] = "half gangs left: survivors not released after a restart",
    [EXCUSE_UNDO_UNDER_OLD_QUORUM] = "pods undone under a quorum that had been lowered",
    [EXCUSE_UNDO_AS_NODE_RETURNS] = "pods undone just as a vanished node came back",
    [EXCUSE_RACE] = "bindings that overfill a node, for what Muster had not heard",
    [EXCUSE_NODE_GONE] = "bindings given up without an answer, since the node was gone",
    [EXCUSE_REST_OF_VICTIM] = "pods evicted for nobody, after a refused eviction",
};

static char last_words[64];

static void tell_seed(void)
{
    if (write(STDOUT_FILENO, last_words, strlen(last_words)) < 0)
        _Exit(EXIT_FAILURE);
}

static void die_of_signal(int number)
{
    tell_seed();
    signal(number, SIG_DFL);
    raise(number);
}

static void tell_seed_on_death(void)
{
    signal(SIGABRT, die_of_signal);
    signal(SIGPROF, die_of_signal);
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_set_death_callback(tell_seed);
#else
    signal(SIGSEGV, die_of_signal);
#endif
}

/* False if something never happened. */
static bool print_tally(const struct tally *tally)
{
    bool all = print_count("steps", tally->steps);
    all &= print_count("rebuilds of the cluster from scratch", tally->rebuilds);
    all &= print_count("bindings", tally->bindings);
    all &= print_count("jobs finished", tally->jobs_finished);
    all &= print_count("passes with a hold", tally->passes_with_holds);
    all &= print_count("decisions that had to respect a hold", tally->bindings_beside_holds);
    all &= print_count("of them one for a gang that asks for nodes", tally->bindings_beside_scale_ups);
    print_count("holds over the budget for idle room", tally->eased_holds); /* Too rare to count on. */
    all &= print_count("backfills", tally->backfills);
    all &= print_count("waiting gangs searched for room", tally->waits_judged);
    all &= print_count("records of use compared with the ledger", tally->records);
    all &= print_count("pods evicted under a budget", tally->evictions_under_budget);
    all &= print_count("pods evicted for an overrun", tally->evictions[EVICTION_OVERRUN]);
    all &= print_count("pods preempted", tally->evictions[EVICTION_PREEMPT]);
    all &= print_count("pods reclaimed", tally->evictions[EVICTION_RECLAIM]);
    all &= print_count("of them on a cluster with pools", tally->reclaims_among_pools);
    all &= print_count("preemptions for extra members", tally->preemptions_for_extras);
    all &= print_count("pods evicted for a Reservation", tally->evictions[EVICTION_RESERVATION]);
    all &= print_count("pods undone", tally->evictions[EVICTION_UNDO]);
    all &= print_count("pods released", tally->evictions[EVICTION_RELEASE]);
    for (int fault = 0; fault < FAULT_COUNT; fault++)
        all &= print_count(fault_names[fault], tally->faults[fault]);
    puts("and these exceptions:");
    for (int excuse = EXCUSE_NONE + 1; excuse < EXCUSE_COUNT; excuse++)
        print_count(excuse_names[excuse], tally->excuses[excuse]);
    return all;
}

static void run_seed(uint32_t seed, bool verbose, struct tally *tally)
{
    g_snprintf(last_words, sizeof last_words, "FAILED at seed %u: the program died or hung\n", seed);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = SEED_CPU_SECONDS_MAX}, NULL);
    size_t symbols_before = symbol_count();
    uint64_t history = world_run(seed, verbose, tally);
    size_t symbols_after = symbol_count(); /* The process keeps a few for good, once it has first needed them. */
    if (seed % REPLAY_EVERY != 0 && symbols_after == symbols_before)
        return;
    if (world_run(seed, false, &(struct tally){0}) != history)
        world_fail(&(struct world){.seed = seed}, "not deterministic: a second run has other effects");
    if (symbol_count() != symbols_after)
        world_fail(&(struct world){.seed = seed}, "leak: symbols outlive the core");
}

int main(int argc, char **argv)
{
    int first = 1, seeds = DEFAULT_SEEDS, only = 0;
    if (!read_seed_flags(argc, argv, &first, &seeds, &only))
        return 2;
    tell_seed_on_death();
    struct tally tally = {0};
    if (only) {
        run_seed(only, true, &tally);
        return EXIT_SUCCESS;
    }
    for (int i = 0; i < seeds; i++)
        run_seed((uint32_t)first + i, false, &tally);
    printf("%d seeds passed, with:\n", seeds);
    if (print_tally(&tally) || seeds < DEFAULT_SEEDS)
        return EXIT_SUCCESS;
    puts("FAILED: what has a count of 0 was not tested");
    return EXIT_FAILURE;
}
