/* A command of the program, and what all commands share: flags, help and exit statuses. */
#pragma once

#include "cli/policy_flags.h"

enum exit_status { EXIT_DONE, EXIT_FAILED, EXIT_USAGE };

/* Each file here defines one, which is declared below and listed in main.c. */
struct command {
    const char *name;
    const char *summary;     /* One line, without a full stop. */
    const char *arguments;   /* For the usage line, such as "[NAME]". NULL if it takes flags only. */
    const char *description; /* More for --help, or NULL. */
    const char *examples;    /* Lines of "# why" and "muster ...". Help indents them. */
    enum exit_status (*run)(int argc, char **argv); /* argv[0] is the command's name. */
};

extern const struct command command_check;
extern const struct command command_plan;
extern const struct command command_run;
extern const struct command command_simulate;
extern const struct command command_explain;
extern const struct command command_snapshot;
extern const struct command command_status;
extern const struct command command_ui;
extern const struct command command_usage;
extern const struct command command_version;

/* Parses the command's own flags, and the policy flags unless `policy` is NULL. A G_OPTION_ARG_NONE flag also takes
 * "=true" and "=false", so its variable may start out TRUE. If the command takes arguments, they are left in
 * *arguments, which is never NULL and which the caller frees; otherwise pass NULL. On wrong usage it says so and
 * returns false. For --help it prints the help and ends the process. */
bool command_parse(const struct command *command, int argc, char **argv, const GOptionEntry *entries,
                   struct policy_flags *policy, char ***arguments);

/* The index of `value` among the choices, which end with NULL; 0 if it is NULL. Otherwise it says what is wrong and
 * returns -1. */
int command_choice(const struct command *command, const char *flag, const char *value, const char *const *choices);

/* Writes a command's result on standard output. Returns EXIT_DONE, or says why it could not. */
enum exit_status command_print(const GString *text);

/* Both print "muster: ..." on standard error, made printable, and return the status to exit with. */
enum exit_status command_misused(const struct command *command, const char *format, ...) G_GNUC_PRINTF(2, 3);
enum exit_status command_failed(const char *format, ...) G_GNUC_PRINTF(1, 2);
