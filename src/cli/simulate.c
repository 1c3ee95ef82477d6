#include "cli/command.h"

#include "api/input.h"
#include "api/syntax/times.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/simulate_cluster.h"
#include "report/simulation.h"
#include "sim/replay.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { GENERATED_JOBS_MAX = 10000000, GENERATED_USERS_MAX = 10000, DEFAULT_PLANS = 20 };
enum { BAR_WIDTH = 30, BAR_NAME_CHARACTERS = 20 };

static const char *const output_names[] = {"table", "json", NULL};
static const char *const estimates_names[] = {
    [ESTIMATES_ENFORCED] = "enforced",
    [ESTIMATES_IGNORED] = "ignored",
    [ESTIMATES_EXACT] = "exact",
    [ESTIMATES_ADVISORY] = "advisory",
    NULL,
};

struct flags {
    char *trace, *until, *estimates, *output, *report, *save_trace, *node_delay;
    int generate, seed, users, min_nodes, plans;
    gboolean one_queue, one_user;
    struct cluster_flags cluster;
    struct policy_flags policy;
};

static void flags_clear(struct flags *flags)
{
    char *texts[] = {flags->trace,  flags->until,      flags->estimates, flags->output,
                     flags->report, flags->save_trace, flags->node_delay};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    cluster_flags_clear(&flags->cluster);
    policy_flags_clear(&flags->policy);
}
typedef struct flags owned_flags;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_flags, flags_clear)

static bool parse_flags(int argc, char **argv, struct flags *flags)
{
    const GOptionEntry entries[] = {
        {"trace", 0, 0, G_OPTION_ARG_FILENAME, &flags->trace,
         "Jobs to replay: Standard Workload Format or CSV, gzipped or not; - for standard input", "FILE"},
        {"generate", 0, 0, G_OPTION_ARG_INT, &flags->generate, "Replay so many made-up GPU jobs instead", "JOBS"},
        {"seed", 0, 0, G_OPTION_ARG_INT, &flags->seed, "Chooses among the made-up traces (default 1)", "N"},
        {"users", 0, 0, G_OPTION_ARG_INT, &flags->users, "Made-up jobs come from so many users in each queue", "N"},
        {"nodes", 0, 0, G_OPTION_ARG_INT, &flags->cluster.nodes,
         "How many nodes, all alike (default: as the trace says)", "N"},
        {"node-size", 0, 0, G_OPTION_ARG_INT, &flags->cluster.node_size,
         "Processors or GPUs of a node (default: as the trace says, else 8 GPUs or 1 processor)", "N"},
        {"pool", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->cluster.pools,
         "A pool of nodes, in place of --nodes: h100=16, or h100=16x8 with their size; repeatable", "NAME=NODES"},
        {"min-nodes", 0, 0, G_OPTION_ARG_INT, &flags->min_nodes,
         "Each pool begins with so many nodes, and an autoscaler adds the rest on demand", "N"},
        {"node-delay", 0, 0, G_OPTION_ARG_FILENAME, &flags->node_delay,
         "How long a new node takes to come (default 5m)", "DURATION"},
        {"filename", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->cluster.manifests,
         "Manifests of Queues, and of Nodes in place of --nodes; repeatable", "FILE|DIR|-"},
        {"resource", 0, 0, G_OPTION_ARG_FILENAME, &flags->cluster.resource,
         "The resource that jobs' sizes count (default: cpu or " TRACE_GPU_RESOURCE ", as the trace says)", "NAME"},
        {"extra-resource", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->cluster.extras,
         "Jobs also ask for this, and a node has so much: memory=1Ti, or memory for Nodes from -f; repeatable",
         "NAME=AMOUNT"},
        {"estimates", 0, 0, G_OPTION_ARG_FILENAME, &flags->estimates,
         "Jobs' run-time estimates are: enforced (default), ignored, exact or advisory", "MODE"},
        {"one-queue", 0, 0, G_OPTION_ARG_NONE, &flags->one_queue, "Put all jobs in the default queue", NULL},
        {"one-user", 0, 0, G_OPTION_ARG_NONE, &flags->one_user, "Put all users' jobs in one namespace", NULL},
        {"plans", 0, 0, G_OPTION_ARG_INT, &flags->plans,
         "Judge the expected starts of so many plans of the line (default 20)", "N"},
        {"until", 0, 0, G_OPTION_ARG_FILENAME, &flags->until, "Stop so long after the first job came", "DURATION"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &flags->output, "table (default) or json", "FORMAT"},
        {"report", 0, 0, G_OPTION_ARG_FILENAME, &flags->report, "Also draw the outcome as a page", "FILE.html"},
        {"save-trace", 0, 0, G_OPTION_ARG_FILENAME, &flags->save_trace, "Also write the jobs as CSV", "FILE.csv"},
        {NULL},
    };
    return command_parse(&command_simulate, argc, argv, entries, &flags->policy, NULL);
}

