#include "base/containers.h"
#include "base/spelling.h"
#include "cli/command.h"
#include "report/table.h"

#include <locale.h>
#include <stdio.h>

/* In the order of the help. */
static const struct command *const commands[] = {
    &command_run,   &command_plan,     &command_simulate, &command_status, &command_explain,
    &command_usage, &command_snapshot, &command_ui,       &command_check,  &command_version,
};
enum { COMMAND_COUNT = G_N_ELEMENTS(commands) };

static void append_help(GString *out)
{
    g_string_append_printf(out,
                           "Muster is a gang scheduler for Kubernetes: a job's pods start together, or not at all.\n\n"
                           "Usage:\n  %s COMMAND [flags]\n\nCommands:\n",
                           g_get_prgname());
    g_autoptr(owned_table) table = table_create_bare(2);
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        table_printf(table, "  %s", commands[i]->name);
        table_add(table, commands[i]->summary);
    }
    table_append(out, table);
    g_string_append_printf(out, "\nSee '%s COMMAND --help' for a command's flags.\n", g_get_prgname());
}

static enum exit_status dispatch(int argc, char **argv)
{
    const char *name = g_str_equal(argv[0], "--version") ? "version" : argv[0];
    const char *names[COMMAND_COUNT + 1] = {0};
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (g_str_equal(commands[i]->name, name))
            return commands[i]->run(argc, argv);
        names[i] = commands[i]->name;
    }
    if (*name == '-')
        return command_misused(NULL, "the command comes first, and %s after it", name);
    g_autofree char *hint = spelling_hint(name, names);
    return command_misused(NULL, "unknown command \"%s\"%s", name, hint);
}

int main(int argc, char **argv)
{
    (void)setlocale(LC_CTYPE, "C.UTF-8"); /* Or GLib would convert its messages to ASCII. */
    g_set_prgname(argc && g_str_has_suffix(argv[0], "kubectl-muster") ? "kubectl muster" : "muster");
    bool wants_help = argc > 1 && g_strv_contains(NAMES("help", "--help", "-h"), argv[1]);
    if (wants_help && argc > 2)
        return dispatch(2, (char *[]){argv[2], "--help", NULL});
    if (!wants_help && argc > 1)
        return dispatch(argc - 1, argv + 1);
    g_autoptr(GString) help = g_string_new(NULL);
    append_help(help);
    if (wants_help)
        return command_print(help);
    (void)fputs(help->str, stderr);
    return EXIT_USAGE;
}
