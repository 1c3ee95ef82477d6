#include "api/syntax/times.h"
#include "base/log.h"
#include "cli/command.h"
#include "kube/timer.h"
#include "live/server.h"
#include "live/service.h"

enum { LEASE_DURATION_S = 15 };

struct run_flags {
    char *kubeconfig, *context, *listen;
    char *lease_namespace, *lease_name, *lease_duration;
    char *watch_timeout, *discovery_interval;
    char *log_format, *log_level;
    gboolean leader_elect, dry_run;
};

static void run_flags_clear(struct run_flags *flags)
{
    char *texts[] = {flags->kubeconfig, flags->context,        flags->listen,        flags->lease_namespace,
                     flags->lease_name, flags->lease_duration, flags->watch_timeout, flags->discovery_interval,
                     flags->log_format, flags->log_level};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}

typedef struct run_flags owned_run_flags;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_run_flags, run_flags_clear)

static bool parse_flags(int argc, char **argv, struct run_flags *flags, struct policy_flags *policy)
{
    const GOptionEntry entries[] = {
        {"kubeconfig", 0, 0, G_OPTION_ARG_FILENAME, &flags->kubeconfig,
         "Default: $KUBECONFIG, ~/.kube/config, then the pod's service account", "FILE"},
        {"context", 0, 0, G_OPTION_ARG_STRING, &flags->context, "The kubeconfig context to use", "NAME"},
        {"listen", 0, 0, G_OPTION_ARG_STRING, &flags->listen,
         "Serve /healthz, /readyz and /metrics here (default " SERVICE_DEFAULT_ADDRESS ")", "HOST:PORT"},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &flags->dry_run,
         "Write nothing, and report where the running scheduler decides otherwise", NULL},
        {"leader-elect", 0, 0, G_OPTION_ARG_NONE, &flags->leader_elect,
         "Decide only while holding a lease (default true)", NULL},
        {"leader-elect-resource-name", 0, 0, G_OPTION_ARG_STRING, &flags->lease_name,
         "The lease's name (default muster)", "NAME"},
        {"leader-elect-resource-namespace", 0, 0, G_OPTION_ARG_STRING, &flags->lease_namespace,
         "The lease's namespace (default: the context's or the pod's)", "NAME"},
        {"leader-elect-lease-duration", 0, 0, G_OPTION_ARG_STRING, &flags->lease_duration,
         "How long a standby waits for a silent leader (default 15s)", "DURATION"},
        {"watch-timeout", 0, 0, G_OPTION_ARG_STRING, &flags->watch_timeout,
         "Notice a dead watch within this time (default 1m)", "DURATION"},
        {"discovery-interval", 0, 0, G_OPTION_ARG_STRING, &flags->discovery_interval,
         "Look for newly installed APIs this often (default 15s)", "DURATION"},
        {"log-format", 0, 0, G_OPTION_ARG_STRING, &flags->log_format, "text (default) or json", "FORMAT"},
        {"log-level", 0, 0, G_OPTION_ARG_STRING, &flags->log_level, "debug, info (default), warning or error", "LEVEL"},
        {NULL},
    };
    return command_parse(&command_run, argc, argv, entries, policy, NULL);
}

/* Leaves *duration_us as it is if the flag was not given. */
static bool read_seconds(const char *flag, const char *text, int64_t least_s, int64_t *duration_us)
{
    if (!text)
        return true;
    g_autoptr(GError) error = NULL;
    int64_t duration_ms;
    if (!duration_parse(text, &duration_ms, &error)) {
        command_misused(&command_run, "%s: %s", flag, error->message);
        return false;
    }
    if (duration_ms < least_s * SECOND_MS || duration_ms > HOUR_MS || duration_ms % SECOND_MS) {
        command_misused(&command_run, "%s: \"%s\" is not a whole number of seconds from %ds to 1h", flag, text,
                        (int)least_s);
        return false;
    }
    *duration_us = duration_ms * MILLISECOND_US;
    return true;
}

static bool configure_log(const struct run_flags *flags)
{
    static const char *const formats[] = {"text", "json", NULL};
    static const char *const levels[] = {"debug", "info", "warning", "error", NULL};
    int format = command_choice(&command_run, "--log-format", flags->log_format, formats);
    int level = command_choice(&command_run, "--log-level", flags->log_level ? flags->log_level : "info", levels);
    if (format < 0 || level < 0)
        return false;
    log_configure(level, format);
    return true;
}

static enum exit_status run(int argc, char **argv)
{
    g_auto(owned_run_flags) flags = {.leader_elect = true};
    g_auto(owned_policy_flags) policy = {0};
    g_autoptr(GError) error = NULL;
    if (!parse_flags(argc, argv, &flags, &policy) || !configure_log(&flags))
        return EXIT_USAGE;
    if (flags.listen && !server_check_address(flags.listen, &error))
        return command_misused(&command_run, "--listen: %s", error->message);
    struct service_options options = {
        .config = policy_flags_source(&policy),
        .kubeconfig = flags.kubeconfig,
        .context = flags.context,
        .listen = flags.listen,
        .leader_elect = flags.leader_elect,
        .lease_namespace = flags.lease_namespace,
        .lease_name = flags.lease_name ? flags.lease_name : "muster",
        .lease_duration_us = LEASE_DURATION_S * SECOND_US,
        .scheduler.dry_run = flags.dry_run,
    };
    if (!read_seconds("--leader-elect-lease-duration", flags.lease_duration, 2, &options.lease_duration_us) ||
        !read_seconds("--watch-timeout", flags.watch_timeout, 2, &options.scheduler.watch_timeout_us) ||
        !read_seconds("--discovery-interval", flags.discovery_interval, 1, &options.scheduler.discovery_interval_us))
        return EXIT_USAGE;
    return service_run(&options, &error) ? EXIT_DONE : command_failed("%s", error->message);
}

const struct command command_run = {
    .name = "run",
    .summary = "Schedule gangs on a cluster",
    .description = "Runs until SIGTERM or SIGINT. The config file is loaded again whenever it changes.",
    .examples = "# Schedule the pods of the current context that have schedulerName: muster\n"
                "muster run --scheduler-name muster\n"
                "# See what Muster would decide, beside a running Volcano\n"
                "muster run --dry-run",
    .run = run,
};
