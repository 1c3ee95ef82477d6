#include "live/reload.h"

#include "base/log.h"
#include "kube/timer.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/inotify.h>
#include <unistd.h>

#define SETTLE_US (100 * MILLISECOND_US) /* Editors save in several steps. */

struct reload {
    struct config_source source;
    void (*changed)(const struct config *config, void *data);
    void *data;
    GString *in_force; /* As JSON, to compare. */
    char *last_error;
    int inotify; /* -1 if there is no file to follow. */
    guint inotify_watch, signal_watch;
    struct timer *timer;
};

/* The folder shows a file that is replaced, which is how editors save and how the kubelet updates a ConfigMap. The
 * file itself is for a link that leads elsewhere, and may be another one after each change. */
static bool watch_paths(const struct reload *reload)
{
    g_autofree char *folder = g_path_get_dirname(reload->source.path);
    inotify_add_watch(reload->inotify, reload->source.path, IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE_SELF);
    return inotify_add_watch(reload->inotify, folder, IN_MOVED_TO | IN_CLOSE_WRITE) >= 0;
}

static void load(void *data)
{
    struct reload *reload = data;
    g_auto(owned_config) config = {0};
    g_autoptr(GError) error = NULL;
    g_autofree char *last_error = g_steal_pointer(&reload->last_error);
    watch_paths(reload);
    if (!config_load(&config, reload->source, &error)) {
        if (g_strcmp0(last_error, error->message) != 0)
            log_error("keeping the config in force: %s", error->message);
        reload->last_error = g_strdup(error->message);
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    config_append_json(text, &config);
    if (g_string_equal(text, reload->in_force))
        return;
    g_string_assign(reload->in_force, text->str);
    log_info("reloaded the config from %s", reload->source.path);
    reload->changed(&config, reload->data);
}

static gboolean on_hangup(gpointer data)
{
    const struct reload *reload = data;
    if (reload->timer)
        timer_hasten(reload->timer, SETTLE_US);
    return G_SOURCE_CONTINUE;
}

static gboolean on_files_changed(gint inotify, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    char events[4096];
    return read(inotify, events, sizeof events) > 0 ? on_hangup(data) : G_SOURCE_CONTINUE;
}

struct reload *reload_create(struct config_source source, const struct config *current,
                             void (*changed)(const struct config *config, void *data), void *data)
{
    struct reload *reload = g_new(struct reload, 1);
    *reload = (struct reload){source, changed, data, g_string_new(NULL), .inotify = -1};
    config_append_json(reload->in_force, current);
    reload->signal_watch = g_unix_signal_add(SIGHUP, on_hangup, reload);
    if (!source.path || !g_file_test(source.path, G_FILE_TEST_IS_REGULAR)) /* A pipe cannot be read twice. */
        return reload;
    reload->timer = timer_new(load, reload);
    reload->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (reload->inotify >= 0 && watch_paths(reload))
        reload->inotify_watch = g_unix_fd_add(reload->inotify, G_IO_IN, on_files_changed, reload);
    else
        log_warning("cannot follow %s: %s; send SIGHUP to reload it", source.path, g_strerror(errno));
    return reload;
}

void reload_destroy(struct reload *reload)
{
    if (!reload)
        return;
    g_clear_handle_id(&reload->inotify_watch, g_source_remove);
    g_source_remove(reload->signal_watch);
    if (reload->inotify >= 0)
        close(reload->inotify);
    timer_free(reload->timer);
    g_string_free(reload->in_force, true);
    g_free(reload->last_error);
    g_free(reload);
}
