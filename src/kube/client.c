#include "kube/client.h"

#include "base/hash.h"
#include "base/log.h"
#include "kube/credentials.h"
#include "kube/endpoint.h"
#include "kube/pool.h"
#include "kube/timer.h"

#include <malloc.h>
#include <signal.h>
#include <string.h>

#define DEFAULT_TIMEOUT_US (65 * SECOND_US)
#define RETRY_AFTER_MAX_US (60 * SECOND_US)
#define LOG_PERIOD_US (30 * SECOND_US)
#define BUFFERS_KEPT_US (2 * SECOND_US)

enum {
    CALL_CONNECTIONS_MAX = 32, /* Reached only where the server, or a proxy, lacks HTTP/2. */
    BODY_BYTES_MAX = 1 << 30,
    LARGE_BODY_BYTES = 64 << 10,
    OWN_MAPPING_BYTES = 128 << 10,
    UPLOAD_BUFFER_BYTES = 16 << 10,
    CALL_BUFFER_BYTES = 4 << 10,
    STREAM_BUFFER_BYTES = 32 << 10,
    QUOTED_BODY_BYTES = 200,
    LOGGED_SUBJECTS_MAX = 256,
};

struct kube_client {
    struct kube_config *config;
    struct kube_credentials *credentials;
    struct endpoint *endpoint;
    struct pool *pools[KUBE_CHANNEL_COUNT];
    struct list waiting; /* Requests, for a plugin's credential. */
    uint64_t plugin_runs;
    bool (*may_write)(void *data);
    void *may_write_data;
    struct json_parser *parser;
    GString *spare;             /* The buffer of a large answer, for the next page of its list. */
    struct timer *buffer_timer; /* Gives back the buffers that a large answer needed. */
    GHashTable *logged;         /* What was logged in this period. */
    int64_t logged_since_us;
};

struct kube_request {
    struct transfer transfer; /* First, so that one points to the other. */
    struct kube_client *client;
    struct kube_call call; /* Its strings lie in `strings`. */
    struct link in_waiting;
    uint64_t plugin_run; /* That it waits for. */
    struct pool *sent_on;
    struct kube_secrets *secrets;
    struct curl_slist *headers;
    GString *received;
    bool resent, streaming, *cancelled;
    char curl_error[CURL_ERROR_SIZE];
    char strings[];
};

static bool is_due_in_log(struct kube_client *client, const char *subject)
{
    int64_t now_us = g_get_monotonic_time();
    if (now_us - client->logged_since_us > LOG_PERIOD_US) {
        g_hash_table_remove_all(client->logged);
        client->logged_since_us = now_us;
    }
    return g_hash_table_size(client->logged) < LOGGED_SUBJECTS_MAX &&
           g_hash_table_add(client->logged, g_strdup(subject));
}

void kube_log_failure(struct kube_client *client, const char *action, const struct kube_response *response)
{
    g_autofree char *subject = g_strdup_printf("%s %d", action, response->code);
    bool lacks_permission = response->code == HTTP_FORBIDDEN && strstr(response->message, " cannot ");
    if (!is_due_in_log(client, subject))
        log_debug("cannot %s: %s", action, response->message);
    else if (lacks_permission)
        log_error("cannot %s: missing permission: %s", action, response->message);
    else
        log_warning("cannot %s: %s", action, response->message);
}

static void release_attempt(struct kube_request *request)
{
    pool_remove(&request->transfer);
    g_clear_pointer(&request->transfer.easy, curl_easy_cleanup);
    g_clear_pointer(&request->headers, curl_slist_free_all);
    g_clear_pointer(&request->secrets, kube_secrets_release);
}

void kube_request_cancel(struct kube_request *request)
{
    if (!request)
        return;
    if (request->cancelled) { /* From within on_data, which still uses the buffer. */
        *request->cancelled = true;
        return;
    }
    list_remove(&request->client->waiting, &request->in_waiting);
    release_attempt(request);
    g_string_free(request->received, true);
    g_free(request);
}

static int status_code(const struct kube_request *request)
{
    long code = 0;
    curl_easy_getinfo(request->transfer.easy, CURLINFO_RESPONSE_CODE, &code);
    return (int)code;
}

