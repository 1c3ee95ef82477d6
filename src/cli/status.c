#include "report/status.h"
#include "base/containers.h"
#include "cli/recorded.h"
#include "cli/terminal.h"
#include "report/running.h"

enum { WATCH_INTERVAL_MS = 500 };

#define CLEAR_SCREEN "\033[H\033[2J"

struct printer {
    struct source *source;
    const char *namespace;
    bool as_json, with_running;
    uint64_t version;
    GString *last; /* What was last printed. */
    enum exit_status status;
    bool stopped;
};

static void write_status(GString *out, const struct printer *printer)
{
    const struct source *source = printer->source;
    g_autoptr(GPtrArray) recorded = source->is_confined ? recorded_list_waiting(source) : NULL;
    if (!printer->as_json) {
        struct page page = page_for_stdout(out);
        if (recorded)
            recorded_write_table(page, source, recorded);
        else
            status_write_text(page, source->snapshot, printer->namespace);
        if (printer->with_running)
            running_write_text(page, source->snapshot, recorded ? source->namespace : printer->namespace);
        if (recorded)
            recorded_write_access(page, source);
        return;
    }
    struct json_writer writer = {.out = out, .indented = true};
    json_begin_object(&writer, NULL);
    if (recorded)
        recorded_write_json(&writer, "waiting", source, recorded);
    else
        status_write_json(&writer, source->snapshot, printer->namespace);
    if (printer->with_running)
        running_write_json(&writer, source->snapshot, printer->namespace);
    json_end_object(&writer);
}

static gboolean print_if_changed(gpointer data)
{
    struct printer *printer = data;
    source_snapshot(printer->source);
    if (printer->version == printer->source->version)
        return G_SOURCE_CONTINUE;
    printer->version = printer->source->version;

    g_autoptr(GString) out = g_string_new(NULL);
    write_status(out, printer);
    if (g_string_equal(out, printer->last))
        return G_SOURCE_CONTINUE;
    const char *separator = page_for_stdout(out).coloured ? CLEAR_SCREEN : printer->last->len ? "\n" : "";
    g_string_assign(printer->last, out->str);
    g_string_prepend(out, printer->as_json ? "" : separator);
    printer->status = command_print(out);
    printer->stopped |= printer->status != EXIT_DONE;
    return G_SOURCE_CONTINUE;
}

static enum exit_status watch(struct printer *printer)
{
    g_autoptr(GString) last = g_string_new(NULL);
    printer->last = last;
    guint timer = g_timeout_add(WATCH_INTERVAL_MS, print_if_changed, printer);
    print_if_changed(printer);
    loop_until_stopped(&printer->stopped);
    g_source_remove(timer);
    return printer->status;
}

static enum exit_status print_once(const struct printer *printer)
{
    g_autoptr(GString) out = g_string_new(NULL);
    source_snapshot(printer->source);
    write_status(out, printer);
    enum exit_status status = command_print(out);
    return printer->source->has_bad_objects ? EXIT_FAILED : status;
}

static enum exit_status run(int argc, char **argv)
{
    g_auto(owned_source_flags) flags = {0};
    g_autofree char *output = NULL;
    gboolean all_namespaces = false, watches = false, running = false;
    const GOptionEntry entries[] = {
        source_flag_namespace(&flags),
        {"all-namespaces", 'A', 0, G_OPTION_ARG_NONE, &all_namespaces, "Show the gangs of every namespace", NULL},
        {"running", 0, 0, G_OPTION_ARG_NONE, &running, "Also list the gangs that run, with their GPUs, nodes and end",
         NULL},
        {"output", 'o', 0, G_OPTION_ARG_STRING, &output, "How to print it (default table)", "table|json"},
        {"watch", 'w', 0, G_OPTION_ARG_NONE, &watches, "Print again whenever something changes", NULL},
        source_flag_files(&flags),
        source_flag_kubeconfig(&flags),
        source_flag_context(&flags),
        {NULL},
    };
    if (!command_parse(&command_status, argc, argv, entries, &flags.policy, NULL))
        return EXIT_USAGE;
    int format = command_choice(&command_status, "--output", output, NAMES("table", "json"));
    if (format < 0)
        return EXIT_USAGE;
    if (watches && flags.files)
        return command_misused(&command_status, "--watch follows a cluster, and cannot go with -f");

    g_autoptr(GError) error = NULL;
    g_autoptr(owned_source) source = source_open(&flags, watches, &error);
    if (!source || !source_turn_to(source, source->namespace, &error))
        return command_failed("%s", error->message);
    struct printer printer = {source, all_namespaces ? NULL : source->namespace, format == 1, running};
    return watches ? watch(&printer) : print_once(&printer);
}

const struct command command_status = {
    .name = "status",
    .summary = "Show queues, waiting gangs and holds",
    .description = "It runs the scheduler's own core on what you can read, and writes nothing. Give it the\n"
                   "scheduler's --config and policy flags, if it has any.",
    .examples = "# Who is waiting in my namespace, and why?\n"
                "muster status\n"
                "# And what runs, where, and until when?\n"
                "muster status --running\n"
                "# Follow the whole cluster\n"
                "muster status -A --watch",
    .run = run,
};
