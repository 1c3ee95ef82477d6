#include "base/containers.h"
#include "cli/recorded.h"
#include "cli/terminal.h"
#include "report/explanation.h"
#include "report/format.h"

#include <string.h>

/* NAME, KIND/NAME as kubectl takes it, or NAMESPACE/NAME as Muster's messages give it. */
static struct gang_query parse_query(struct arena *arena, const char *argument)
{
    static const char *const pod_words[] = {"pod", "pods", "po", NULL};
    static const char *const group_words[] = {"podgroup", "podgroups", "pg", NULL};
    g_auto(GStrv) parts = g_strsplit(argument, "/", 2);
    if (!*argument || !parts[1])
        return (struct gang_query){NULL, argument, true, true};
    g_auto(GStrv) kind = g_strsplit(parts[0], ".", 2); /* `kubectl get -o name` adds the API group. */
    bool pods = *kind && g_strv_contains(pod_words, *kind), groups = *kind && g_strv_contains(group_words, *kind);
    const char *name = arena_string(arena, parts[1]);
    if (pods || groups)
        return (struct gang_query){NULL, name, groups, pods};
    /* What follows names a part of the group, and all its parts are explained. */
    name = arena_printf(arena, "%.*s", (int)strcspn(name, "/"), name);
    return (struct gang_query){arena_string(arena, parts[0]), name, true, true};
}

static enum exit_status fail_to_find(const struct cluster_snapshot *snapshot, struct gang_query query)
{
    const struct pod *pod = cluster_snapshot_find_pod(snapshot, query);
    if (pod)
        return command_failed("pod %s/%s belongs to another scheduler; see --scheduler-name",
                              symbol_text(pod->spec->meta.namespace), query.name);
    const char *what = !query.pods ? "PodGroup" : !query.groups ? "pod" : "PodGroup or pod";
    if (!query.namespace)
        return command_failed("there is no %s named \"%s\"", what, query.name);
    g_autoptr(GPtrArray) elsewhere =
        cluster_snapshot_find_gangs(snapshot, (struct gang_query){NULL, query.name, query.groups, query.pods});
    const struct gang *other = elsewhere->len ? elsewhere->pdata[0] : NULL;
    return command_failed("there is no %s named \"%s\" in namespace %s%s%s", what, query.name, query.namespace,
                          other ? "; try -n " : "", other ? symbol_text(other->key.namespace) : "");
}

static struct explanation explain_with_record(const struct source *source, const struct gang *gang, struct arena *arena)
{
    struct explanation explanation = explanation_make(source->snapshot, gang, true, arena);
    const struct record *record = source_find_record(source, gang);
    const char *message = explanation.summary.message;
    if (record && !(*message && strstr(record->message, message)))
        explanation.recorded = record->message;
    return explanation;
}

static void write_text(GString *out, const struct source *source, const GPtrArray *gangs, struct arena *arena)
{
    if (source->is_confined) {
        recorded_write_text(page_for_stdout(out), source, gangs);
        return;
    }
    ARRAY_FOR_EACH (const struct gang, gang, gangs) {
        struct explanation explanation = explain_with_record(source, gang, arena);
        explanation_write_text(page_for_stdout(out), &explanation);
    }
}

static void write_json(GString *out, const struct source *source, const GPtrArray *gangs, struct arena *arena)
{
    struct json_writer writer = {.out = out, .indented = true};
    json_begin_object(&writer, NULL);
    json_write_string(&writer, "time", format_instant(arena, source->snapshot->now_ms));
    if (source->is_confined) {
        recorded_write_json(&writer, "gangs", source, gangs);
    } else {
        json_begin_array(&writer, "gangs");
        ARRAY_FOR_EACH (const struct gang, gang, gangs) {
            struct explanation explanation = explain_with_record(source, gang, arena);
            json_begin_object(&writer, NULL);
            explanation_write_json(&writer, &explanation);
            json_end_object(&writer);
        }
        json_end_array(&writer);
    }
    json_end_object(&writer);
}

static enum exit_status answer(struct source_flags *flags, const char *argument, bool as_json)
{
    g_autoptr(owned_arena) arena = arena_create();
    struct gang_query query = parse_query(arena, argument);
    if (query.namespace && flags->namespace && strcmp(query.namespace, flags->namespace) != 0)
        return command_misused(&command_explain, "\"%s\" is not in namespace %s", argument, flags->namespace);
    if (query.namespace && !flags->namespace)
        flags->namespace = g_strdup(query.namespace);

    g_autoptr(GError) error = NULL;
    g_autoptr(owned_source) source = source_open(flags, false, &error);
    if (!source)
        return command_failed("%s", error->message);
    query.namespace = source->namespace;
    g_autoptr(GPtrArray) gangs = cluster_snapshot_find_gangs(source_snapshot(source), query);
    if (!gangs->len)
        return fail_to_find(source->snapshot, query);

    g_autoptr(GString) out = g_string_new(NULL);
    (as_json ? write_json : write_text)(out, source, gangs, arena);
    enum exit_status status = command_print(out);
    return source->has_bad_objects ? EXIT_FAILED : status;
}

static enum exit_status run(int argc, char **argv)
{
    g_auto(owned_source_flags) flags = {0};
    g_autofree char *output = NULL;
    g_auto(GStrv) arguments = NULL;
    const GOptionEntry entries[] = {
        source_flag_namespace(&flags),
        {"output", 'o', 0, G_OPTION_ARG_STRING, &output, "How to print the answer (default text)", "text|json"},
        source_flag_files(&flags),
        source_flag_live(&flags),
        source_flag_kubeconfig(&flags),
        source_flag_context(&flags),
        {NULL},
    };
    if (!command_parse(&command_explain, argc, argv, entries, &flags.policy, &arguments))
        return EXIT_USAGE;
    int format = command_choice(&command_explain, "--output", output, NAMES("text", "json"));
    if (format < 0)
        return EXIT_USAGE;
    if (g_strv_length(arguments) != 1)
        return command_misused(&command_explain, "name one PodGroup or pod");
    return answer(&flags, arguments[0], format == 1);
}

const struct command command_explain = {
    .name = "explain",
    .summary = "Say why a gang waits, and what would start it",
    .arguments = "GROUP|POD",
    .description = "It runs the scheduler's own core on what you can read, and writes nothing. Give it the\n"
                   "scheduler's --config and policy flags, if it has any.",
    .examples = "# Why is this job waiting?\n"
                "muster explain train -n ml\n"
                "# The same for one pod, from a snapshot\n"
                "muster explain pod/train-worker-0 -f cluster.json\n"
                "# Before it is submitted\n"
                "muster explain train --live -f job.yaml",
    .run = run,
};
