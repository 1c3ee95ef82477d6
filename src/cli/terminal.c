#include "cli/terminal.h"

#include <glib-unix.h>
#include <unistd.h>

struct page page_for_stdout(GString *out)
{
    const char *no_colour = g_getenv("NO_COLOR");
    return (struct page){out, isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
                                  g_strcmp0(g_getenv("TERM"), "dumb") != 0};
}

static gboolean stop(gpointer stopped)
{
    *(bool *)stopped = true;
    return G_SOURCE_CONTINUE;
}

void loop_until_stopped(bool *stopped)
{
    guint interrupt = g_unix_signal_add(SIGINT, stop, stopped), terminate = g_unix_signal_add(SIGTERM, stop, stopped);
    while (!*stopped)
        g_main_context_iteration(NULL, true);
    g_source_remove(interrupt);
    g_source_remove(terminate);
}
