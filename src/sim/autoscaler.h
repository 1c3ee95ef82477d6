/* A stand-in for Cluster Autoscaler on the virtual clock. The machine's nodes are the most that it can add. It goes by
 * what the real one reads: pods that say Unschedulable, their nominations, and whether they seem to fit. */
#pragma once

#include "model/effect.h"
#include "sim/machine.h"

struct autoscaler_options {
    uint32_t min_nodes; /* Of each pool: they are there from the start, and stay. */
    int64_t delay_ms;   /* From an order to its node. */
    void (*set_node)(const struct node_spec *node, bool is_present, void *context);
    void *context;
};

struct autoscaler;

/* Borrows the machine, and the cluster that `set_node` changes. It adds the first nodes at once. */
struct autoscaler *autoscaler_create(const struct machine *machine, const struct cluster *cluster,
                                     const struct autoscaler_options *options);
void autoscaler_destroy(struct autoscaler *autoscaler); /* Accepts NULL. */

/* An EFFECT_POD_WAITS, for a pod that may use only that pool, or with NULL any. */
void autoscaler_note_waiting(struct autoscaler *autoscaler, const struct effect *effect, const struct pool *pool);
void autoscaler_note_pod(struct autoscaler *autoscaler, const struct pod_spec *pod); /* It is bound, or gone. */

int64_t autoscaler_next_ms(const struct autoscaler *autoscaler);    /* Or NEVER. */
void autoscaler_run(struct autoscaler *autoscaler, int64_t now_ms); /* Does what is due. */

struct node_counts {
    uint32_t present, idle; /* An idle node is present, and has no pod. */
};
struct node_counts autoscaler_count_nodes(const struct autoscaler *autoscaler);
