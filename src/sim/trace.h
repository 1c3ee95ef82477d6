/* A list of jobs to replay, read from a file or made up. docs/simulate.md describes the formats. */
#pragma once

#include "base/arena.h"
#include "model/resource.h"
#include "model/time.h"

#include <stdbool.h>

#define TRACE_BYTES_MAX ((size_t)1 << 30)        /* After decompression. */
#define TRACE_TIME_MAX_MS (400 * 8766 * HOUR_MS) /* 400 years: for run times, and for instants since 1970. */
#define TRACE_GPU_RESOURCE "nvidia.com/gpu"
enum { TRACE_JOB_SIZE_MAX = 1000000, TRACE_QUEUES_MAX = 10000, TRACE_EXTRAS_MAX = 16 };

struct trace_job {
    int64_t submit_ms;          /* Since the first job. */
    int64_t run_ms;             /* Above 0. */
    int64_t estimate_ms;        /* 0 if the job declares none. */
    const int64_t *extras;      /* For the whole job, in the order of trace.extras. */
    uint32_t size;              /* Processors or GPUs; above 0, unless it asks for an extra. */
    uint32_t pods;              /* 0 for as few as the nodes allow. */
    uint32_t queue, user, pool; /* Places among the trace's names. */
    uint32_t person, name;      /* Likewise. */
    int32_t priority;
};

struct trace_names {
    GPtrArray *names; /* In order of appearance. */
    GHashTable *places;
};

struct trace {
    struct arena *arena;
    GArray *jobs;                     /* struct trace_job, in order of submission. Never empty. */
    struct trace_names queues, users; /* "default" where a job names none. */
    struct trace_names pools;         /* "" for any. */
    struct trace_names people;        /* Users within a namespace; "" unless a job names both. */
    struct trace_names job_names;     /* "" where a job has none. */
    amounts extras;                   /* The resources that jobs ask for besides their size. Only the names count. */
    const char *resource;             /* What sizes count: "cpu" or TRACE_GPU_RESOURCE. */
    uint32_t skipped;                 /* Rows without a positive run time or size, such as jobs that were cancelled. */
    uint32_t nodes, processors;       /* Of the machine, if the file tells; otherwise 0. */
};

/* Any of the formats. It must give the `extras`. An error names the line and the cause. NULL on failure. */
struct trace *trace_parse(const char *bytes, size_t length, amounts extras, GError **error);

struct trace_pool {
    const char *name; /* "" for the whole cluster. */
    uint32_t nodes, node_size;
};

struct trace_recipe {
    uint32_t jobs, seed;
    uint32_t users;                 /* In each queue, or 0. */
    SLICE(struct trace_pool) pools; /* At least one. */
    amounts extras;                 /* What a node has of each. */
};

/* A GPU workload of three queues that keeps each pool about nine tenths busy. One recipe gives one trace, and users
 * and extras change nothing else of it. */
struct trace *trace_generate(const struct trace_recipe *recipe);

void trace_write_csv(const struct trace *trace, GString *out);

void trace_destroy(struct trace *trace); /* Accepts NULL. */
typedef struct trace owned_trace;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_trace, trace_destroy)

static inline const struct trace_job *trace_job(const struct trace *trace, uint32_t index)
{
    return &g_array_index(trace->jobs, struct trace_job, index);
}
