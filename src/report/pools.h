/* Pools as reports show them, and what queues use in them. */
#pragma once

#include "model/cluster.h"
#include "report/page.h"
#include "json/writer.h"

/* All the pools of one name. They differ only if one value stands under different labels. */
struct pool_figures {
    symbol name; /* SYMBOL_NONE for the nodes that have no pool label. */
    GPtrArray *pools;
    uint32_t nodes;
    struct totals allocatable, free;
};

GPtrArray *pools_gather(const struct cluster *cluster); /* Those with usable nodes, by name. The caller frees it. */

void pools_write_text(struct page page, const struct cluster *cluster); /* Nothing if no node has a pool label. */
/* Both write a member of an object that the caller has begun. */
void pools_write_json(struct json_writer *writer, const struct cluster *cluster);
void pool_limits_write_json(struct json_writer *writer, const struct cluster *cluster, const struct queue *queue);
