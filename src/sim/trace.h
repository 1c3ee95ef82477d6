/* A list of jobs to replay, read from a file or made up. docs/simulate.md describes the formats. */
#pragma once

#include "base/arena.h"
#include "model/time.h"

#include <stdbool.h>

#define TRACE_BYTES_MAX ((size_t)1 << 30)        /* After decompression. */
#define TRACE_TIME_MAX_MS (400 * 8766 * HOUR_MS) /* 400 years: for run times, and for instants since 1970. */
#define TRACE_GPU_RESOURCE "nvidia.com/gpu"
enum { TRACE_JOB_SIZE_MAX = 1000000, TRACE_QUEUES_MAX = 10000 };

struct trace_job {
    int64_t submit_ms;   /* Since the first job. */
    int64_t run_ms;      /* Above 0. */
    int64_t estimate_ms; /* 0 if the job declares none. */
    uint32_t size;       /* Processors or GPUs; above 0. */
    uint32_t pods;       /* 0 for as few as the nodes allow. */
    uint32_t queue;      /* Its place in trace.queues. */
    int32_t priority;
};

struct trace {
    struct arena *arena;
    GArray *jobs;      /* struct trace_job, in order of submission. Never empty. */
    GPtrArray *queues; /* Names, in order of appearance. */
    GHashTable *queue_places;
    const char *resource;       /* What sizes count: "cpu" or TRACE_GPU_RESOURCE. */
    uint32_t skipped;           /* Rows without a positive run time or size, such as jobs that were cancelled. */
    uint32_t nodes, processors; /* Of the machine, if the file tells; otherwise 0. */
};

/* Either format, gzipped or not. An error names the line and the cause. NULL on failure. */
struct trace *trace_parse(const char *bytes, size_t length, GError **error);

/* A GPU workload of three queues that keeps such a cluster about nine tenths busy. One seed gives one trace. */
struct trace *trace_generate(uint32_t jobs, uint32_t nodes, uint32_t node_size, uint32_t seed);

void trace_write_csv(const struct trace *trace, GString *out);

void trace_destroy(struct trace *trace); /* Accepts NULL. */
typedef struct trace owned_trace;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_trace, trace_destroy)

static inline const struct trace_job *trace_job(const struct trace *trace, uint32_t index)
{
    return &g_array_index(trace->jobs, struct trace_job, index);
}
