/* Reads a collection a page at a time, from a consistent snapshot. Pages are sized in bytes, so memory does not follow
 * the size of the objects, and the server prepares each page while the one before it is decoded. A later page
 * that is throttled is asked for again, since to begin anew would add to the load. */
#pragma once

#include "kube/client.h"

struct kube_pager;

struct kube_pager_hooks {
    void (*on_item)(struct json item, void *data); /* Items of built-in kinds have no kind or apiVersion. */
    /* With the last page or the failure; HTTP_GONE means that the snapshot expired. The pager is gone by then. */
    void (*on_done)(const struct kube_response *response, void *data);
    void *data;
};

/* `path` may have a query with selectors. */
struct kube_pager *kube_pager_start(struct kube_client *client, const char *path, const struct kube_pager_hooks *hooks);
void kube_pager_cancel(struct kube_pager *pager); /* Accepts NULL. Not from on_item. */
