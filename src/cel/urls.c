/* Kubernetes' library of URLs, which are absolute or are absolute paths. */
#include "cel/internal.h"

enum part { TEXT, SCHEME, HOST, HOSTNAME, PORT, PATH, QUERY, PARTS };

struct cel_url {
    struct cel_value parts[PARTS]; /* Strings. */
};

struct cel_value cel_url_text(const struct cel_url *url)
{
    return url->parts[TEXT];
}

static bool has_control(const char *text)
{
    while (*text && !g_ascii_iscntrl(*text))
        text++;
    return *text;
}

static void set_host(struct cel_run *run, struct cel_url *url, const char *name, int port)
{
    g_autofree char *number = port < 0 ? g_strdup("") : g_strdup_printf("%d", port);
    bool six = strchr(name, ':');
    g_autofree char *host = g_strconcat(six ? "[" : "", name, six ? "]" : "", *number ? ":" : "", number, NULL);
    url->parts[HOST] = cel_copy_string(run, host);
    url->parts[HOSTNAME] = cel_copy_string(run, name);
    url->parts[PORT] = cel_copy_string(run, number);
}

struct cel_value cel_parse_url(struct cel_run *run, struct cel_value text)
{
    g_autofree char *whole = cel_c_string(text), *scheme = NULL, *host = NULL, *path = NULL, *query = NULL;
    int port;
    if (!cel_charge(run, CEL_SLOW_CALL_STEPS + text.count) || !whole || has_control(whole) ||
        !g_uri_split(whole, G_URI_FLAGS_ENCODED | G_URI_FLAGS_NON_DNS, &scheme, NULL, &host, &port, &path, &query, NULL,
                     NULL) ||
        (!scheme && *whole != '/') || (host && (strchr(host, ' ') || !g_utf8_validate(host, -1, NULL))))
        return cel_error(run, "invalid URL: %.*s", CEL_QUOTED(text));
    struct cel_url *url = CEL_NEW(run, struct cel_url, 1);
    if (!url)
        return cel_halted(run);
    g_autofree char *escaped =
        g_uri_escape_string(*path == '/' ? path : "", G_URI_RESERVED_CHARS_ALLOWED_IN_PATH "%[]", false);
    url->parts[TEXT] = text;
    url->parts[SCHEME] = cel_copy_string(run, scheme ? scheme : "");
    url->parts[PATH] = cel_copy_string(run, escaped);
    url->parts[QUERY] = cel_copy_string(run, query ? query : "");
    set_host(run, url, host ? host : "", port);
    return run->halted ? cel_halted(run) : (struct cel_value){CEL_URL, .url = url};
}

static struct cel_value parse(const struct cel_call *call)
{
    return cel_parse_url(call->run, call->args[0]);
}

static struct cel_value is_url(const struct cel_call *call)
{
    return cel_bool(parse(call).kind == CEL_URL);
}

static struct cel_value get_part(const struct cel_call *call)
{
    return call->args[0].url->parts[call->variant];
}

static struct cel_value unescape(struct cel_run *run, const char *from, const char *to)
{
    g_autofree char *text = g_uri_unescape_segment(from, to, NULL);
    return text && g_utf8_validate(text, -1, NULL) ? cel_copy_string(run, text) : cel_failure("invalid text in query");
}

/* `names` maps each name to its place in `lists`. */
static void add_parameter(struct cel_run *run, struct cel_builder *names, GArray *lists, const char *pair)
{
    const char *equals = strchrnul(pair, '=');
    struct cel_value name = unescape(run, pair, equals);
    const struct cel_entry *known = cel_find_entry(run, cel_built(names), name);
    int64_t place = known ? known->value.integer : lists->len;
    if (!known) {
        cel_add_entry(run, names, name, cel_int(place));
        g_array_append_vals(lists, &(struct cel_builder){CEL_LIST}, 1);
    }
    cel_add_item(run, &g_array_index(lists, struct cel_builder, place), unescape(run, equals + (*equals == '='), NULL));
}

static struct cel_value get_query(const struct cel_call *call)
{
    struct cel_value query = call->args[0].url->parts[QUERY];
    if (!cel_charge(call->run, CEL_SLOW_CALL_STEPS + 4 * (uint64_t)query.count))
        return cel_halted(call->run);
    g_autofree char *text = g_strdelimit(cel_c_string(query), "+", ' ');
    g_autoptr(GArray) lists = g_array_new(false, false, sizeof(struct cel_builder));
    struct cel_builder names = {CEL_MAP}, result = {CEL_MAP};
    for (char *rest = text, *pair; !names.error && (pair = strsep(&rest, "&"));)
        if (*pair && !strchr(pair, ';')) /* Go drops the others. */
            add_parameter(call->run, &names, lists, pair);
    struct cel_value places = cel_built(&names);
    if (places.kind == CEL_ERROR)
        return places;
    for (uint32_t i = 0; i < places.count; i++)
        cel_add_entry(call->run, &result, places.entries[i].key,
                      cel_built(&g_array_index(lists, struct cel_builder, i)));
    return cel_built(&result);
}

const struct cel_overload cel_urls[] = {
    {"url", "s", parse},
    {"isURL", "s", is_url},
    {"getScheme", ".U", get_part, SCHEME},
    {"getHost", ".U", get_part, HOST},
    {"getHostname", ".U", get_part, HOSTNAME},
    {"getPort", ".U", get_part, PORT},
    {"getEscapedPath", ".U", get_part, PATH},
    {"getQuery", ".U", get_query},
    {0},
};
