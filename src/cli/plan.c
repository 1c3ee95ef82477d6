#include "report/plan.h"
#include "base/containers.h"
#include "cli/manifest_input.h"

enum format { FORMAT_TABLE, FORMAT_JSON };

static enum exit_status print_plan(const struct manifest_input *input, const struct config *config, enum format format)
{
    const struct manifests *manifests = input->manifests;
    g_autoptr(owned_plan) plan = plan_make(manifests->objects, input->submitted, &config->policy, input->now_ms);
    g_autoptr(GPtrArray) warnings = plan_warnings(plan);
    ARRAY_FOR_EACH (const char, warning, warnings)
        command_failed("warning: %s", warning);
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
    g_auto(owned_source_flags) flags = {0};
    g_autofree char *output = NULL;
    const GOptionEntry entries[] = {
        source_flag_files(&flags),
        {"output", 'o', 0, G_OPTION_ARG_STRING, (void *)&output, "How to print the plan (default table)", "table|json"},
        source_flag_live(&flags),
        source_flag_kubeconfig(&flags),
        source_flag_context(&flags),
        {NULL},
    };
    if (!command_parse(&command_plan, argc, argv, entries, &flags.policy, NULL))
        return EXIT_USAGE;
    int format = command_choice(&command_plan, "--output", output, NAMES("table", "json"));
    if (format < 0)
        return EXIT_USAGE;
    if (!flags.files && !flags.live)
        return command_misused(&command_plan, "name the manifests with -f");
    if (!flags.live && (flags.kubeconfig || flags.context))
        return command_misused(&command_plan, "--kubeconfig and --context go with --live");

    g_autoptr(GError) error = NULL;
    g_auto(owned_config) config = {0};
    if (!config_load(&config, policy_flags_source(&flags.policy), &error))
        return command_failed("%s", error->message);
    g_auto(owned_manifest_input) input = {0};
    if (!manifest_input_read(&input, &flags, &config, &error))
        return command_failed("%s", error->message);
    return print_plan(&input, &config, format);
}

const struct command command_plan = {
    .name = "plan",
    .summary = "Show who would go where, and who would wait and why",
    .description = "Runs the scheduler on manifests of nodes, pods, groups and queues. It changes nothing.\n"
                   "A bad object is reported and the rest is planned; the exit status is then 1.",
    .examples = "# Plan a folder of manifests\n"
                "muster plan -f examples/demo\n"
                "# Would this job start now, and whom would it evict?\n"
                "muster plan --live -f job.yaml --preemption",
    .run = run,
};
