/* Runs a range of seeds, or one with its history. */
#include "world.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

enum { DEFAULT_SEEDS = 300, REPLAY_EVERY = 20 };

/* These have found bugs, and run with the default seeds. A change to what the model draws makes them ordinary again. */
static const uint32_t telling_seeds[] = {
    10502, /* A rejected member is deleted before the next pass. */
    13854, /* A gang starts in another rack while the eviction of an old member may yet be refused. */
    38073, /* An undo while a member of an earlier run is stranded on a vanished node. */
    52243, /* A higher priority takes the room that its queue has reclaimed; a quorum costs more than its least. */
    61413, /* One eviction of a victim is refused. */
    71145, /* In each of two queues a small gang reclaims, and a large one preempts it. */
    77445, /* A pod that is newer than a start makes the gang whole, and is deleted. */
    99121, /* The only binding of a start arrives after the successor's first pass. */
};

static const char *const fault_names[FAULT_COUNT] = {
    [FAULT_REPEATED_EVENT] = "repeated events",
    [FAULT_RELIST] = "relists",
    [FAULT_LOST_REQUEST] = "lost requests",
    [FAULT_LOST_REPLY] = "lost replies",
    [FAULT_LATE_REQUEST] = "late requests",
    [FAULT_REFUSAL] = "refusals",
    [FAULT_CRASH] = "crashes",
    [FAULT_NODE_LOST] = "nodes lost or added",
    [FAULT_NODE_CORDONED] = "cordons",
    [FAULT_REJECTION] = "kubelet rejections",
    [FAULT_POD_LOST] = "pods lost",
    [FAULT_HANGING_POD] = "pods that hang",
    [FAULT_NAME_REUSED] = "names reused",
    [FAULT_RESIZE] = "resizes",
    [FAULT_QUEUE_EDIT] = "queue edits",
    [FAULT_POLICY_EDIT] = "policy edits",
    [FAULT_SECOND_SCHEDULER] = "moves of a second scheduler",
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
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_set_death_callback(tell_seed);
#else
    signal(SIGSEGV, die_of_signal);
#endif
}

static bool print_count(const char *name, uint64_t count)
{
    printf("%12" G_GUINT64_FORMAT "  %s\n", count, name);
    return count > 0;
}

/* False if something never happened. */
static bool print_tally(const struct tally *tally)
{
    bool all = print_count("steps", tally->steps);
    all &= print_count("rebuilds of the cluster from scratch", tally->rebuilds);
    all &= print_count("bindings", tally->bindings);
    all &= print_count("jobs finished", tally->jobs_finished);
    all &= print_count("passes with a hold", tally->passes_with_holds);
    all &= print_count("pods preempted", tally->evictions[EVICTION_PREEMPT]);
    all &= print_count("pods reclaimed", tally->evictions[EVICTION_RECLAIM]);
    all &= print_count("pods undone", tally->evictions[EVICTION_UNDO]);
    all &= print_count("pods released", tally->evictions[EVICTION_RELEASE]);
    for (int fault = 0; fault < FAULT_COUNT; fault++)
        all &= print_count(fault_names[fault], tally->faults[fault]);
    return all;
}

static void run_seed(uint32_t seed, bool verbose, struct tally *tally)
{
    g_snprintf(last_words, sizeof last_words, "FAILED at seed %u: the program died\n", seed);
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
    const GOptionEntry entries[] = {
        {"seeds", 0, 0, G_OPTION_ARG_INT, &seeds, "How many seeds to run", "N"},
        {"first", 0, 0, G_OPTION_ARG_INT, &first, "The first of them", "SEED"},
        {"seed", 0, 0, G_OPTION_ARG_INT, &only, "Run only this one, and print all that happens", "SEED"},
        {NULL},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) error = NULL;
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error)) {
        fprintf(stderr, "%s\n", error->message);
        return 2;
    }

    setvbuf(stdout, NULL, _IOLBF, 0);
    tell_seed_on_death();
    struct tally tally = {0};
    if (only) {
        run_seed(only, true, &tally);
        return EXIT_SUCCESS;
    }
    for (int i = 0; i < seeds; i++)
        run_seed((uint32_t)first + i, false, &tally);
    for (size_t i = 0; i < G_N_ELEMENTS(telling_seeds); i++)
        run_seed(telling_seeds[i], false, &(struct tally){0});
    printf("%d seeds passed, with:\n", seeds);
    if (print_tally(&tally) || seeds < DEFAULT_SEEDS)
        return EXIT_SUCCESS;
    puts("FAILED: what has a count of 0 was not tested");
    return EXIT_FAILURE;
}
