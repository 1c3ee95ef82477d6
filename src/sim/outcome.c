#include "sim/outcome.h"

#include "base/containers.h"

enum { TIMELINE_STEPS_MAX = 512 };
#define SLOWDOWN_LEAST_RUN_MS (10 * SECOND_MS)

uint32_t outcome_size_class(uint32_t size)
{
    uint32_t size_class = 0;
    while (size_class + 1 < OUTCOME_SIZE_CLASSES && size >= outcome_class_smallest(size_class + 1))
        size_class++;
    return size_class;
}

uint32_t outcome_class_smallest(uint32_t size_class)
{
    return size_class ? (1U << 2 * (size_class - 1)) + 1 : 1;
}

static bool is_wide(const struct outcome *outcome, const struct trace_job *job)
{
    return 2 * (int64_t)job->size >= outcome->capacity;
}

static void open_account(struct outcome *outcome, enum account_kind kind, const char *name)
{
    *SLICE_APPEND(outcome->arena, outcome->by[kind]) = (struct account){
        arena_string(outcome->arena, name),
        .use_ms = ARENA_NEW(outcome->arena, double, 1 + outcome->trace->extras.count),
    };
}

struct outcome *outcome_create(const struct trace *trace, const struct machine *machine)
{
    struct arena *arena = arena_create();
    struct outcome *outcome = ARENA_NEW(arena, struct outcome, 1);
    *outcome = (struct outcome){
        .arena = arena,
        .trace = trace,
        .resource = arena_hold(arena, machine->resource),
        .nodes = machine->all.nodes,
        .capacity = machine->all.capacity,
        .jobs = ARENA_NEW(arena, struct job_outcome, trace->jobs->len),
        .timeline = {.step_ms = 15 * SECOND_MS, .steps = g_array_new(false, true, sizeof(struct load))},
    };
    for (uint32_t i = 0; i < trace->jobs->len; i++)
        outcome->jobs[i].wait_ms = NEVER;
    ARRAY_FOR_EACH (const char, name, trace->queues.names)
        open_account(outcome, BY_QUEUE, name);
    ARRAY_FOR_EACH (const char, name, trace->users.names)
        open_account(outcome, BY_USER, name);
    ARRAY_FOR_EACH (const struct pool, pool, machine->cluster->pools)
        open_account(outcome, BY_POOL, symbol_text(pool->name));
    return outcome;
}

void outcome_destroy(struct outcome *outcome)
{
    if (!outcome)
        return;
    g_array_unref(outcome->timeline.steps);
    arena_destroy(outcome->arena);
}

static struct account *account_of(const struct outcome *outcome, enum account_kind kind, const struct trace_job *job,
                                  uint32_t pool)
{
    return &outcome->by[kind].items[kind == BY_QUEUE ? job->queue : kind == BY_USER ? job->user : pool];
}

void outcome_charge(struct outcome *outcome, const struct trace_job *job, uint32_t pool, amounts requests,
                    int64_t run_ms)
{
    for (uint32_t i = 0; i <= outcome->trace->extras.count; i++) {
        symbol resource = i ? outcome->trace->extras.items[i - 1].name : outcome->resource;
        double use_ms = (double)amounts_get(requests, resource) / (double)resource_unit(resource) * (double)run_ms;
        for (int kind = 0; kind < ACCOUNT_KINDS; kind++)
            account_of(outcome, kind, job, pool)->use_ms[i] += use_ms;
    }
}

static void load_add(struct load *sum, const struct load *load, double weight)
{
    for (int i = 0; i < OUTCOME_SIZE_CLASSES; i++)
        sum->used[i] += load->used[i] * weight;
    sum->idle_held += load->idle_held * weight;
    sum->waiting_jobs += load->waiting_jobs * weight;
}

static void timeline_coarsen(struct timeline *timeline)
{
    struct load *steps = &g_array_index(timeline->steps, struct load, 0);
    for (uint32_t i = 0; i < timeline->steps->len; i++) {
        struct load step = steps[i];
        steps[i] = (struct load){0};
        load_add(&steps[i / 2], &step, 0.5);
    }
    g_array_set_size(timeline->steps, (timeline->steps->len + 1) / 2);
    timeline->step_ms *= 2;
}