static size_t on_header(char *line, size_t size, size_t count, void *data)
{
    static const char warning[] = "warning:";
    struct kube_request *request = data;
    size_t length = size * count;
    if (length > strlen(warning) && g_ascii_strncasecmp(line, warning, strlen(warning)) == 0) {
        g_autofree char *text = g_strstrip(g_strndup(line + strlen(warning), length - strlen(warning)));
        if (is_due_in_log(request->client, text))
            log_warning("the API server warns: %s", text);
    } else if (length <= strlen("\r\n") && request->call.on_data && status_code(request) / 100 == 2) {
        request->streaming = true;
        pool_add_news(&request->transfer);
    }
    return length;
}

static void swap_buffers(GString **a, GString **b)
{
    GString *first = *a;
    *a = *b;
    *b = first;
}

/* Growing a new buffer for each page would fault all of its memory in again. */
static void take_spare_buffer(struct kube_request *request)
{
    GString **spare = &request->client->spare;
    if ((*spare)->allocated_len <= request->received->allocated_len)
        return;
    g_string_append_len(g_string_truncate(*spare, 0), request->received->str, (gssize)request->received->len);
    swap_buffers(spare, &request->received);
}

static size_t on_body(char *bytes, size_t size, size_t count, void *data)
{
    struct kube_request *request = data;
    if (request->received->len > BODY_BYTES_MAX)
        return 0;
    if (!request->streaming && request->received->len + size * count > LARGE_BODY_BYTES)
        take_spare_buffer(request);
    g_string_append_len(request->received, bytes, (gssize)(size * count));
    if (request->streaming)
        pool_add_news(&request->transfer);
    return size * count;
}

static void on_news(struct transfer *transfer);

static bool may_send_writes(void *data)
{
    return kube_client_may_write(data);
}

static struct pool *pool_for(struct kube_client *client, enum kube_channel channel)
{
    if (!client->pools[channel]) {
        struct pool_hooks hooks = {on_news, channel == KUBE_CHANNEL_WRITES ? may_send_writes : NULL, client};
        client->pools[channel] = pool_create(channel == KUBE_CHANNEL_STREAMS ? 0 : CALL_CONNECTIONS_MAX, &hooks);
    }
    return client->pools[channel];
}

static void set_method_and_body(struct kube_request *request, CURL *easy)
{
    const struct kube_call *call = &request->call;
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call->method);
    if (!call->body)
        return;
    g_autofree char *type =
        g_strconcat("Content-Type: ", call->content_type ? call->content_type : "application/json", NULL);
    request->headers = curl_slist_append(request->headers, type);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call->body);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)UPLOAD_BUFFER_BYTES);
}

static void send_request(struct kube_request *request)
{
    struct kube_client *client = request->client;
    const struct kube_call *call = &request->call;
    struct kube_secrets *secrets = kube_credentials_get(client->credentials);
    if (!secrets) {
        request->plugin_run = client->plugin_runs;
        list_append(&client->waiting, &request->in_waiting);
        return;
    }
    CURL *easy = request->transfer.easy = curl_easy_init();
    request->secrets = kube_secrets_retain(secrets);
    request->headers = endpoint_headers(client->endpoint, secrets);
    endpoint_prepare(client->endpoint, easy, call->path, secrets);
    set_method_and_body(request, easy);
    /* libcurl sends no HTTP/2 pings, so a dead watch is found by its deadline; with a connection to itself, giving up
     * on the watch closes that too, and a long list cannot hold up other watches' events. */
    if (call->channel == KUBE_CHANNEL_STREAMS) {
        curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
        curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)STREAM_BUFFER_BYTES);
    } else {
        curl_easy_setopt(easy, CURLOPT_PIPEWAIT, 1L);
        curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)CALL_BUFFER_BYTES);
    }
    int64_t timeout_us = call->timeout_us ? call->timeout_us : DEFAULT_TIMEOUT_US;
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)MAX(timeout_us / MILLISECOND_US, 1));
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, request->headers);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, request);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, request);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, request->curl_error);
    request->sent_on = pool_for(client, call->channel);
    pool_add(request->sent_on, &request->transfer);
}

static void conclude(struct kube_request *request, const struct kube_response *response)
{
    struct kube_call call = request->call;
    if (!call.on_data)
        log_debug("%s %s: %d", call.method ? call.method : "GET", call.path, response->code);
    if (!call.on_data && request->received->allocated_len > request->client->spare->allocated_len)
        swap_buffers(&request->client->spare, &request->received);
    kube_request_cancel(request);
    call.on_done(response, call.data);
}

