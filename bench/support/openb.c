#include "support/openb.h"

#include <stdio.h>

enum { MIB = 1 << 20 };

static int64_t number(const char *text)
{
    return g_ascii_strtoll(text, NULL, 10);
}

/* Both files begin with the columns name, cpu_milli, memory_mib and GPUs; the pods' next is gpu_milli. */
static bool read_rows(struct arena *arena, const char *path, openb_rows *rows)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, &text, NULL, &error)) {
        fprintf(stderr, "%s\n", error->message);
        return false;
    }
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    bool has_gpus = false;
    *rows = (openb_rows){0};
    for (char **line = lines; line[0] && line[1]; line++) {
        g_auto(GStrv) fields = g_strsplit(line[1], ",", -1);
        if (g_strv_length(fields) < 5)
            continue;
        *SLICE_APPEND(arena, *rows) =
            (struct openb_row){{number(fields[1]), number(fields[2]) * MIB, number(fields[3])}, number(fields[4])};
        has_gpus |= number(fields[3]) > 0;
    }
    if (!has_gpus)
        fprintf(stderr, "%s: no row has GPUs\n", path);
    return has_gpus;
}

bool openb_read(struct arena *arena, int argc, char **argv, openb_rows *nodes, openb_rows *pods)
{
    if (argc != 3)
        fprintf(stderr, "usage: %s NODES.csv PODS.csv\n", argv[0]);
    return argc == 3 && read_rows(arena, argv[1], nodes) && read_rows(arena, argv[2], pods);
}
