#include "kube/pager.h"

#include "kube/timer.h"

#include <string.h>

#define BACKOFF_FIRST_US (200 * MILLISECOND_US)
#define BACKOFF_MOST_US (2 * SECOND_US)

enum {
    FIRST_PAGE_ITEMS = 100,
    PAGE_RETRIES_MAX = 10,
    PAGE_ITEMS_MIN = 10,
    PAGE_BYTES_MIN = 1 << 20,
    PAGE_BYTES_MAX = 4 << 20,
    PAGES_TO_DOUBLE = 32, /* Pages grow with what has been read, so that a long list takes fewer round trips. */
};

struct kube_pager {
    struct kube_client *client;
    struct kube_pager_hooks hooks;
    char *path;
    char *token; /* Of the page that is due; NULL for the first. */
    struct kube_request *request;
    struct timer *retry_timer;
    uint32_t retries;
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
static void request_page(void *data)
{
    struct kube_pager *pager = data;
    g_autoptr(GString) path = g_string_new(pager->path);
    g_string_append_printf(path, "%climit=%zu", strchr(pager->path, '?') ? '&' : '?', next_page_items(pager));
    if (pager->token)
        g_string_append_uri_escaped(g_string_append(path, "&continue="), pager->token, NULL, false);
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
    bool is_throttled = response->code == HTTP_TOO_MANY_REQUESTS || response->retry_after_us;
    if (is_throttled && pager->token && pager->retries < PAGE_RETRIES_MAX) {
        int64_t wait_us = backoff_us(++pager->retries, BACKOFF_FIRST_US, BACKOFF_MOST_US);
        timer_set(pager->retry_timer, MAX(wait_us, response->retry_after_us));
        return;
    }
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
        g_free(pager->token);
        pager->token = g_strdup(token);
        pager->retries = 0;
        request_page(pager);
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
    pager->retry_timer = timer_new(request_page, pager);
    request_page(pager);
    return pager;
}

void kube_pager_cancel(struct kube_pager *pager)
{
    if (!pager)
        return;
    kube_request_cancel(pager->request);
    timer_free(pager->retry_timer);
    g_free(pager->token);
    g_free(pager->path);
    g_free(pager);
}