static void conclude_unanswered(struct kube_request *request, const char *cause)
{
    g_autofree char *message = g_strdup_printf("no answer from %s: %s", request->client->config->server, cause);
    conclude(request, &(struct kube_response){.message = message});
}

static bool parse_body(struct kube_request *request, struct json *body)
{
    struct kube_client *client = request->client;
    size_t length = request->received->len;
    if (length > LARGE_BODY_BYTES)
        timer_set(client->buffer_timer, BUFFERS_KEPT_US);
    json_pad(request->received);
    return json_parse_padded(client->parser, request->received->str, length, body, NULL);
}

static void conclude_answered(struct kube_request *request)
{
    struct kube_response response = {.code = status_code(request), .body_bytes = request->received->len};
    bool is_json = !request->streaming && parse_body(request, &response.body);
    g_autofree char *message = NULL;
    if (response.code / 100 != 2) {
        curl_off_t retry_after_s = 0;
        curl_easy_getinfo(request->transfer.easy, CURLINFO_RETRY_AFTER, &retry_after_s);
        response.retry_after_us = CLAMP(retry_after_s, 0, RETRY_AFTER_MAX_US / SECOND_US) * SECOND_US;
        const char *words = json_string(json_get(response.body, "message"));
        message = words ? g_strdup_printf("%s (HTTP %d)", words, response.code)
                        : g_strdup_printf("%.*s (HTTP %d)", QUOTED_BODY_BYTES, g_strstrip(request->received->str),
                                          response.code);
        response.message = message;
    } else if (!is_json && !request->streaming) { /* libcurl can report a reset stream as a success. */
        conclude_unanswered(request, "the reply is cut short or is not JSON");
        return;
    }
    conclude(request, &response);
}

static bool has_fresher_secrets(struct kube_request *request)
{
    CURLcode result = request->transfer.result;
    bool unauthorized = result == CURLE_OK && status_code(request) == HTTP_UNAUTHORIZED;
    bool tls_failed = result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CERTPROBLEM ||
                      result == CURLE_SSL_CONNECT_ERROR;
    return (unauthorized || tls_failed) && !request->resent &&
           kube_credentials_renew(request->client->credentials, request->secrets, unauthorized);
}

static void end_request(struct kube_request *request)
{
    struct pool **current = &request->client->pools[request->call.channel];
    CURLcode result = request->transfer.result;
    /* The connection may be half open, and libcurl would use it again; so might the idle ones beside it. */
    if ((result == CURLE_OPERATION_TIMEDOUT || result == CURLE_ABORTED_BY_CALLBACK) && *current == request->sent_on)
        g_clear_pointer(current, pool_retire);

    if (has_fresher_secrets(request)) {
        request->resent = true;
        release_attempt(request);
        g_string_truncate(request->received, 0);
        send_request(request);
    } else if (result == CURLE_ABORTED_BY_CALLBACK) {
        conclude_unanswered(request, "given up, since the lease may have lapsed");
    } else if (result != CURLE_OK || !status_code(request)) {
        conclude_unanswered(request, *request->curl_error ? request->curl_error : curl_easy_strerror(result));
    } else {
        conclude_answered(request);
    }
}

static void on_news(struct transfer *transfer)
{
    struct kube_request *request = (struct kube_request *)transfer;
    bool cancelled = false;
    if (request->streaming) {
        request->cancelled = &cancelled;
        request->call.on_data(request->received, request->call.data);
        request->cancelled = NULL;
    }
    if (cancelled)
        kube_request_cancel(request);
    else if (transfer->ended)
        end_request(request);
}

static size_t size_of(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

struct kube_request *kube_request_start(struct kube_client *client, const struct kube_call *call)
{
    size_t text_bytes = size_of(call->method) + size_of(call->path) + size_of(call->body) + size_of(call->content_type);
    struct kube_request *request = g_malloc(sizeof *request + text_bytes);
    *request = (struct kube_request){.client = client, .call = *call, .received = g_string_new(NULL)};
    const char **texts[] = {&request->call.method, &request->call.path, &request->call.body,
                            &request->call.content_type};
    char *free_space = request->strings;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        size_t size = size_of(*texts[i]);
        if (size)
            *texts[i] = memcpy(free_space, *texts[i], size);
        free_space += size;
    }
    send_request(request);
    return request;
}

