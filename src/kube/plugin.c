#include "kube/plugin.h"

#include "base/error.h"
#include "kube/timer.h"
#include "json/documents.h"
#include "json/writer.h"

#include <errno.h>
#include <glib-unix.h>
#include <signal.h>
#include <unistd.h>

enum {
    OUTPUT_BYTES_MAX = 1 << 20,
    TIME_LIMIT_S = 60,
    INTERACTIVE_TIME_LIMIT_S = 600,
};

struct kube_plugin {
    const struct kube_exec *exec;
    kube_plugin_done *done;
    void *data;
    GPid child; /* 0 once it has ended. */
    int pipe;
    guint child_watch, pipe_watch;
    struct timer *limit;
    GString *output;
    GError *error;
};

static void reap(GPid child G_GNUC_UNUSED, gint status G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED)
{
}

void kube_plugin_cancel(struct kube_plugin *plugin)
{
    if (!plugin)
        return;
    g_clear_handle_id(&plugin->pipe_watch, g_source_remove);
    if (plugin->child) {
        kill(plugin->child, SIGKILL);
        g_source_set_callback(g_main_context_find_source_by_id(NULL, plugin->child_watch), G_SOURCE_FUNC(reap), NULL,
                              NULL);
    }
    if (plugin->pipe >= 0)
        close(plugin->pipe);
    timer_free(plugin->limit);
    g_string_free(plugin->output, true);
    g_clear_error(&plugin->error);
    g_free(plugin);
}

/* The output is a secret, so no error quotes it. */
static bool read_status(const struct kube_exec *exec, struct documents *output, struct json *status, GError **error)
{
    struct json root;
    if (!documents_only(output, &root, NULL) || !json_string_is(json_get(root, "kind"), "ExecCredential") ||
        !json_string_is(json_get(root, "apiVersion"), exec->api_version))
        return error_set(error, "it did not print an ExecCredential of %s", exec->api_version);
    *status = json_get(root, "status");
    return true;
}

static void finish(struct kube_plugin *plugin)
{
    g_autoptr(owned_documents) output = documents_open(plugin->output->str, plugin->output->len);
    struct json status = {0};
    if (plugin->error || !read_status(plugin->exec, output, &status, &plugin->error))
        g_prefix_error(&plugin->error, "the credential plugin %s failed: ", plugin->exec->arguments[0]);
    plugin->done(status, plugin->error ? plugin->error->message : NULL, plugin->data);
    kube_plugin_cancel(plugin);
}

/* Returns whether more may come. */
static bool read_output(struct kube_plugin *plugin)
{
    char buffer[4096];
    ssize_t count;
    while ((count = read(plugin->pipe, buffer, sizeof buffer)) > 0 && plugin->output->len < OUTPUT_BYTES_MAX)
        g_string_append_len(plugin->output, buffer, count);
    return count < 0 && (errno == EAGAIN || errno == EINTR);
}

static gboolean on_output(gint fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    struct kube_plugin *plugin = data;
    if (read_output(plugin))
        return G_SOURCE_CONTINUE;
    plugin->pipe_watch = 0;
    return G_SOURCE_REMOVE;
}

static void on_child_ended(GPid child G_GNUC_UNUSED, gint status, gpointer data)
{
    struct kube_plugin *plugin = data;
    plugin->child = 0;
    read_output(plugin);
    g_spawn_check_wait_status(status, &plugin->error);
    finish(plugin);
}

static void on_limit(void *data)
{
    struct kube_plugin *plugin = data;
    if (!plugin->error)
        error_set(&plugin->error, "it did not finish in time");
    finish(plugin);
}

static GStrv environment_for(const struct kube_exec *exec, bool interactive)
{
    g_autoptr(GString) info = g_string_new(NULL);
    struct json_writer writer = {.out = info};
    json_begin_object(&writer, NULL);
    json_write_string(&writer, "kind", "ExecCredential");
    json_write_string(&writer, "apiVersion", exec->api_version);
    json_begin_object(&writer, "spec");
    json_write_boolean(&writer, "interactive", interactive);
    if (exec->cluster)
        json_write_raw(&writer, "cluster", exec->cluster);
    json_end_object(&writer);
    json_end_object(&writer);
    return g_environ_setenv(g_strdupv(exec->environment), "KUBERNETES_EXEC_INFO", info->str, true);
}

static bool spawn(struct kube_plugin *plugin, bool interactive)
{
    const struct kube_exec *exec = plugin->exec;
    if (exec->interactive == KUBE_INTERACTIVE_ALWAYS && !interactive)
        return error_set(&plugin->error, "its interactiveMode is Always, and standard input is not a terminal");
    g_auto(GStrv) environment = environment_for(exec, interactive);
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | (interactive ? G_SPAWN_CHILD_INHERITS_STDIN : 0);
    if (!g_spawn_async_with_pipes(NULL, exec->arguments, environment, flags, NULL, NULL, &plugin->child, NULL,
                                  &plugin->pipe, NULL, &plugin->error)) {
        if (exec->install_hint)
            g_prefix_error(&plugin->error, "%s: ", exec->install_hint);
        return false;
    }
    g_unix_set_fd_nonblocking(plugin->pipe, true, NULL);
    plugin->pipe_watch = g_unix_fd_add(plugin->pipe, G_IO_IN | G_IO_HUP, on_output, plugin);
    plugin->child_watch = g_child_watch_add(plugin->child, on_child_ended, plugin);
    return true;
}

struct kube_plugin *kube_plugin_start(const struct kube_exec *exec, kube_plugin_done *done, void *data)
{
    struct kube_plugin *plugin = g_new0(struct kube_plugin, 1);
    *plugin = (struct kube_plugin){.exec = exec, .done = done, .data = data, .pipe = -1, .output = g_string_new(NULL)};
    plugin->limit = timer_new(on_limit, plugin);
    bool interactive = exec->interactive != KUBE_INTERACTIVE_NEVER && isatty(STDIN_FILENO);
    int64_t limit_s = interactive ? INTERACTIVE_TIME_LIMIT_S : TIME_LIMIT_S;
    timer_set(plugin->limit, spawn(plugin, interactive) ? limit_s * SECOND_US : 0);
    return plugin;
}
