#include "cli/access.h"

static enum exit_status run(int argc, char **argv)
{
    g_auto(owned_source_flags) flags = {0};
    const GOptionEntry entries[] = {source_flag_kubeconfig(&flags), source_flag_context(&flags), {NULL}};
    if (!command_parse(&command_snapshot, argc, argv, entries, NULL, NULL))
        return EXIT_USAGE;

    g_autoptr(GError) error = NULL;
    g_autoptr(GString) snapshot = access_take_snapshot(&flags, &error);
    return snapshot ? command_print(snapshot) : command_failed("%s", error->message);
}

const struct command command_snapshot = {
    .name = "snapshot",
    .summary = "Print what the scheduler sees, to replay it with -f",
    .description = "It keeps names, labels, requests and placement rules. It leaves out environment values, commands,\n"
                   "images and every other field that scheduling does not read.",
    .examples = "# Save the cluster, and ask about it later\n"
                "muster snapshot > cluster.json\n"
                "muster explain train -f cluster.json",
    .run = run,
};