void kube_request_flush(struct kube_request *request)
{
    if (request->transfer.pool)
        pool_flush(request->transfer.pool);
}

static struct kube_request *take_waiting(struct kube_client *client, uint64_t plugin_run)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not see that a freed request has left the list. */
    struct kube_request *request = LIST_ITEM(client->waiting.first, struct kube_request, in_waiting);
    if (!request || request->plugin_run != plugin_run)
        return NULL;
    list_remove(&client->waiting, &request->in_waiting);
    return request;
}

static void on_credentials_settled(const char *failure, void *data)
{
    struct kube_client *client = data;
    uint64_t run = client->plugin_runs++; /* Callbacks may add requests, which wait for the next run. */
    for (struct kube_request *request; (request = take_waiting(client, run));) {
        if (failure)
            conclude(request, &(struct kube_response){.code = HTTP_UNAUTHORIZED, .message = failure});
        else
            send_request(request);
    }
}

static void renew_buffers(void *data)
{
    struct kube_client *client = data;
    json_parser_destroy(client->parser);
    client->parser = json_parser_create();
    g_string_free(client->spare, true);
    client->spare = g_string_new(NULL);
}

struct kube_client *kube_client_create(const char *kubeconfig, const char *context, GError **error)
{
    struct kube_client *client = g_new0(struct kube_client, 1);
    client->logged = g_hash_table_new_full(hash_string, g_str_equal, g_free, NULL);
    client->spare = g_string_new(NULL);
    client->config = kube_config_load(kubeconfig, context, error);
    if (client->config)
        client->credentials = kube_credentials_create(client->config, on_credentials_settled, client, error);
    if (!client->credentials) {
        kube_client_destroy(client);
        return NULL;
    }
    signal(SIGPIPE, SIG_IGN); /* OpenSSL writes to sockets that the server may have closed. */
    /* Left alone, glibc raises this limit, and the buffers of a list's pages then leave holes in the heap. */
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    client->endpoint = endpoint_create(client->config);
    client->parser = json_parser_create();
    client->buffer_timer = timer_new(renew_buffers, client);
    return client;
}

void kube_client_destroy(struct kube_client *client)
{
    if (!client)
        return;
    for (int channel = 0; channel < KUBE_CHANNEL_COUNT; channel++)
        pool_retire(client->pools[channel]);
    g_hash_table_unref(client->logged);
    g_string_free(client->spare, true);
    timer_free(client->buffer_timer);
    json_parser_destroy(client->parser);
    endpoint_destroy(client->endpoint);
    kube_credentials_destroy(client->credentials);
    kube_config_destroy(client->config);
    g_free(client);
}

const struct kube_config *kube_client_config(const struct kube_client *client)
{
    return client->config;
}

void kube_client_guard_writes(struct kube_client *client, bool (*may_write)(void *data), void *data)
{
    client->may_write = may_write;
    client->may_write_data = data;
}

bool kube_client_may_write(const struct kube_client *client)
{
    return !client->may_write || client->may_write(client->may_write_data);
}

void kube_client_trim(struct kube_client *client)
{
    if (timer_is_set(client->buffer_timer))
        timer_set(client->buffer_timer, 0);
}

void kube_client_gather(struct kube_client *client, int64_t duration_us)
{
    pool_gather(client->pools[KUBE_CHANNEL_WRITES], duration_us);
    pool_gather(client->pools[KUBE_CHANNEL_STREAMS], duration_us);
}

static void append_segment(GString *path, const char *prefix, const char *segment)
{
    if (segment && *segment)
        g_string_append_uri_escaped(g_string_append(path, prefix), segment, NULL, false);
}

char *kube_path(const char *api_version, const char *resource, const char *namespace, const char *name,
                const char *subresource)
{
    GString *path = g_string_new(strchr(api_version, '/') ? "/apis/" : "/api/");
    g_string_append_uri_escaped(path, api_version, "/", false);
    append_segment(path, "/namespaces/", namespace);
    append_segment(path, "/", resource);
    append_segment(path, "/", name);
    append_segment(path, "/", subresource);
    return g_string_free(path, false);
}
