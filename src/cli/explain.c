#include "base/containers.h"
#include "cli/recorded.h"
#include "cli/terminal.h"
#include "report/explanation.h"
#include "report/format.h"
#include "report/owners.h"

#include <string.h>

/* What the argument may mean, the likelier first: a kind and a namespace can be spelled alike. */
struct readings {
    struct gang_query queries[2];
    int count;
};

static struct gang_query query_of_kind(const char *namespace, const char *kind, const char *name)
{
    g_autofree char *word = g_strndup(kind, strcspn(kind, ".")); /* `kubectl get -o name` adds the API group. */
    bool pods = g_strv_contains(NAMES("pod", "pods", "po"), word);
    bool groups = g_strv_contains(NAMES("podgroup", "podgroups", "pg"), word);
    return (struct gang_query){namespace, name, groups, pods, !pods && !groups, kind};
}

/* NAME, KIND/NAME as kubectl takes it, or either after NAMESPACE/ as Muster's messages give it. What follows a name is
 * a part of its group, and all its parts are explained. */
static struct readings parse_argument(struct arena *arena, const char *argument)
{
    g_auto(GStrv) parts = g_strsplit(argument, "/", 4);
    if (!*argument || !parts[1])
        return (struct readings){{{NULL, argument, true, true, true}}, 1};
    const char *first = arena_string(arena, parts[0]), *second = arena_string(arena, parts[1]);
    struct gang_query by_namespace = {first, second, true, true, true}, by_kind = query_of_kind(NULL, first, second);
    if (!by_kind.owners)
        return (struct readings){{by_kind}, 1};
    if (parts[2] && !owners_is_kind(first))
        by_kind = query_of_kind(first, second, arena_string(arena, parts[2]));
    if (!by_kind.owners || owners_is_kind(by_kind.owner_kind))
        return (struct readings){{by_kind, by_namespace}, 2};
    return (struct readings){{by_namespace, by_kind}, 2};
}

static enum exit_status fail_to_find(const struct cluster_snapshot *snapshot, struct gang_query query)
{
    const struct pod *pod = cluster_snapshot_find_pod(snapshot, query);
    if (pod)
        return command_failed("pod %s/%s belongs to another scheduler; see --scheduler-name",
                              symbol_text(pod->spec->meta.namespace), query.name);
    g_autoptr(GString) text = g_string_new(NULL);
    if (query.owners && query.owner_kind)
        g_string_printf(text, "%s/%s has no PodGroup, and no pod that names this scheduler", query.owner_kind,
                        query.name);
    else
        g_string_printf(text, "there is no %s named \"%s\"",
                        query.owners ? "job, PodGroup or pod"
                        : query.pods ? "pod"
                                     : "PodGroup",
                        query.name);
    if (query.namespace)
        g_string_append_printf(text, "%s in namespace %s", query.owners && query.owner_kind ? "," : "",
                               query.namespace);
    query.namespace = NULL;
    g_autoptr(GPtrArray) elsewhere = cluster_snapshot_find_gangs(snapshot, query);
    if (elsewhere->len)
        g_string_append_printf(text, "; try -n %s", symbol_text(((struct gang *)elsewhere->pdata[0])->key.namespace));
    else if (query.owners && query.owner_kind)
        g_string_append(text, "; check its name, its events and the schedulerName in its pod template");
    return command_failed("%s", text->str);
}

/* An owner whose pods have no group has a gang for each. One that waits stands for them all. Returns how many more
 * there are. */
