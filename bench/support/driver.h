/* Drives a core as the scheduler's loop would, before an API server that agrees at once to all that it is asked. Time
 * passes only when the benchmark says so. */
#pragma once

#include "sched/core/view.h"
#include "support/scene.h"

enum { NODES_PER_RACK = 20, GPUS_PER_NODE = 8 };
#define RACK "example.com/rack"

/* It owns all that it points to. */
struct driver {
    struct core *core;
    struct arena *arena;
    GRand *random;
    int64_t now_ms, wake_at_ms;
    uint32_t serial;
    GPtrArray *bound; /* Pod specs, in the order of their bindings. */

    uint32_t evictions, status_writes;
    double pass_us, longest_pass_us; /* CPU time. */
};

struct driver driver_create(bool preemption);
void driver_clear(struct driver *driver);
typedef struct driver owned_driver;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_driver, driver_clear)

void driver_put(struct driver *driver, void *spec); /* And releases it. */
void driver_delete(struct driver *driver, const void *spec);
void driver_settle(struct driver *driver);                    /* Runs passes until none is due. */
void driver_wait(struct driver *driver, int64_t duration_ms); /* And each pass that falls due meanwhile. */
void driver_expect_bound(const struct driver *driver, uint32_t count);

const char *driver_name(struct driver *driver, const char *prefix); /* One that has not been used. */
void driver_put_nodes(struct driver *driver, uint32_t count, uint32_t pools);
void driver_put_queue(struct driver *driver, const char *name, const char *parent);
/* Consumes the draft. With no group, each pod is a gang of one. */
void driver_put_members(struct driver *driver, const char *group, struct shape *draft, uint32_t count,
                        int32_t priority);
void driver_put_gang(struct driver *driver, struct group_spec *group, struct size size); /* And its quorum of pods. */
struct group_spec *driver_draft_group(struct driver *driver, uint32_t members, const char *queue);
void driver_fill(struct driver *driver, struct size size, uint32_t count); /* With single pods, which must all start. */

struct size driver_draw_size(struct driver *driver); /* Of the shapes that kube-scheduler is given in stock.py. */
/* Gangs of 1 to 32, of which every third has a leader of another shape. They are dealt to the queues q0, q1 and so on,
 * unless there are none. */
void driver_put_mixed_gangs(struct driver *driver, uint32_t pods, uint32_t queues);
