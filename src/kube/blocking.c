#include "kube/blocking.h"

#include "base/error.h"
#include "kube/pager.h"

enum { ATTEMPTS_MAX = 5 };

struct wait {
    struct kube_reply *reply; /* NULL for a list. */
    void (*on_item)(struct json item, void *data);
    void *data;

    bool done, has_items;
    int attempts;
    int64_t retry_after_us;
    char *message;
};

void kube_reply_clear(struct kube_reply *reply)
{
    json_parser_destroy(reply->parser);
    *reply = (struct kube_reply){0};
}

static void keep_reply(struct kube_reply *reply, const struct kube_response *response)
{
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(text, response->body);
    reply->code = response->code;
    if (!reply->parser)
        reply->parser = json_parser_create();
    json_parse(reply->parser, text->str, text->len, &reply->body, NULL);
}

static void on_done(const struct kube_response *response, void *data)
{
    struct wait *wait = data;
    wait->done = true;
    wait->retry_after_us = response->retry_after_us;
    wait->message = g_strdup(response->message);
    if (wait->reply)
        keep_reply(wait->reply, response);
}

static void pass_item(struct json item, void *data)
{
    struct wait *wait = data;
    wait->has_items = true;
    wait->on_item(item, wait->data);
}

/* Waits for the answer, and returns whether to ask again. */
static bool await(struct wait *wait)
{
    wait->done = false;
    g_clear_pointer(&wait->message, g_free);
    while (!wait->done)
        g_main_context_iteration(NULL, true);
    if (!wait->retry_after_us || wait->has_items || ++wait->attempts == ATTEMPTS_MAX)
        return false;
    g_usleep(wait->retry_after_us);
    return true;
}

static bool verdict(struct wait *wait, GError **error)
{
    g_autofree char *message = wait->message;
    return !message || error_set(error, "%s", message);
}

bool kube_post(struct kube_client *client, const char *path, const char *body, struct kube_reply *reply, GError **error)
{
    struct wait wait = {.reply = reply};
    struct kube_call call = {
        .method = body ? "POST" : NULL, .path = path, .body = body, .on_done = on_done, .data = &wait};
    do
        kube_request_start(client, &call);
    while (await(&wait));
    return verdict(&wait, error);
}

bool kube_get(struct kube_client *client, const char *path, struct kube_reply *reply, GError **error)
{
    return kube_post(client, path, NULL, reply, error);
}

bool kube_list(struct kube_client *client, const char *path, void (*on_item)(struct json item, void *data), void *data,
               GError **error)
{
    struct wait wait = {.on_item = on_item, .data = data};
    do
        kube_pager_start(client, path, &(struct kube_pager_hooks){pass_item, on_done, &wait});
    while (await(&wait));

    return verdict(&wait, error);
}
