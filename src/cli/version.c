#include "cli/command.h"

static enum exit_status run(int argc, char **argv)
{
    if (!command_parse(&command_version, argc, argv, NULL, NULL, NULL))
        return EXIT_USAGE;
    g_autoptr(GString) text = g_string_new("muster " MUSTER_VERSION "\n");
    return command_print(text);
}

const struct command command_version = {
    .name = "version",
    .summary = "Print Muster's version",
    .examples = "muster version",
    .run = run,
};
