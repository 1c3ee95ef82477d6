/* Requests to the API server, on the default main context. Nothing here blocks; see blocking.h for one-shot commands.
 */
#pragma once

#include "kube/config.h"
#include "json/json.h"

enum {
    HTTP_NO_ANSWER = 0,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_CONFLICT = 409,
    HTTP_GONE = 410,
    HTTP_INVALID = 422,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_SERVER_ERROR = 500,
};

/* Each has connections of its own, so that none can stall another. */
enum kube_channel {
    KUBE_CHANNEL_CALLS,  /* Short requests, multiplexed over HTTP/2. */
    KUBE_CHANNEL_WRITES, /* The same, under the guard of kube_client_guard_writes. */
    KUBE_CHANNEL_LEASE,
    KUBE_CHANNEL_STREAMS, /* Lists and watches, on a connection each. */
    KUBE_CHANNEL_COUNT,
};

/* It lasts until the callback returns. */
struct kube_response {
    int code; /* HTTP_NO_ANSWER also for an answer that was cut short or that is not JSON. */
    struct json body;
    size_t body_bytes;
    const char *message; /* NULL for a success; else the server's own words, or why there is no answer. */
    int64_t retry_after_us;
};

struct kube_call {
    enum kube_channel channel;
    const char *method;       /* NULL for GET. */
    const char *path;         /* With its query, escaped already. */
    const char *body;         /* May be NULL. */
    const char *content_type; /* NULL for application/json. */
    int64_t timeout_us;       /* 0 for a little over the minute that the server allows itself. */
    /* Optional. Gets a successful answer while it arrives, first maybe empty, and erases what it has used. */
    void (*on_data)(GString *received, void *data);
    void (*on_done)(const struct kube_response *response, void *data);
    void *data;
};

struct kube_client;
struct kube_request;

/* For the arguments see kube_config_load. It does not connect yet. */
struct kube_client *kube_client_create(const char *kubeconfig, const char *context, GError **error);
void kube_client_destroy(struct kube_client *client); /* Accepts NULL. Cancel all requests first. */
typedef struct kube_client owned_kube_client;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_kube_client, kube_client_destroy)

const struct kube_config *kube_client_config(const struct kube_client *client);
/* While `may_write` says no, nothing leaves on KUBE_CHANNEL_WRITES, and requests there end without an answer. */
void kube_client_guard_writes(struct kube_client *client, bool (*may_write)(void *data), void *data);
bool kube_client_may_write(const struct kube_client *client);
/* No more large answers are expected, so their buffers go at the loop's next turn, and not some seconds later. */
void kube_client_trim(struct kube_client *client);
/* Lets the answers to writes, and the watch events that echo them, pile up for a moment, to be read in one go. The
 * loop, the lease and the sending of new requests go on. */
void kube_client_gather(struct kube_client *client, int64_t duration_us);

/* Copies the call's strings. Callbacks come later, never from within; the request is gone when on_done is called.
 * A request refused for its credentials is sent once more, if fresher ones can be had. */
struct kube_request *kube_request_start(struct kube_client *client, const struct kube_call *call);
void kube_request_cancel(struct kube_request *request); /* No callback follows. Accepts NULL. */
void kube_request_flush(struct kube_request *request);  /* Sends it now, for a caller that has long work ahead. */

static inline bool kube_succeeded(const struct kube_response *response)
{
    return !response->message;
}

/* Whether the same request may well succeed later, with nothing else changed. */
static inline bool kube_may_retry(const struct kube_response *response)
{
    return response->code == HTTP_NO_ANSWER || response->code == HTTP_UNAUTHORIZED ||
           response->code == HTTP_TOO_MANY_REQUESTS || response->code >= HTTP_SERVER_ERROR;
}

/* Logs "cannot ACTION: CAUSE", at most twice a minute for one action and code. `action` names no single object. */
void kube_log_failure(struct kube_client *client, const char *action, const struct kube_response *response);

/* "/apis/GROUP/VERSION/namespaces/NAMESPACE/RESOURCE/NAME/SUBRESOURCE", with the names escaped. `api_version` is as in
 * a manifest, "v1" or "apps/v1". Parts that are NULL or empty are left out. The caller frees it. */
char *kube_path(const char *api_version, const char *resource, const char *namespace, const char *name,
                const char *subresource);
