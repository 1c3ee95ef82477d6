/* A made-up workload with the traits that make gang scheduling hard: many small jobs and a few very wide ones, run
 * times that span three orders of magnitude, generous estimates, and busy days between quiet nights. */
#include "sim/trace_internal.h"

#include "base/saturate.h"

#include <math.h>

#define LOAD 0.9
#define DAY_MS (24 * HOUR_MS)
#define DAILY_SWING 0.5 /* Arrivals are this much above their mean by day, and below it by night. */

static const struct team {
    const char *queue;
    double share;         /* Of the jobs. */
    double several_nodes; /* The share of its jobs that need whole nodes. */
    int64_t shortest_ms, longest_ms;
    int32_t priority;
} teams[] = {
    {"research", 0.6, 0.05, 2 * MINUTE_MS, 8 * HOUR_MS, 0},
    {"training", 0.15, 0.7, 20 * MINUTE_MS, 12 * HOUR_MS, 0},
    {"evaluation", 0.25, 0.02, MINUTE_MS, HOUR_MS, 100},
};

static const struct team *draw_team(GRand *random)
{
    const struct team *team = teams;
    for (double rest = g_rand_double(random); rest > team->share && team < teams + G_N_ELEMENTS(teams) - 1; team++)
        rest -= team->share;
    return team;
}

/* A power of two up to `most`; each is less likely than the one before. */
static uint32_t draw_power_of_two(GRand *random, uint32_t most)
{
    uint32_t size = 1;
    while (size * 2 <= most && g_rand_double(random) < 0.6)
        size *= 2;
    return size;
}

static struct trace_job draw_job(GRand *random, const struct team *team, uint32_t nodes, uint32_t node_size)
{
    struct trace_job job = {.priority = team->priority};
    if (g_rand_double(random) < team->several_nodes)
        job.size = node_size * draw_power_of_two(random, MIN(nodes * 3 / 4, TRACE_JOB_SIZE_MAX / node_size));
    else
        job.size = draw_power_of_two(random, node_size / 2);

    double spread = (double)team->longest_ms / (double)team->shortest_ms;
    job.run_ms = llround((double)team->shortest_ms * pow(spread, g_rand_double(random)) / SECOND_MS) * SECOND_MS;
    int64_t padded_ms = llround((double)job.run_ms * g_rand_double_range(random, 1, 3));
    job.estimate_ms = (padded_ms / (10 * MINUTE_MS) + 1) * 10 * MINUTE_MS;
    return job;
}

/* The first users are the busiest: the nth sends about 1/n of what the first does. */
static char *draw_user(GRand *random, const struct team *team, uint32_t users)
{
    return users ? g_strdup_printf("%s-%u", team->queue, (uint32_t)pow(users + 1, g_rand_double(random)))
                 : g_strdup("");
}

/* From half to one and a half times the job's part of its nodes, in eighths, but no more than they have. */
static int64_t draw_extra(GRand *random, struct amount per_node, uint32_t size, uint32_t node_size)
{
    wide_int eighths = g_rand_int_range(random, 4, 13), nodes = (size - 1) / node_size + 1;
    return saturate(MIN(per_node.value * eighths * size / 8 / node_size, per_node.value * nodes));
}

static uint32_t least_loaded(const struct trace_recipe *recipe, const double *work_ms)
{
    uint32_t best = 0;
    double least = INFINITY;
    for (uint32_t i = 0; i < recipe->pools.count; i++) {
        double load = work_ms[i] / recipe->pools.items[i].nodes / recipe->pools.items[i].node_size;
        best = load < least ? i : best;
        least = fmin(least, load);
    }
    return best;
}

struct trace *trace_generate(const struct trace_recipe *recipe)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(recipe->seed);
    g_autoptr(GRand) for_users = g_rand_new_with_seed_array((guint32[]){recipe->seed, 1}, 2);
    g_autoptr(GRand) for_extras = g_rand_new_with_seed_array((guint32[]){recipe->seed, 2}, 2);
    g_autofree double *work_ms = g_new0(double, recipe->pools.count);
    struct trace *trace = trace_create(TRACE_GPU_RESOURCE, recipe->extras);
    for (uint32_t i = 0; i < recipe->jobs; i++) {
        uint32_t place = least_loaded(recipe, work_ms);
        const struct trace_pool *pool = &recipe->pools.items[place];
        const struct team *team = draw_team(random);
        struct trace_job job = draw_job(random, team, pool->nodes, pool->node_size);
        int64_t extras[TRACE_EXTRAS_MAX];
        for (uint32_t j = 0; j < recipe->extras.count; j++)
            extras[j] = draw_extra(for_extras, recipe->extras.items[j], job.size, pool->node_size);
        job.extras = extras;
        work_ms[place] += (double)job.run_ms * job.size;
        g_autofree char *user = draw_user(for_users, team, recipe->users);
        trace_add_job(trace, job, (struct job_names){team->queue, user, pool->name, "", ""}, NULL);
    }

    double all_ms = 0, busy = 0;
    for (uint32_t i = 0; i < recipe->pools.count; i++) {
        all_ms += work_ms[i];
        busy += LOAD * recipe->pools.items[i].nodes * recipe->pools.items[i].node_size;
    }
    double mean_gap_ms = all_ms / busy / recipe->jobs, now_ms = 0;
    for (uint32_t i = 0; i < recipe->jobs; i++) {
        g_array_index(trace->jobs, struct trace_job, i).submit_ms = llround(now_ms / SECOND_MS) * SECOND_MS;
        double rate = 1 + DAILY_SWING * sin(2 * G_PI * now_ms / DAY_MS);
        now_ms -= mean_gap_ms / rate * log(1 - g_rand_double(random));
    }
    return trace;
}
