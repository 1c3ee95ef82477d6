#include "seeds.h"

#include <glib.h>
#include <stdio.h>

bool read_seed_flags(int argc, char **argv, int *first, int *seeds, int *only)
{
    const GOptionEntry entries[] = {
        {"seeds", 0, 0, G_OPTION_ARG_INT, seeds, "How many seeds to run", "N"},
        {"first", 0, 0, G_OPTION_ARG_INT, first, "The first of them", "SEED"},
        {"seed", 0, 0, G_OPTION_ARG_INT, only, "Run only this one, and print all that happens", "SEED"},
        {NULL},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) error = NULL;
    g_option_context_add_main_entries(context, entries, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!g_option_context_parse(context, &argc, &argv, &error))
        fprintf(stderr, "%s\n", error->message);
    return !error;
}

bool print_count(const char *name, uint64_t count)
{
    printf("%12" G_GUINT64_FORMAT "  %s\n", count, name);
    return count > 0;
}