static bool check_flags(const struct flags *flags, int64_t *until_ms, GError **error)
{
    if ((flags->trace != NULL) == (flags->generate != UNSET))
        return error_set(error, "give either --trace FILE or --generate JOBS");
    if (flags->trace && flags->users != UNSET)
        return error_set(error, "--users goes with --generate; a trace names its own");
    if (flags->until && (!duration_parse(flags->until, until_ms, NULL) || !*until_ms))
        return error_set(error, "--until must be a duration above 0, such as 30d");
    if (flags->plans < 0)
        return error_set(error, "--plans must be 0 or more");
    return cluster_flags_check(&flags->cluster, error) &&
           simulate_check_range("--generate", flags->generate, GENERATED_JOBS_MAX, error) &&
           simulate_check_range("--users", flags->users, GENERATED_USERS_MAX, error);
}

static bool check_autoscaler(const struct flags *flags, struct replay_options *options, GError **error)
{
    options->autoscales = flags->min_nodes != UNSET;
    options->min_nodes = MAX(flags->min_nodes, 0);
    options->node_delay_ms = 5 * MINUTE_MS;
    if (options->autoscales && flags->min_nodes < 0)
        return error_set(error, "--min-nodes must be 0 or more");
    if (flags->node_delay && !options->autoscales)
        return error_set(error, "--node-delay goes with --min-nodes");
    return !flags->node_delay ||
           (duration_parse(flags->node_delay, &options->node_delay_ms, NULL) &&
            options->node_delay_ms <= 24 * HOUR_MS) ||
           error_set(error, "--node-delay must be a duration of at most 1d, such as 5m");
}

static void config_free(gpointer config)
{
    config_clear(config);
    g_free(config);
}

/* All are read before the first replay, which may be long. */
static GPtrArray *load_configs(const struct policy_flags *flags, GError **error)
{
    g_autoptr(GPtrArray) configs = g_ptr_array_new_with_free_func(config_free);
    struct config_source source = policy_flags_source(flags);
    do {
        struct config *config = g_new0(struct config, 1);
        g_ptr_array_add(configs, config);
        if (!config_load(config, source, error))
            return NULL;
    } while (source.path && (source.path = flags->config_paths[configs->len]));
    return g_steal_pointer(&configs);
}

static struct trace *load_trace(const char *path, const struct cluster_flags *cluster, GError **error)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GBytes) bytes = input_read_at_most(path, TRACE_BYTES_MAX, error);
    if (!bytes)
        return NULL;
    struct trace *trace = trace_parse(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                                      cluster_flags_extras(cluster, arena), error);
    if (!trace)
        g_prefix_error(error, "%s: ", path);
    return trace;
}

/* Not through a temporary file, so that the path may be a pipe or /dev/stdout. */
static bool write_file(const char *path, const GString *text, GError **error)
{
    FILE *file = fopen(path, "w");
    bool is_written = file && fwrite(text->str, 1, text->len, file) == text->len;
    if ((file && fclose(file) != 0) || !is_written)
        return error_set(error, "%s: %s", path, g_strerror(errno));
    return true;
}

struct progress_bar {
    const char *name;
    uint32_t jobs, percent;
};

static void draw_progress(uint32_t jobs_ended, void *context)
{
    struct progress_bar *bar = context;
    uint32_t percent = (uint64_t)jobs_ended * 100 / bar->jobs;
    if (percent == bar->percent && jobs_ended > 1)
        return;
    bar->percent = percent;
    g_autofree char *name = g_strndup(bar->name, BAR_NAME_CHARACTERS);
    g_autoptr(GString) line = g_string_new("\r");
    text_append_printable(line, name);
    g_string_append(line, " [");
    for (uint32_t i = 0; i < BAR_WIDTH; i++)
        g_string_append_c(line, i < percent * BAR_WIDTH / 100 ? '#' : '.');
    fprintf(stderr, "%s] %3u%% of %u jobs", line->str, percent, bar->jobs);
}

static struct outcome *replay_showing_progress(const char *name, const struct trace *trace,
                                               const struct machine *machine, const struct policy *policy,
                                               struct replay_options options)
{
    struct progress_bar bar = {name, trace->jobs->len};
    options.progress = isatty(STDERR_FILENO) ? draw_progress : NULL;
    options.context = &bar;
    struct outcome *outcome = replay_run(trace, machine, policy, &options);
    if (options.progress)
        fputs("\r\033[K", stderr);
    return outcome;
}

static char *file_stem(const char *path)
{
    char *name = g_path_get_basename(path), *dot = strrchr(name, '.');
    if (dot && dot != name)
        *dot = '\0';
    return name;
}

