/* A set of connections: one libcurl multi handle, driven by the default main context. It sleeps until a socket or one
 * of libcurl's deadlines needs it. Private to client.c. */
#pragma once

#include "base/list.h"

#include <curl/curl.h>
#include <glib.h>

struct pool;

/* Embedded in whatever owns the easy handle. */
struct transfer {
    CURL *easy;
    struct pool *pool; /* NULL unless it is in one. */
    struct link in_pool, in_news;
    bool ended;
    CURLcode result;
};

struct pool_hooks {
    /* Called outside libcurl, so it may add and remove transfers. An ended transfer has left the pool. */
    void (*on_news)(struct transfer *transfer);
    /* Optional; asked before any I/O. If it says no, every transfer ends with CURLE_ABORTED_BY_CALLBACK. */
    bool (*may_send)(void *data);
    void *data;
};

struct pool *pool_create(long connections_max, const struct pool_hooks *hooks); /* 0 for no limit. */
void pool_retire(struct pool *pool); /* It closes its connections and frees itself once it is empty. Accepts NULL. */

void pool_add(struct pool *pool, struct transfer *transfer);
void pool_remove(struct transfer *transfer);   /* Does nothing if it is in no pool. */
void pool_add_news(struct transfer *transfer); /* From libcurl's callbacks: on_news is to be called. */
void pool_flush(struct pool *pool);            /* Starts new transfers now. Their news waits for the loop. */
/* Its sockets do not wake the loop for this long. A wait under way is not prolonged. Accepts NULL. */
void pool_gather(struct pool *pool, int64_t duration_us);
