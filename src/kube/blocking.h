/* Requests for one-shot commands: each returns when it is answered. They run the default main context meanwhile, so
 * they are not for use inside its callbacks. When the server asks for a pause (Retry-After) they wait and try again. */
#pragma once

#include "kube/client.h"

/* A zeroed struct is ready for use, and for use again. Declare it as g_auto(owned_kube_reply) reply = {0}. */
struct kube_reply {
    int code;         /* HTTP_NO_ANSWER if there was none. */
    struct json body; /* Also of a refusal. It lasts until the reply is cleared or used again. */
    struct json_parser *parser;
};

void kube_reply_clear(struct kube_reply *reply);
typedef struct kube_reply owned_kube_reply;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_kube_reply, kube_reply_clear)

/* All fail unless the code is 2xx; the error has the server's own words, which name a missing permission. */
bool kube_get(struct kube_client *client, const char *path, struct kube_reply *reply, GError **error);
bool kube_post(struct kube_client *client, const char *path, const char *body, struct kube_reply *reply,
               GError **error);
/* Gives every item of every page to `on_item`; one of a built-in kind has no kind or apiVersion. */
bool kube_list(struct kube_client *client, const char *path, void (*on_item)(struct json item, void *data), void *data,
               GError **error);
