#include "cli/command.h"

#include "base/spelling.h"
#include "base/text.h"
#include "report/table.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void complain(const char *format, va_list arguments) G_GNUC_PRINTF(1, 0);
static void complain(const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_autoptr(GString) line = g_string_new("muster: ");
    text_append_printable(line, message);
    (void)fprintf(stderr, "%s\n", line->str);
}

enum exit_status command_misused(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "See '%s%s%s --help'.\n", g_get_prgname(), command ? " " : "", command ? command->name : "");
    return EXIT_USAGE;
}

/* The same, for a step of parsing: it gives false. */
#define misused(...) (command_misused(__VA_ARGS__), false)

enum exit_status command_failed(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    return EXIT_FAILED;
}

enum exit_status command_print(const GString *text)
{
    if (fwrite(text->str, 1, text->len, stdout) == text->len && fflush(stdout) == 0)
        return EXIT_DONE;
    return errno == EPIPE ? EXIT_FAILED : command_failed("cannot write the result: %s", g_strerror(errno));
}

int command_choice(const struct command *command, const char *flag, const char *value, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (!value || g_str_equal(value, choices[i]))
            return i;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    command_misused(command, "%s: \"%s\" is not one of %s", flag, value, list);
    return -1;
}

static G_NORETURN void print_help(const struct command *command, const GOptionEntry *entries)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_append_printf(out, "%s.\n\nUsage:\n  %s %s%s%s%s\n", command->summary, g_get_prgname(), command->name,
                           command->arguments ? " " : "", command->arguments ? command->arguments : "",
                           entries->long_name ? " [flags]" : "");
    if (command->description)
        g_string_append_printf(out, "\n%s\n", command->description);
    g_auto(GStrv) examples = g_strsplit(command->examples ? command->examples : "", "\n", -1);
    for (char **line = examples; *line; line++)
        g_string_append_printf(out, "%s  %s\n", line == examples ? "\nExamples:\n" : "", *line);

    g_autoptr(owned_table) table = table_create_bare(2);
    for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
        if (entry->flags & G_OPTION_FLAG_HIDDEN)
            continue;
        const char letter[] = {'-', entry->short_name, ',', '\0'};
        table_printf(table, "  %3s --%s%s%s", entry->short_name ? letter : "", entry->long_name,
                     entry->arg_description ? "=" : "", entry->arg_description ? entry->arg_description : "");
        table_add(table, entry->description);
    }
    table_add(table, "  -h, --help");
    table_add(table, "Show this help");
    table_append(g_string_append(out, "\nFlags:\n"), table);
    _Exit(command_print(out));
}

/* The entry for "--name", "--name=value", "-n" or "-nvalue", and the value if it is attached. */
static const GOptionEntry *find_entry(const GOptionEntry *entry, const char *word, const char **value)
{
    for (; entry->long_name; entry++) {
        size_t length = strlen(entry->long_name);
        bool is_long = word[1] == '-' && strncmp(word + 2, entry->long_name, length) == 0;
        const char *rest = word + 2 + (is_long ? length : 0);
        if (is_long ? !*rest || *rest == '=' : word[1] == entry->short_name) {
            *value = *rest ? rest + (*rest == '=') : NULL;
            return entry;
        }
    }
    return NULL;
}

static bool refuse_flag(const struct command *command, const GOptionEntry *entries, const char *word)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (; entries->long_name; entries++)
        g_ptr_array_add(names, g_strconcat("--", entries->long_name, NULL));
    g_ptr_array_add(names, NULL);
    g_autofree char *flag = g_strndup(word, strcspn(word, "="));
    g_autofree char *hint = spelling_hint(flag, (const char *const *)names->pdata);
    return misused(command, "unknown flag %s%s", flag, hint);
}

static bool is_boolean(const char *word)
{
    return word && (g_ascii_strcasecmp(word, "true") == 0 || g_ascii_strcasecmp(word, "false") == 0);
}

/* GLib knows neither "-ojson" nor "--switch=false", so each flag is spelt "--name=value" for it, or is set here. */
static bool respell(const struct command *command, const GOptionEntry *entries, char **word, GStrvBuilder *flags,
                    GStrvBuilder *others)
{
    for (; *word && !g_str_equal(*word, "--"); word++) {
        if (**word != '-' || !(*word)[1]) {
            g_strv_builder_add(others, *word);
            continue;
        }
        if (g_str_equal(*word, "-h") || g_str_equal(*word, "--help"))
            print_help(command, entries);
        const char *value;
        const GOptionEntry *entry = find_entry(entries, *word, &value);
        if (!entry)
            return refuse_flag(command, entries, *word);
        bool is_switch = !entry->arg_description || entry->arg == G_OPTION_ARG_NONE;
        if (!value)
            value = is_switch && !is_boolean(word[1]) ? "true" : *++word;
        if (!value || (entry->arg == G_OPTION_ARG_NONE && !is_boolean(value)))
            return misused(command, "--%s needs %s", entry->long_name, is_switch ? "true or false" : "a value");
        g_autofree char *flag = g_strconcat("--", entry->long_name, "=", value, NULL);
        if (entry->arg == G_OPTION_ARG_NONE)
            *(gboolean *)entry->arg_data = g_ascii_strcasecmp(value, "true") == 0;
        else
            g_strv_builder_add(flags, flag);
    }
    if (*word)
        g_strv_builder_addv(others, (const char **)word + 1);
    return true;
}

static bool parse(const struct command *command, char **argv, const GOptionEntry *entries, char ***arguments)
{
    g_autoptr(GStrvBuilder) flags = g_strv_builder_new(), others = g_strv_builder_new();
    g_strv_builder_add(flags, argv[0]);
    if (!respell(command, entries, argv + 1, flags, others))
        return false;
    g_auto(GStrv) words = g_strv_builder_end(flags), rest = g_strv_builder_end(others);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &words, &error))
        return misused(command, "%s", error->message);
    if (!arguments)
        return !*rest || misused(command, "unexpected argument \"%s\"", *rest);
    *arguments = g_steal_pointer(&rest);
    return true;
}

bool command_parse(const struct command *command, int argc, char **argv, const GOptionEntry *entries,
                   struct policy_flags *policy, char ***arguments)
{
    g_assert(!argv[argc]);
    g_autoptr(GArray) all = g_array_new(true, true, sizeof(GOptionEntry));
    for (; entries && entries->long_name; entries++)
        g_array_append_vals(all, entries, 1);
    if (policy)
        policy_flags_add_entries(policy, all);
    if (!parse(command, argv, (const GOptionEntry *)all->data, arguments))
        return false;
    g_autoptr(GError) error = NULL;
    return !policy || policy_flags_finish(policy, &error) || misused(command, "%s", error->message);
}
