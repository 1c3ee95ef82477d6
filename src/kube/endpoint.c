#include "kube/endpoint.h"

#include "kube/proxy.h"

#include <string.h>

enum {
    HTTP_PROXY_PORT = 80, /* Where its URL names none. libcurl would take 1080. */
    CONNECT_TIMEOUT_S = 10,
    KEEPALIVE_IDLE_S = 15,
    KEEPALIVE_INTERVAL_S = 3,
    CONNECTION_IDLE_MAX_S = 60, /* The server closes at 90, and a write that races with that has no known outcome. */
};

struct endpoint {
    const struct kube_config *config;
    char *url;                     /* With tls-server-name as its host, if there is one, */
    struct curl_slist *connect_to; /* while these two name the real host. */
    char *host_header;
    char *proxy;
    bool is_loopback;
};

static void use_server_name(struct endpoint *endpoint, GUri *server, const char *name)
{
    const char *host = g_uri_get_host(server);
    int port = g_uri_get_port(server) > 0 ? g_uri_get_port(server) : 443;
    g_autofree char *address = g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
    g_autofree char *route = g_strconcat("::", address, NULL);
    endpoint->url = g_uri_join(G_URI_FLAGS_ENCODED, "https", NULL, name, port, g_uri_get_path(server), NULL, NULL);
    endpoint->connect_to = curl_slist_append(NULL, route);
    endpoint->host_header = g_strconcat("Host: ", address, NULL);
}

struct endpoint *endpoint_create(const struct kube_config *config)
{
    struct endpoint *endpoint = g_new0(struct endpoint, 1);
    endpoint->config = config;
    g_autoptr(GUri) server = g_uri_parse(config->server, G_URI_FLAGS_ENCODED, NULL);
    endpoint->is_loopback = kube_is_loopback(g_uri_get_host(server));
    endpoint->proxy = kube_proxy_for(server, config->proxy_url);
    if (config->tls_server_name && g_str_has_prefix(config->server, "https://"))
        use_server_name(endpoint, server, config->tls_server_name);
    else
        endpoint->url = g_strdup(config->server);
    return endpoint;
}

void endpoint_destroy(struct endpoint *endpoint)
{
    if (!endpoint)
        return;
    g_free(endpoint->url);
    curl_slist_free_all(endpoint->connect_to);
    g_free(endpoint->host_header);
    g_free(endpoint->proxy);
    g_free(endpoint);
}

/* libcurl reuses a connection only for equal certificates, so a rotation opens new connections by itself. */
static void set_pem(CURL *easy, CURLoption option, char *pem)
{
    struct curl_blob blob = {.data = pem, .len = strlen(pem), .flags = CURL_BLOB_NOCOPY};
    curl_easy_setopt(easy, option, &blob);
}

static void prepare_tls(const struct kube_config *config, CURL *easy, struct kube_secrets *secrets)
{
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (secrets->authority || config->insecure) { /* The system's roots must not be trusted as well. */
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    if (secrets->authority)
        set_pem(easy, CURLOPT_CAINFO_BLOB, secrets->authority);
    if (config->insecure) {
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
    }
    if (secrets->certificate) {
        set_pem(easy, CURLOPT_SSLCERT_BLOB, secrets->certificate);
        set_pem(easy, CURLOPT_SSLKEY_BLOB, secrets->key);
    }
}

void endpoint_prepare(const struct endpoint *endpoint, CURL *easy, const char *path, struct kube_secrets *secrets)
{
    const struct kube_config *config = endpoint->config;
    g_autofree char *url = g_strconcat(endpoint->url, path, NULL);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L); /* A name such as ".." must not lead to another resource. */
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, endpoint->connect_to);
    curl_easy_setopt(easy, CURLOPT_PROXY, endpoint->proxy);
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    if (g_str_has_prefix(endpoint->proxy, "http://"))
        curl_easy_setopt(easy, CURLOPT_PROXYPORT, (long)HTTP_PROXY_PORT);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (!config->compression_disabled && !config->in_cluster && !endpoint->is_loopback)
        curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "gzip"); /* Nearby, it costs more than it saves. */
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* Or giving up on a request waits for its DNS lookup to end. */
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, (long)CONNECTION_IDLE_MAX_S);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_IDLE_S);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_INTERVAL_S);
    prepare_tls(config, easy, secrets);
}

struct curl_slist *endpoint_headers(const struct endpoint *endpoint, const struct kube_secrets *secrets)
{
    struct curl_slist *headers = curl_slist_append(NULL, "Accept: application/json");
    headers = curl_slist_append(headers, "User-Agent: muster/" MUSTER_VERSION);
    headers = curl_slist_append(headers, "Expect:");
    if (secrets->authorization)
        headers = curl_slist_append(headers, secrets->authorization);
    if (endpoint->host_header)
        headers = curl_slist_append(headers, endpoint->host_header);
    for (guint i = 0; i < endpoint->config->headers->len; i++)
        headers = curl_slist_append(headers, endpoint->config->headers->pdata[i]);
    return headers;
}
