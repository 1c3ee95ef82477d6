/* A small read-only HTTP server on the default main context. It answers GET and HEAD, and costs nothing while idle. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct server;

/* One request and its answer. It lasts for the handler's call. */
struct exchange {
    const char *path; /* Unescaped, without the query. */

    int code;                 /* 200 to begin with. */
    const char *content_type; /* Plain text to begin with. */
    GString *body;
    const char *const *headers; /* More of them: names and values in turn, up to a NULL. May be NULL. */

    struct MHD_Connection *connection;
};

const char *exchange_header(const struct exchange *exchange, const char *name); /* Both give NULL if it is absent. */
const char *exchange_argument(const struct exchange *exchange, const char *name);

/* The host, which the caller frees, and the port or -1. NULL if it is neither HOST nor HOST:PORT. */
char *server_split_address(const char *address, int *port);
/* `address` is HOST:PORT, [IPV6]:PORT, or :PORT for every interface. Port 0 takes any that is free. */
bool server_check_address(const char *address, GError **error);
struct server *server_create(const char *address, void (*handle)(struct exchange *exchange, void *data), void *data,
                             GError **error);
void server_destroy(struct server *server); /* Accepts NULL. */
typedef struct server owned_server;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_server, server_destroy)

const char *server_address(const struct server *server); /* In numbers, with the port that it got. */