/* The file's name without folder and ending, unless that would not tell it from another. */
static const char *policy_name(struct arena *arena, char **paths, uint32_t index)
{
    if (!paths)
        return "default";
    g_autofree char *stem = file_stem(paths[index]);
    for (uint32_t i = 0; paths[i]; i++) {
        g_autofree char *other = file_stem(paths[i]);
        if (i != index && strcmp(stem, other) == 0)
            return paths[index];
    }
    return arena_string(arena, stem);
}

static bool compare_policies(const struct flags *flags, const struct trace *trace, const struct machine *machine,
                             const GPtrArray *configs, struct replay_options options, bool as_json, GString *result,
                             GError **error)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autofree char *trace_name =
        flags->trace ? g_path_get_basename(flags->trace) : g_strdup_printf("generated trace %d", flags->seed);
    struct simulation simulation = {trace_name, symbol_text(machine->resource), estimates_names[options.estimates]};
    SLICE_RESERVE(arena, simulation.runs, configs->len);
    ARRAY_FOR_EACH (const struct config, config, configs) {
        const char *name = policy_name(arena, flags->policy.config_paths, simulation.runs.count);
        struct outcome *outcome = replay_showing_progress(name, trace, machine, &config->policy, options);
        arena_defer(arena, (GDestroyNotify)outcome_destroy, outcome);
        *SLICE_PUSH(simulation.runs) = (struct simulation_run){name, outcome};
    }

    (as_json ? simulation_append_json : simulation_append_table)(result, &simulation);
    if (!flags->report)
        return true;
    g_autoptr(GString) page = g_string_new(NULL);
    simulation_append_page(page, &simulation);
    return write_file(flags->report, page, error);
}

static bool simulate(const struct flags *flags, struct replay_options options, bool as_json, GString *result,
                     GError **error)
{
    g_autoptr(GPtrArray) configs = load_configs(&flags->policy, error);
    g_autoptr(owned_trace) trace = NULL;
    if (!configs || (flags->trace && !(trace = load_trace(flags->trace, &flags->cluster, error))))
        return false;
    g_autoptr(owned_machine) machine = cluster_flags_build(&flags->cluster, trace, configs->pdata[0], error);
    if (!machine)
        return false;
    if (!trace)
        trace = machine_generate(machine, (struct trace_recipe){flags->generate, flags->seed, MAX(flags->users, 0)},
                                 flags->cluster.pools);
    if (flags->save_trace) {
        g_autoptr(GString) text = g_string_new(NULL);
        trace_write_csv(trace, text);
        if (!write_file(flags->save_trace, text, error))
            return false;
    }
    return compare_policies(flags, trace, machine, configs, options, as_json, result, error);
}

static enum exit_status run(int argc, char **argv)
{
    g_auto(owned_flags) flags = {.generate = UNSET,
                                 .seed = 1,
                                 .users = UNSET,
                                 .min_nodes = UNSET,
                                 .plans = DEFAULT_PLANS,
                                 .cluster = {.nodes = UNSET, .node_size = UNSET}};
    flags.policy.takes_several_configs = true;
    if (!parse_flags(argc, argv, &flags))
        return EXIT_USAGE;
    int output = command_choice(&command_simulate, "--output", flags.output, output_names);
    int estimates = command_choice(&command_simulate, "--estimates", flags.estimates, estimates_names);
    if (output < 0 || estimates < 0)
        return EXIT_USAGE;

    g_autoptr(GError) error = NULL;
    struct replay_options options = {
        .estimates = estimates, .one_queue = flags.one_queue, .one_user = flags.one_user, .plans = flags.plans};
    if (!check_flags(&flags, &options.until_ms, &error) || !check_autoscaler(&flags, &options, &error))
        return command_misused(&command_simulate, "%s", error->message);
    g_autoptr(GString) result = g_string_new(NULL);
    bool is_done = simulate(&flags, options, output == 1, result, &error);
    enum exit_status status = command_print(result); /* A report that cannot be written does not lose the figures. */
    return is_done ? status : command_failed("%s", error->message);
}

const struct command command_simulate = {
    .name = "simulate",
    .summary = "Replay a job trace through the scheduler, and compare policies",
    .description = "Each --config is one run of the same jobs on the same virtual cluster. No real cluster is needed.",
    .examples = "# Compare two policies on made-up jobs, and draw the outcome\n"
                "muster simulate --generate 5000 --config examples/config/first-fit.yaml "
                "--config examples/config/batch.yaml --report report.html\n"
                "# Make up jobs of several users, for two pools and three resources\n"
                "muster simulate --generate 5000 --users 4 --pool a100=24 --pool h100=8 "
                "--extra-resource cpu=96 --extra-resource memory=1Ti\n"
                "# Replay a log of the Parallel Workloads Archive\n"
                "muster simulate --trace KTH-SP2.swf.gz --nodes 100 -o json\n"
                "# Replay your own jobs on your own nodes and queues\n"
                "muster simulate --trace jobs.csv -f nodes.yaml -f queues.yaml --preemption=true",
    .run = run,
};
