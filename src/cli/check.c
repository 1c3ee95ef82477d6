#include "live/check/check.h"
#include "api/input.h"
#include "api/volcano_config.h"
#include "base/containers.h"
#include "cli/command.h"

static enum exit_status translate(const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) text = input_read(path, &error);
    if (!text)
        return command_failed("%s", error->message);
    g_autoptr(owned_volcano_config) config =
        volcano_config_translate(g_bytes_get_data(text, NULL), g_bytes_get_size(text), &error);
    if (!config)
        return command_failed("%s: %s", input_name(path), error->message);
    g_autoptr(GString) out = g_string_new(NULL);
    volcano_config_append(out, config);
    return command_print(out);
}

static enum exit_status print_findings(struct check check, bool as_json)
{
    g_autoptr(owned_findings) findings = findings_create();
    check.findings = findings;
    check_cluster(&check);
    g_autoptr(GString) out = g_string_new(NULL);
    (as_json ? findings_append_json : findings_append_table)(out, findings);
    enum exit_status status = command_print(out);
    return findings_count(findings, FINDING_ERROR) ? EXIT_FAILED : status;
}

static enum exit_status run(int argc, char **argv)
{
    g_autofree char *kubeconfig = NULL, *context = NULL, *account = NULL, *volcano_config = NULL, *output = NULL;
    gboolean dry_run = false;
    const GOptionEntry entries[] = {
        {"kubeconfig", 0, 0, G_OPTION_ARG_FILENAME, (void *)&kubeconfig, "Default: $KUBECONFIG, then ~/.kube/config",
         "FILE"},
        {"context", 0, 0, G_OPTION_ARG_STRING, (void *)&context, "The kubeconfig context to use", "NAME"},
        {"service-account", 0, 0, G_OPTION_ARG_STRING, (void *)&account,
         "Check this account's permissions, and not your own", "NAMESPACE/NAME"},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, "Check only what `muster run --dry-run` needs", NULL},
        {"volcano-config", 0, 0, G_OPTION_ARG_FILENAME, (void *)&volcano_config,
         "Only translate this volcano-scheduler.conf or its ConfigMap; - for standard input", "FILE"},
        {"output", 'o', 0, G_OPTION_ARG_STRING, (void *)&output, "How to print the findings (default table)",
         "table|json"},
        {NULL},
    };
    g_auto(owned_policy_flags) policy = {0};
    if (!command_parse(&command_check, argc, argv, entries, &policy, NULL))
        return EXIT_USAGE;
    int format = command_choice(&command_check, "--output", output, NAMES("table", "json"));
    if (format < 0)
        return EXIT_USAGE;
    if (volcano_config)
        return output ? command_misused(&command_check, "--volcano-config always prints YAML")
                      : translate(volcano_config);
    g_auto(GStrv) parts = account ? g_strsplit_set(account, "/:", -1) : NULL;
    if (parts && (g_strv_length(parts) != 2 || !*parts[0] || !*parts[1]))
        return command_misused(&command_check, "--service-account: \"%s\" is not NAMESPACE/NAME", account);

    g_autoptr(GError) error = NULL;
    g_auto(owned_config) config = {0};
    if (!config_load(&config, policy_flags_source(&policy), &error))
        return command_failed("%s", error->message);
    g_autoptr(owned_kube_client) client = kube_client_create(kubeconfig, context, &error);
    if (!client)
        return command_failed("%s", error->message);
    return print_findings((struct check){client, &config, dry_run, parts ? parts[0] : NULL, parts ? parts[1] : NULL},
                          format == 1);
}

const struct command command_check = {
    .name = "check",
    .summary = "Check that a cluster is ready for Muster",
    .description =
        "Checks the connection, permissions and APIs, looks for another scheduler of the same name, and lists\n"
        "what Muster would ignore or refuse, and the running gangs that it would disturb by taking over.\n"
        "Give it the flags that `muster run` will have. It changes nothing. The exit status is 1 if there\n"
        "is an error, such as an object in use that would be refused, and 0 for warnings.",
    .examples = "# Before taking over from Volcano\n"
                "muster check --service-account muster-system/muster\n"
                "# Translate Volcano's configuration\n"
                "muster check --volcano-config volcano-scheduler.conf > muster.yaml",
    .run = run,
};