static guint keep_one_lone_pod(GPtrArray *gangs)
{
    const struct gang *kept = NULL;
    ARRAY_FOR_EACH (const struct gang, gang, gangs)
        if (gang->lone &&
            (!kept || (gang_find_member(gang, pod_is_waiting) && !gang_find_member(kept, pod_is_waiting))))
            kept = gang;
    guint count = 0, before = gangs->len;
    ARRAY_FOR_EACH (struct gang, gang, gangs)
        if (!gang->lone || gang == kept)
            gangs->pdata[count++] = gang;
    g_ptr_array_set_size(gangs, (gint)count);
    return before - count;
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

static void write_text(GString *out, const struct source *source, const GPtrArray *gangs, guint more_pods,
                       struct arena *arena)
{
    if (more_pods)
        page_line(page_for_stdout(out), STYLE_PLAIN,
                  "Its %u pods are in no PodGroup, so each is scheduled by itself. This is one of them.",
                  more_pods + 1);
    if (source->is_confined) {
        recorded_write_text(page_for_stdout(out), source, gangs);
        return;
    }
    ARRAY_FOR_EACH (const struct gang, gang, gangs) {
        struct explanation explanation = explain_with_record(source, gang, arena);
        explanation_write_text(page_for_stdout(out), &explanation);
    }
}

static void write_json(GString *out, const struct source *source, const GPtrArray *gangs, guint more_pods,
                       struct arena *arena)
{
    struct json_writer writer = {.out = out, .indented = true};
    json_begin_object(&writer, NULL);
    json_write_string(&writer, "time", format_instant(arena, source->snapshot->now_ms));
    if (more_pods)
        json_write_integer(&writer, "morePods", more_pods);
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

static enum exit_status print_answer(const struct source *source, GPtrArray *gangs, bool as_json)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GString) out = g_string_new(NULL);
    guint more_pods = keep_one_lone_pod(gangs);
    (as_json ? write_json : write_text)(out, source, gangs, more_pods, arena);
    enum exit_status status = command_print(out);
    return source->has_bad_objects ? EXIT_FAILED : status;
}

static bool contradicts(const struct source_flags *flags, struct gang_query query)
{
    return query.namespace && flags->namespace && strcmp(query.namespace, flags->namespace) != 0;
}

static enum exit_status answer(const struct source_flags *flags, const char *argument, bool as_json)
{
    g_autoptr(owned_arena) arena = arena_create();
    struct readings readings = parse_argument(arena, argument);
    g_autoptr(GError) error = NULL;
    g_autoptr(owned_source) source = source_open(flags, false, &error);
    if (!source)
        return command_failed("%s", error->message);
    const char *usual_namespace = source->namespace;
    for (struct gang_query *query = readings.queries; query < readings.queries + readings.count; query++) {
        if (contradicts(flags, *query))
            continue;
        query->namespace = query->namespace ? query->namespace : usual_namespace;
        if (!source_turn_to(source, query->namespace, query == readings.queries ? &error : NULL))
            continue;
        g_autoptr(GPtrArray) gangs = cluster_snapshot_find_gangs(source_snapshot(source), *query);
        if (gangs->len)
            return print_answer(source, gangs, as_json);
    }
    if (contradicts(flags, readings.queries[0]))
        return command_misused(&command_explain, "\"%s\" is not in namespace %s", argument, flags->namespace);
    return error ? command_failed("%s", error->message) : fail_to_find(source_snapshot(source), readings.queries[0]);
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
        return command_misused(&command_explain, "name one job, PodGroup or pod");
    return answer(&flags, arguments[0], format == 1);
}

const struct command command_explain = {
    .name = "explain",
    .summary = "Say why a gang waits, and what would start it",
    .arguments = "[KIND/]NAME",
    .description = "It runs the scheduler's own core on what you can read, and writes nothing. Give it the\n"
                   "scheduler's --config and policy flags, if it has any.",
    .examples = "# Why is this job waiting?\n"
                "muster explain train -n ml\n"
                "# By its kind, as kubectl takes it: job, deployment, vcjob, pytorchjob and so on\n"
                "muster explain job/asr\n"
                "# The same for one pod, from a snapshot\n"
                "muster explain pod/train-worker-0 -f cluster.json\n"
                "# Before it is submitted\n"
                "muster explain train --live -f job.yaml",
    .run = run,
};
