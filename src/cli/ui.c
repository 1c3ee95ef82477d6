#include "cli/source.h"
#include "cli/terminal.h"
#include "cli/ui_data.h"
#include "kube/client.h"
#include "kube/proxy.h"
#include "live/server.h"
#include "report/asset.h"

#include <string.h>

#define DEFAULT_ADDRESS "127.0.0.1:8642"

/* The page may load only its own files, and no other page may frame it or read its data. */
static const char *const safety_headers[] = {
    "Content-Security-Policy",
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy",
    "same-origin",
    "Cache-Control",
    "no-store",
    NULL,
};

/* `authority` is HOST or HOST:PORT. Any port will do, since a tunnel may bring the page to another. */
static bool is_loopback(const char *authority)
{
    int port;
    g_autofree char *host = server_split_address(authority, &port);
    g_autofree char *lower = host ? g_ascii_strdown(host, -1) : NULL;
    return lower && kube_is_loopback(lower);
}

static void refuse(struct exchange *exchange, int code, const char *message)
{
    exchange->code = code;
    g_string_append(exchange->body, message);
}

static void serve_data(struct exchange *exchange, const struct ui_data *data)
{
    /* Another site could not read the answer, but it could keep the processor busy. */
    const char *site = exchange_header(exchange, "Sec-Fetch-Site");
    if (site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0)
        refuse(exchange, HTTP_FORBIDDEN, "only the page itself may ask for this\n");
    else if (!ui_data_answer(data, exchange))
        refuse(exchange, HTTP_NOT_FOUND, "not found\n");
}

static void serve_file(struct exchange *exchange)
{
    static const struct {
        const char *path, *asset, *type;
    } files[] = {
        {"/", "ui.html", "text/html; charset=utf-8"},     {"/icon.svg", "icon.svg", "image/svg+xml"},
        {"/theme.css", "theme.css", "text/css"},          {"/ui.css", "ui.css", "text/css"},
        {"/ui.js", "ui.js", "text/javascript"},           {"/ui_detail.js", "ui_detail.js", "text/javascript"},
        {"/ui_dom.js", "ui_dom.js", "text/javascript"},   {"/ui_queues.js", "ui_queues.js", "text/javascript"},
        {"/ui_text.js", "ui_text.js", "text/javascript"}, {"/ui_usage.js", "ui_usage.js", "text/javascript"},
        {"/ui_map.js", "ui_map.js", "text/javascript"},   {"/ui_timeline.js", "ui_timeline.js", "text/javascript"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (strcmp(exchange->path, files[i].path) == 0) {
            exchange->content_type = files[i].type;
            g_string_append(exchange->body, asset_text(files[i].asset));
            return;
        }
    refuse(exchange, HTTP_NOT_FOUND, "not found\n");
}

static void handle(struct exchange *exchange, void *data)
{
    /* A site that points its own name at 127.0.0.1 would otherwise read the cluster with the user's credentials. */
    const char *host = exchange_header(exchange, "Host");
    exchange->headers = safety_headers;
    if (!host || !is_loopback(host))
        refuse(exchange, HTTP_FORBIDDEN, "open this page as localhost or 127.0.0.1\n");
    else if (g_str_has_prefix(exchange->path, "/data/"))
        serve_data(exchange, data);
    else
        serve_file(exchange);
}

static enum exit_status serve(const struct source_flags *flags, const char *address)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(owned_source) source = source_open(flags, true, &error);
    if (!source)
        return command_failed("%s", error->message);
    if (source->is_confined) {
        g_autofree char *kinds = access_summarise(source->forbidden);
        return command_failed("the page shows the whole cluster, where you may not list %s; "
                              "status and explain work within a namespace",
                              kinds);
    }
    source_snapshot(source);
    g_autoptr(owned_background) remedies = background_create(), usage = background_create();
    struct ui_data data = {source, flags, remedies, usage};
    g_autoptr(owned_server) server = server_create(address, handle, &data, &error);
    if (!server)
        return command_failed("%s; choose another with --listen", error->message);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "Serving on http://%s/ until Ctrl-C\n", server_address(server));
    if (command_print(line) != EXIT_DONE)
        return EXIT_FAILED;
    loop_until_stopped(&(bool){false});
    return EXIT_DONE;
}

static enum exit_status run(int argc, char **argv)
{
    g_auto(owned_source_flags) flags = {0};
    g_autofree char *listen = NULL;
    const GOptionEntry entries[] = {
        {"listen", 0, 0, G_OPTION_ARG_STRING, &listen, "A loopback address (default " DEFAULT_ADDRESS ")", "HOST:PORT"},
        source_flag_files(&flags),
        source_flag_kubeconfig(&flags),
        source_flag_context(&flags),
        {NULL},
    };
    if (!command_parse(&command_ui, argc, argv, entries, &flags.policy, NULL))
        return EXIT_USAGE;
    const char *address = listen ? listen : DEFAULT_ADDRESS;
    g_autoptr(GError) error = NULL;
    if (!server_check_address(address, &error))
        return command_misused(&command_ui, "--listen: %s", error->message);
    if (!is_loopback(address))
        return command_misused(&command_ui, "--listen: \"%s\" is not a loopback address, and the page has no login",
                               address);
    return serve(&flags, address);
}

const struct command command_ui = {
    .name = "ui",
    .summary = "Serve a live page of queues, waiting gangs and nodes",
    .description = "The page is read-only, and shows what your own credentials can read. Give it the\n"
                   "scheduler's --config and policy flags, if it has any.",
    .examples = "# Look at the cluster of the current context\n"
                "muster ui\n"
                "# Look at a snapshot, on any free port\n"
                "muster ui -f cluster.json --listen 127.0.0.1:0",
    .run = run,
};
