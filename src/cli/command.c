#include "cli/command.h"

#include "base/spelling.h"
#include "base/text.h"
#include "report/table.h"

#include <errno.h>
#include <getopt.h>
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

static bool is_switch(const GOptionEntry *entry)
{
    return !entry->arg_description || entry->arg == G_OPTION_ARG_NONE;
}

static void append_word(char ***words, const char *word)
{
    guint count = *words ? g_strv_length(*words) : 0;
    *words = (char **)g_realloc_n((void *)*words, count + 2, sizeof **words);
    (*words)[count] = g_strdup(word);
    (*words)[count + 1] = NULL;
}

static bool store(const struct command *command, const GOptionEntry *entry, const char *value)
{
    gint64 number;
    switch (entry->arg) {
    case G_OPTION_ARG_NONE:
        *(gboolean *)entry->arg_data = g_ascii_strcasecmp(value, "true") == 0;
        return is_boolean(value) || misused(command, "--%s needs true or false", entry->long_name);
    case G_OPTION_ARG_INT:
        if (!g_ascii_string_to_signed(value, 10, INT_MIN, INT_MAX, &number, NULL))
            return misused(command, "--%s: \"%s\" is not a whole number of 32 bits", entry->long_name, value);
        *(int *)entry->arg_data = (int)number;
        return true;
    case G_OPTION_ARG_STRING:
    case G_OPTION_ARG_FILENAME:
        g_free(*(char **)entry->arg_data);
        *(char **)entry->arg_data = g_strdup(value);
        return true;
    case G_OPTION_ARG_STRING_ARRAY:
    case G_OPTION_ARG_FILENAME_ARRAY: append_word((char ***)entry->arg_data, value); return true;
    default: g_assert_not_reached();
    }
}

/* What getopt_long returns for an entry: its letter, or else a number above all letters. */
static int code_of(const GOptionEntry *entries, const GOptionEntry *entry)
{
    return entry->short_name ? entry->short_name : UCHAR_MAX + 1 + (int)(entry - entries);
}

/* Takes the flag that getopt_long has just found in `word`. As with kubectl, "-o=json" is "-o json". */
static bool take_flag(const struct command *command, const GOptionEntry *entries, int code, const char *word,
                      char **argv)
{
    const GOptionEntry *entry = entries;
    while (entry->long_name && code_of(entries, entry) != (code == ':' ? optopt : code))
        entry++;
    bool is_long = word[1] == '-';
    /* An abbreviation would stop working when a flag is added. */
    if (!entry->long_name || (is_long && !g_str_has_prefix(word + 2, entry->long_name)))
        return refuse_flag(command, entries, word);
    if (code == ':')
        return misused(command, "--%s needs a value", entry->long_name);
    if (!optarg)
        return store(command, entry, is_boolean(argv[optind]) ? argv[optind++] : "true");
    return store(command, entry, optarg + (!is_long && optarg == word + 2 && *optarg == '='));
}

/* Not GLib's parser, which knows neither "-ojson" nor "--switch=false". */
static bool parse(const struct command *command, int argc, char **argv, const GOptionEntry *entries, char ***arguments)
{
    enum { NOT_A_FLAG = 1 };
    g_autoptr(GString) letters = g_string_new("-:h");
    g_autoptr(GArray) options = g_array_new(true, true, sizeof(struct option));
    g_array_append_vals(options, &(struct option){"help", no_argument, NULL, 'h'}, 1);
    for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
        struct option option = {entry->long_name, is_switch(entry) ? optional_argument : required_argument, NULL,
                                code_of(entries, entry)};
        g_array_append_val(options, option);
        if (entry->short_name)
            g_string_append_printf(letters, "%c%s", entry->short_name, is_switch(entry) ? "::" : ":");
    }
    g_auto(GStrv) rest = g_new0(char *, 1);
    optind = 0;
    for (int at = 1, code; (code = getopt_long(argc, argv, letters->str, (struct option *)options->data, NULL)) != -1;
         at = optind) {
        if (code == 'h')
            print_help(command, entries);
        if (code == NOT_A_FLAG)
            append_word(&rest, optarg);
        else if (!take_flag(command, entries, code, argv[at], argv))
            return false;
    }
    while (optind < argc)
        append_word(&rest, argv[optind++]);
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
    if (!parse(command, argc, argv, (const GOptionEntry *)all->data, arguments))
        return false;
    g_autoptr(GError) error = NULL;
    return !policy || policy_flags_finish(policy, &error) || misused(command, "%s", error->message);
}
