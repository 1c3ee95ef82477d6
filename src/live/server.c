#include "live/server.h"

#include "base/error.h"
#include "kube/timer.h"

#include <errno.h>
#include <glib-unix.h>
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

enum { CONNECTIONS_MAX = 256, CONNECTION_IDLE_S = 10 };

struct server {
    struct MHD_Daemon *daemon;
    void (*handle)(struct exchange *exchange, void *data);
    void *data;
    char *address;
    guint watch;
    struct timer *timer;
};

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

const char *exchange_argument(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result answer(void *data, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version G_GNUC_UNUSED, const char *upload G_GNUC_UNUSED,
                              size_t *upload_bytes G_GNUC_UNUSED, void **state G_GNUC_UNUSED)
{
    const struct server *server = data;
    g_autoptr(GString) body = g_string_new(NULL);
    struct exchange exchange = {path, MHD_HTTP_OK, "text/plain; charset=utf-8", body, NULL, connection};
    static const char *const allowed[] = {"Allow", "GET, HEAD", NULL};
    if (g_str_equal(method, "GET") || g_str_equal(method, "HEAD")) {
        server->handle(&exchange, server->data);
    } else {
        exchange.code = MHD_HTTP_METHOD_NOT_ALLOWED;
        exchange.headers = allowed;
    }
    struct MHD_Response *response = MHD_create_response_from_buffer(body->len, body->str, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", exchange.content_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    for (const char *const *header = exchange.headers; header && *header; header += 2)
        MHD_add_response_header(response, header[0], header[1]);
    enum MHD_Result result = MHD_queue_response(connection, exchange.code, response);
    MHD_destroy_response(response);
    return result;
}

static void serve(void *data)
{
    const struct server *server = data;
    MHD_run(server->daemon);
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    if (MHD_get_timeout(server->daemon, &timeout_ms) == MHD_YES)
        timer_set(server->timer, (int64_t)timeout_ms * MILLISECOND_US);
    else
        timer_stop(server->timer);
}

static gboolean on_ready(gint fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    serve(data);
    return G_SOURCE_CONTINUE;
}

char *server_split_address(const char *address, int *port)
{
    g_autofree char *reference = g_strconcat("//", address, NULL), *host = NULL;
    g_autofree char *user = NULL, *path = NULL, *query = NULL, *fragment = NULL;
    bool is_sound =
        g_uri_split(reference, G_URI_FLAGS_PARSE_RELAXED, NULL, &user, &host, port, &path, &query, &fragment, NULL);
    return is_sound && !user && !*path && !query && !fragment ? g_steal_pointer(&host) : NULL;
}

bool server_check_address(const char *address, GError **error)
{
    int port;
    g_autofree char *host = server_split_address(address, &port);
    return (host && port >= 0) || error_set(error, "\"%s\" is not of the form HOST:PORT", address);
}

static int open_listener(const struct addrinfo *place)
{
    int listener = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return -1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (place->ai_family == AF_INET6) /* So that :: takes IPv4 too, whatever the host's default. */
        setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(listener, place->ai_addr, place->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    int cause = errno;
    close(listener);
    errno = cause;
    return -1;
}

static int listen_on(const char *host, const char *port, const char **cause)
{
    struct addrinfo *places;
    int failure = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places);
    if (failure) {
        *cause = gai_strerror(failure);
        return -1;
    }
    int listener = -1;
    for (const struct addrinfo *place = places; place && listener < 0; place = place->ai_next)
        listener = open_listener(place);
    *cause = g_strerror(errno);
    freeaddrinfo(places);
    return listener;
}

static int listen_at(const char *address, GError **error)
{
    if (!server_check_address(address, error))
        return -1;
    int number;
    g_autofree char *host = server_split_address(address, &number), *port = g_strdup_printf("%d", number);
    const char *cause;
    int listener = listen_on(*host ? host : "::", port, &cause);
    if (listener < 0 && !*host) /* A kernel may be without IPv6. */
        listener = listen_on("0.0.0.0", port, &cause);
    if (listener < 0)
        error_set(error, "cannot listen on %s: %s", address, cause);
    return listener;
}

static char *address_of(int listener)
{
    struct sockaddr_storage place;
    socklen_t size = sizeof place;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    if (getsockname(listener, (struct sockaddr *)&place, &size) == 0)
        getnameinfo((struct sockaddr *)&place, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

struct server *server_create(const char *address, void (*handle)(struct exchange *exchange, void *data), void *data,
                             GError **error)
{
    int listener = listen_at(address, error);
    if (listener < 0)
        return NULL;
    g_autoptr(owned_server) server = g_new(struct server, 1);
    *server = (struct server){.handle = handle, .data = data, .address = address_of(listener)};
    server->daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET, listener,
                                      MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
                                      MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)CONNECTION_IDLE_S, MHD_OPTION_END);
    if (!server->daemon) {
        error_set(error, "cannot serve HTTP on %s", address);
        return NULL;
    }
    int epoll = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    server->watch = g_unix_fd_add(epoll, G_IO_IN, on_ready, server);
    server->timer = timer_new(serve, server);
    timer_set(server->timer, 0);
    return g_steal_pointer(&server);
}

void server_destroy(struct server *server)
{
    if (!server)
        return;
    g_clear_handle_id(&server->watch, g_source_remove);
    timer_free(server->timer);
    g_clear_pointer(&server->daemon, MHD_stop_daemon);
    g_free(server->address);
    g_free(server);
}

const char *server_address(const struct server *server)
{
    return server->address;
}
