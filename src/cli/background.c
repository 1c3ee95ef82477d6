#include "cli/background.h"

#include <errno.h>
#include <glib-unix.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RESULTS_MAX = 64, READ_BYTES = 1 << 14 };

struct background {
    GHashTable *results; /* By key. */

    /* Of the work under way, if there is a key. */
    char *key;
    int64_t version;
    pid_t child;
    int pipe;
    guint watch;
    GString *text;
};

static void result_free(gpointer data)
{
    struct background_result *result = data;
    g_free(result->text);
    g_free(result);
}

struct background *background_create(void)
{
    struct background *background = g_new0(struct background, 1);
    background->results = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, result_free);
    return background;
}

static void finish(struct background *background)
{
    int status = -1;
    close(background->pipe);
    while (waitpid(background->child, &status, 0) < 0 && errno == EINTR)
        continue;
    struct background_result *result = g_new(struct background_result, 1);
    *result = (struct background_result){background->version, g_string_free(background->text, status != 0)};
    if (g_hash_table_size(background->results) >= RESULTS_MAX)
        g_hash_table_remove_all(background->results);
    g_hash_table_insert(background->results, g_steal_pointer(&background->key), result);
}

void background_destroy(struct background *background)
{
    if (!background)
        return;
    if (background->key) {
        g_source_remove(background->watch);
        kill(background->child, SIGKILL);
        finish(background);
    }
    g_hash_table_unref(background->results);
    g_free(background);
}

static gboolean on_readable(gint fd, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    struct background *background = data;
    char buffer[READ_BYTES];
    ssize_t count = read(fd, buffer, sizeof buffer);
    if (count > 0)
        g_string_append_len(background->text, buffer, count);
    if (count > 0 || (count < 0 && errno == EINTR))
        return G_SOURCE_CONTINUE;
    finish(background);
    return G_SOURCE_REMOVE;
}

/* It must keep no connection of its parent's open, and must not outlive it. */
static _Noreturn void be_child(int pipe, void (*work)(GString *out, const void *data), const void *data)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    dup2(pipe, STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
    g_autoptr(GString) out = g_string_new(NULL);
    work(out, data);
    _exit(fputs(out->str, stdout) < 0 || fflush(stdout) != 0);
}

/* If the system refuses, the next question tries again. */
static void start(struct background *background, const char *key, int64_t version,
                  void (*work)(GString *out, const void *data), const void *data)
{
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, NULL))
        return;
    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        be_child(ends[1], work, data);
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return;
    }
    *background = (struct background){
        .results = background->results,
        .key = g_strdup(key),
        .version = version,
        .child = child,
        .pipe = ends[0],
        .watch = g_unix_fd_add(ends[0], G_IO_IN | G_IO_HUP, on_readable, background),
        .text = g_string_new(NULL),
    };
}

const struct background_result *background_ask(struct background *background, const char *key, int64_t version,
                                               void (*work)(GString *out, const void *data), const void *data)
{
    const struct background_result *result = g_hash_table_lookup(background->results, key);
    if (!background->key && !(result && result->version == version))
        start(background, key, version, work, data);
    return result;
}
