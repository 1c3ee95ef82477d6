#include "report/plan.h"
#include "api/manifests.h"
#include "base/list.h"
#include "cli/command.h"
#include "kube/timer.h"

enum format { FORMAT_TABLE, FORMAT_JSON };

static enum exit_status print_plan(struct manifests *manifests, const struct config *config, enum format format)
{
    int64_t now_ms = manifests->taken_ms ? manifests->taken_ms : g_get_real_time() / MILLISECOND_US;
    manifests_finish(manifests, now_ms);
    ARRAY_FOR_EACH (const char, problem, manifests->problems)
        command_failed("%s", problem);
    g_autoptr(owned_plan) plan = plan_make(manifests->objects, &config->policy, now_ms);
    g_autoptr(GString) out = g_string_new(NULL);
    if (format == FORMAT_JSON)
        plan_append_json(out, plan);
    else if (manifests->objects->len || !manifests->problems->len)
        plan_append_table(out, plan, config->scheduler_names);
    enum exit_status status = command_print(out);
    return manifests->problems->len ? EXIT_FAILED : status;
}

static enum exit_status run(int argc, char **argv)
{
    g_auto(GStrv) files = NULL;
    g_autofree char *output = NULL;
    const GOptionEntry entries[] = {
        {"filename", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&files,
         "A YAML or JSON file, a folder, or - for standard input; repeatable", "FILE"},
        {"output", 'o', 0, G_OPTION_ARG_STRING, (void *)&output, "How to print the plan (default table)", "table|json"},
        {NULL},
    };
    g_auto(owned_policy_flags) policy = {0};
    if (!command_parse(&command_plan, argc, argv, entries, &policy, NULL))
        return EXIT_USAGE;
    int format = command_choice(&command_plan, "--output", output, (const char *const[]){"table", "json", NULL});
    if (format < 0)
        return EXIT_USAGE;
    if (!files)
        return command_misused(&command_plan, "name the manifests with -f");

    g_autoptr(GError) error = NULL;
    g_auto(owned_config) config = {0};
    if (!config_load(&config, policy_flags_source(&policy), &error))
        return command_failed("%s", error->message);
    g_autoptr(owned_manifests) manifests = manifests_create(&config);
    for (char **file = files; *file; file++)
        manifests_read(manifests, *file);
    return print_plan(manifests, &config, format);
}

const struct command command_plan = {
    .name = "plan",
    .summary = "Show who would go where, and who would wait and why",
    .description = "Runs the scheduler on manifests of nodes, pods, groups and queues. It changes nothing.\n"
                   "A bad object is reported and the rest is planned; the exit status is then 1.",
    .examples = "# Plan a folder of manifests\n"
                "muster plan -f examples/demo\n"
                "# Would this job fit on the cluster as it is?\n"
                "kubectl get nodes,pods -A -o yaml | muster plan -f - -f job.yaml",
    .run = run,
};