void outcome_record(struct outcome *outcome, const struct load *load, int64_t until_ms)
{
    struct timeline *timeline = &outcome->timeline;
    while (until_ms > timeline->step_ms * TIMELINE_STEPS_MAX)
        timeline_coarsen(timeline);
    while (timeline->until_ms < until_ms) {
        int64_t step = timeline->until_ms / timeline->step_ms;
        int64_t end_ms = MIN(until_ms, (step + 1) * timeline->step_ms);
        g_array_set_size(timeline->steps, step + 1);
        load_add(&g_array_index(timeline->steps, struct load, step), load,
                 (double)(end_ms - timeline->until_ms) / (double)timeline->step_ms);
        timeline->until_ms = end_ms;
    }
}

static int compare_waits(gconstpointer a, gconstpointer b)
{
    int64_t first = (*(struct job_outcome *const *)a)->wait_ms, second = (*(struct job_outcome *const *)b)->wait_ms;
    return COMPARE(first, second);
}

static void summary_count(struct wait_summary *summary, const struct job_outcome *job G_GNUC_UNUSED)
{
    summary->jobs++;
}

/* Takes jobs in order of wait, once all are counted. */
static void summary_take(struct wait_summary *summary, const struct job_outcome *job)
{
    double seconds = (double)job->wait_ms / SECOND_MS;
    double slowdown = (double)(job->wait_ms + job->run_ms) / (double)MAX(job->run_ms, SLOWDOWN_LEAST_RUN_MS);
    summary->mean_seconds += seconds / summary->jobs;
    summary->mean_bounded_slowdown += MAX(slowdown, 1) / summary->jobs;
    if (summary->taken < summary->jobs * 0.5)
        summary->median_seconds = seconds;
    if (summary->taken < summary->jobs * 0.95)
        summary->p95_seconds = seconds;
    summary->max_seconds = seconds;
    summary->taken++;
}

static void visit_summaries(struct outcome *outcome, const struct job_outcome *result,
                            void (*visit)(struct wait_summary *, const struct job_outcome *))
{
    const struct trace_job *job = trace_job(outcome->trace, result - outcome->jobs);
    visit(&outcome->all, result);
    if (job->size)
        visit(&outcome->by_size[outcome_size_class(job->size)], result);
    if (is_wide(outcome, job))
        visit(&outcome->wide, result);
    if (result->within_share)
        visit(&outcome->within_share, result);
    for (int kind = 0; kind < ACCOUNT_KINDS; kind++)
        visit(&account_of(outcome, kind, job, result->pool)->waits, result);
}

void outcome_summarise(struct outcome *outcome)
{
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    double work_ms = outcome->lost_ms;
    for (uint32_t i = 0; i < outcome->trace->jobs->len; i++) {
        const struct trace_job *job = trace_job(outcome->trace, i);
        struct job_outcome *result = &outcome->jobs[i];
        if (result->wait_ms == NEVER)
            continue;
        g_ptr_array_add(ended, result);
        visit_summaries(outcome, result, summary_count);
        outcome->span_ms = MAX(outcome->span_ms, job->submit_ms + result->wait_ms + result->run_ms);
        work_ms += (double)result->run_ms * job->size;
    }
    g_ptr_array_sort(ended, compare_waits);
    ARRAY_FOR_EACH (const struct job_outcome, result, ended)
        visit_summaries(outcome, result, summary_take);

    struct load total = {0};
    for (uint32_t i = 0; i < outcome->timeline.steps->len; i++)
        load_add(&total, &g_array_index(outcome->timeline.steps, struct load, i), (double)outcome->timeline.step_ms);
    double room_ms = (double)outcome->capacity * (double)MAX(outcome->span_ms, 1);
    outcome->utilisation = work_ms / room_ms;
    outcome->lost_share = outcome->lost_ms / room_ms;
    outcome->idle_held_share = total.idle_held / room_ms;
}
