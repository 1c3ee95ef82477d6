#include "kube/proxy.h"

#include <arpa/inet.h>
#include <limits.h>
#include <string.h>

enum { HTTP_PORT = 80, HTTPS_PORT = 443, IPV4_BITS = 32, IPV6_BITS = 128, IPV4_OFFSET = 12 };

/* An IPv4 address is mapped into IPv6, so that one comparison serves both. */
static bool parse_address(const char *text, struct in6_addr *address)
{
    g_autofree char *mapped = g_strconcat(strchr(text, ':') ? "" : "::ffff:", text, NULL);
    return strpbrk(text, ".:") && inet_pton(AF_INET6, mapped, address) == 1;
}

bool kube_is_loopback(const char *host)
{
    struct in6_addr address;
    if (!parse_address(host, &address))
        return g_str_equal(host, "localhost");
    return IN6_IS_ADDR_V4MAPPED(&address) ? address.s6_addr[IPV4_OFFSET] == IN_LOOPBACKNET
                                          : IN6_IS_ADDR_LOOPBACK(&address);
}

/* `range` is an address, alone or with /BITS. */
static bool is_in_range(const struct in6_addr *address, const char *range)
{
    g_auto(GStrv) parts = g_strsplit(range, "/", 2);
    guint64 width = strchr(range, ':') ? IPV6_BITS : IPV4_BITS, bits = width;
    struct in6_addr first;
    if (!parts[0] || !parse_address(parts[0], &first) ||
        IN6_IS_ADDR_V4MAPPED(&first) != IN6_IS_ADDR_V4MAPPED(address) ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, width, &bits, NULL)))
        return false;
    bits += IPV6_BITS - width;
    size_t bytes = bits / CHAR_BIT, rest = bits % CHAR_BIT;
    return memcmp(address->s6_addr, first.s6_addr, bytes) == 0 &&
           (!rest || (address->s6_addr[bytes] ^ first.s6_addr[bytes]) >> (CHAR_BIT - rest) == 0);
}

/* "example.com" holds itself and the names under it; ".example.com" and "*.example.com" only those under it. */
static bool is_in_domain(const char *host, const char *domain)
{
    domain += g_str_has_prefix(domain, "*.");
    g_autofree char *suffix = g_strconcat(*domain == '.' ? "" : ".", domain, NULL);
    return *domain && (g_str_equal(host, domain) || g_str_has_suffix(host, suffix));
}

static bool matches(const char *item, const char *host, int port)
{
    if (g_str_equal(item, "*"))
        return true;
    g_autofree char *url = g_strconcat("tcp://", item, NULL), *item_host = NULL;
    int item_port = -1;
    if (!strchr(item, '/') && g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &item_host, &item_port, NULL) &&
        item_port >= 0) {
        if (item_port != port)
            return false;
        item = item_host;
    }
    struct in6_addr address;
    return parse_address(host, &address) ? is_in_range(&address, item) : is_in_domain(host, item);
}

static const char *first_set(const char *name, const char *other_name)
{
    const char *value = g_getenv(name), *other_value = g_getenv(other_name);
    return value && *value ? value : other_value ? other_value : "";
}

static const char *from_environment(GUri *server)
{
    bool has_tls = g_str_equal(g_uri_get_scheme(server), "https");
    int port = g_uri_get_port(server) > 0 ? g_uri_get_port(server) : has_tls ? HTTPS_PORT : HTTP_PORT;
    g_autofree char *host = g_ascii_strdown(g_uri_get_host(server), -1);
    if (kube_is_loopback(host))
        return "";
    g_autofree char *exempt = g_ascii_strdown(first_set("NO_PROXY", "no_proxy"), -1);
    g_auto(GStrv) items = g_strsplit(exempt, ",", -1);
    for (char **item = items; *item; item++) {
        if (matches(g_strstrip(*item), host, port))
            return "";
    }
    return has_tls ? first_set("HTTPS_PROXY", "https_proxy") : first_set("HTTP_PROXY", "http_proxy");
}

char *kube_proxy_for(GUri *server, const char *proxy_url)
{
    const char *proxy = proxy_url ? proxy_url : from_environment(server);
    /* kubectl lets a SOCKS proxy resolve the name, which libcurl spells socks5h. */
    if (g_str_has_prefix(proxy, "socks5://"))
        return g_strconcat("socks5h", proxy + strlen("socks5"), NULL);
    return g_strconcat(!*proxy || strstr(proxy, "://") ? "" : "http://", proxy, NULL);
}
