#include "kube/pager.h"

#include <string.h>

enum {
    FIRST_PAGE_ITEMS = 100,
    PAGE_ITEMS_MIN = 10,
    PAGE_BYTES_MIN = 1 << 20,
    PAGE_BYTES_MAX = 4 << 20,
    PAGES_TO_DOUBLE = 32, /* Pages grow with what has been read, so that a long list takes fewer round trips. */
};

struct kube_pager {
    struct kube_client *client;
    struct kube_pager_hooks hooks;
    char *path;
    struct kube_request *request;
    size_t items_read, bytes_read;
};

static size_t next_page_items(const struct kube_pager *pager)
{
    if (!pager->items_read)
        return FIRST_PAGE_ITEMS;
    size_t page_bytes = CLAMP(pager->bytes_read / PAGES_TO_DOUBLE, PAGE_BYTES_MIN, PAGE_BYTES_MAX);
    return MAX(page_bytes / (pager->bytes_read / pager->items_read + 1), PAGE_ITEMS_MIN);
}

static void on_page(const struct kube_response *response, void *data);

/* No resourceVersion is given: a list from a lagging cache would mean nodes booked twice. */
static void request_page(struct kube_pager *pager, const char *token)
{
    g_autoptr(GString) path = g_string_new(pager->path);
    g_string_append_printf(path, "%climit=%zu", strchr(pager->path, '?') ? '&' : '?', next_page_items(pager));
    if (token)
        g_string_append_uri_escaped(g_string_append(path, "&continue="), token, NULL, false);
    struct kube_call call = {.channel = KUBE_CHANNEL_STREAMS, .path = path->str, .on_done = on_page, .data = pager};
    pager->request = kube_request_start(pager->client, &call);
}

static void finish(struct kube_pager *pager, const struct kube_response *response)
{
    struct kube_pager_hooks hooks = pager->hooks;
    kube_client_trim(pager->client);
    kube_pager_cancel(pager);
    hooks.on_done(response, hooks.data);
}

static void on_page(const struct kube_response *response, void *data)
{
    struct kube_pager *pager = data;
    pager->request = NULL;
    if (!kube_succeeded(response)) {
        finish(pager, response);
        return;
    }
    /* Taken for an empty list, some proxy's stray answer would delete everything that we know. */
    if (!json_string(json_path(response->body, "metadata.resourceVersion"))) {
        finish(pager, &(struct kube_response){.message = "the answer is not a list"});
        return;
    }
    struct json items = json_get(response->body, "items");
    const char *token = json_string_or(json_path(response->body, "metadata.continue"), "");
    pager->items_read += json_count(items);
    pager->bytes_read += response->body_bytes;
    if (*token) {
        request_page(pager, token);
        kube_request_flush(pager->request);
    }
    JSON_FOR_EACH (item, items)
        pager->hooks.on_item(item, pager->hooks.data);
    if (!*token)
        finish(pager, response);
}

struct kube_pager *kube_pager_start(struct kube_client *client, const char *path, const struct kube_pager_hooks *hooks)
{
    struct kube_pager *pager = g_new(struct kube_pager, 1);
    *pager = (struct kube_pager){.client = client, .hooks = *hooks, .path = g_strdup(path)};
    request_page(pager, NULL);
    return pager;
}

void kube_pager_cancel(struct kube_pager *pager)
{
    if (!pager)
        return;
    kube_request_cancel(pager->request);
    g_free(pager->path);
    g_free(pager);
}
