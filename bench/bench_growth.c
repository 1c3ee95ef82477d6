/* How the cost of awkward clusters grows with their size, and how long one pass can keep everyone else waiting.
 *
 * `bench_growth NAME SIZE` prints one of the clusters, and `bench_growth FILE` runs the passes on such a file, for a
 * profiler. */
#include "api/decode.h"
#include "support/clusters.h"
#include "support/driver.h"
#include "support/measure.h"

#include <glib/gstdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { REPEATS = 3, GROWTH = 10 };

struct passes {
    double total_ms, longest_ms;
    uint32_t bound;
};

static void load(struct driver *driver, const char *path)
{
    const struct decoder decoder = {(const char *const[]){"muster", NULL}, .fills_defaults = true};
    FILE *file = fopen(path, "r");
    if (!file)
        g_error("cannot read %s", path);
    struct json_parser *parser = json_parser_create();
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, file)) > 0;) {
        struct json root;
        if (!json_parse(parser, line, length, &root, NULL))
            g_error("not JSON: %s", line);
        const struct api_kind *kind =
            api_kind_find(json_string(json_get(root, "apiVersion")), json_string(json_get(root, "kind")));
        driver_put(driver, decode_object(&decoder, kind, root));
    }
    free(line);
    json_parser_destroy(parser);
    fclose(file);
}

/* It goes on until the gangs that wait have been given their holds. */
static void tell_of_passes(const char *path)
{
    g_auto(owned_driver) driver = driver_create(true);
    load(&driver, path);
    driver_wait(&driver, policy_reserve_after_ms(core_policy(driver.core)) + MINUTE_MS);
    printf("%.1f ms in passes, %.1f ms in the longest, %u pods bound\n", driver.pass_us / 1e3,
           driver.longest_pass_us / 1e3, driver.bound->len);
}

/* In a process of its own, since a child's peak memory starts at that of its parent. */
static struct passes time_passes(const char *program, const char *path)
{
    g_autofree char *output = NULL;
    g_autoptr(GError) error = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char *[]){(char *)program, (char *)path, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
                      &output, NULL, &status, &error) ||
        !g_spawn_check_wait_status(status, &error))
        g_error("%s: %s", program, error->message);
    g_auto(GStrv) figures = g_strsplit(output, ",", -1);
    return (struct passes){g_ascii_strtod(figures[0], NULL), g_ascii_strtod(figures[1], NULL),
                           g_ascii_strtoull(figures[2], NULL, 10)};
}

/* Returns its CPU milliseconds. */
static double time_plan(const char *path, long *peak_mib)
{
    const char *command[] = {MUSTER_PROGRAM, "plan", "--preemption", "-f", path, NULL};
    g_autoptr(GError) error = NULL;
    GPid child;
    int status;
    struct rusage usage;
    if (!g_spawn_async(NULL, (char **)command, NULL,
                       G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                       &child, &error))
        g_error("muster plan: %s", error->message);
    if (wait4(child, &status, 0, &usage) != child || !WIFEXITED(status))
        g_error("muster plan did not finish");
    *peak_mib = MAX(*peak_mib, usage.ru_maxrss / 1024);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3;
}

struct figures {
    double plan_ms, passes_ms, longest_ms;
    long peak_mib;
};

static struct figures measure(const char *program, const struct cluster_kind *kind, uint32_t size)
{
    g_autofree char *path = NULL;
    int descriptor = g_file_open_tmp("muster-XXXXXX.json", &path, NULL);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file)
        g_error("no temporary file");
    uint32_t must_start = kind->write(file, size);
    fclose(file);

    double plan_ms[REPEATS], passes_ms[REPEATS], longest_ms[REPEATS];
    long peak_mib = 0;
    size_t repeats = measure_is_quick() ? 1 : REPEATS;
    for (size_t i = 0; i < repeats; i++) {
        plan_ms[i] = time_plan(path, &peak_mib);
        struct passes passes = time_passes(program, path);
        if (passes.bound != must_start)
            g_error("%s in %s: %u pods were bound, not %u", kind->name, path, passes.bound, must_start);
        passes_ms[i] = passes.total_ms;
        longest_ms[i] = passes.longest_ms;
    }
    g_unlink(path);
    return (struct figures){measure_quantile(plan_ms, repeats, 0.5), measure_quantile(passes_ms, repeats, 0.5),
                            measure_quantile(longest_ms, repeats, 0.5), peak_mib};
}

static void tell_of_growth(const char *program)
{
    puts(
        "| Cluster | Size | `plan`, ms | At ten times that | Ratio | Peak MiB | Passes alone, ms | Longest pass, ms |\n"
        "|---|---|---|---|---|---|---|---|");
    for (const struct cluster_kind *kind = cluster_kinds; kind->name; kind++) {
        uint32_t size = measure_scaled(kind->size);
        struct figures small = measure(program, kind, size), large = measure(program, kind, size * GROWTH);
        printf("| `%s` | %u %s | %.0f | %.0f | %.1f | %ld | %.0f, then %.0f | %.0f |\n", kind->name, size, kind->unit,
               small.plan_ms, large.plan_ms, large.plan_ms / small.plan_ms, large.peak_mib, small.passes_ms,
               large.passes_ms, MAX(small.longest_ms, large.longest_ms));
        fflush(stdout);
    }
    puts("| Target | | | | at most 15 | under 300 | | at most 100 |");
}

static void print_cluster(const char *name, const char *size_text)
{
    const struct cluster_kind *kind = cluster_kinds;
    while (kind->name && !g_str_equal(kind->name, name))
        kind++;
    guint64 size;
    if (!kind->name || !g_ascii_string_to_unsigned(size_text, 10, 1, 1000000, &size, NULL)) {
        fputs("usage: bench_growth [FILE | NAME SIZE], with a name from its table\n", stderr);
        exit(EXIT_FAILURE);
    }
    kind->write(stdout, size);
}

int main(int argc, char **argv)
{
    if (argc == 1)
        tell_of_growth(argv[0]);
    else if (argc == 2)
        tell_of_passes(argv[1]);
    else
        print_cluster(argv[1], argv[2]);
    return 0;
}
