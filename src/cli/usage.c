#include "api/syntax/times.h"
#include "base/containers.h"
#include "cli/source_flags.h"
#include "kube/timer.h"
#include "live/usage_reader.h"
#include "report/usage_report.h"

#include <string.h>

struct usage_flags {
    struct source_flags source;
    char *since, *until, *by, *record, *output;
    char *only[USAGE_KEY_COUNT];
};

static void usage_flags_clear(struct usage_flags *flags)
{
    char *texts[] = {flags->since, flags->until, flags->by, flags->record, flags->output};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    for (int key = 0; key < USAGE_KEY_COUNT; key++)
        g_free(flags->only[key]);
    source_flags_clear(&flags->source);
}

typedef struct usage_flags owned_usage_flags;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_usage_flags, usage_flags_clear)

static bool parse_flags(int argc, char **argv, struct usage_flags *flags)
{
    const GOptionEntry entries[] = {
        {"since", 0, 0, G_OPTION_ARG_STRING, &flags->since,
         "From this month, day or time on, or from this long ago: 2026-11, 2026-11-16, 30d (default: this month)",
         "WHEN"},
        {"until", 0, 0, G_OPTION_ARG_STRING, &flags->until, "Up to the start of this one (default: now)", "WHEN"},
        {"by", 0, 0, G_OPTION_ARG_STRING, &flags->by,
         "What to tell apart, with commas between (default queue,namespace,pool)", "queue|namespace|pool|month|day"},
        {"queue", 0, 0, G_OPTION_ARG_STRING, &flags->only[USAGE_QUEUE], "Only this queue's own gangs", "NAME"},
        {"namespace", 'n', 0, G_OPTION_ARG_STRING, &flags->only[USAGE_NAMESPACE], "Only this namespace", "NAME"},
        {"pool", 0, 0, G_OPTION_ARG_STRING, &flags->only[USAGE_POOL], "Only this pool", "NAME"},
        {"resource", 0, 0, G_OPTION_ARG_STRING, &flags->only[USAGE_RESOURCE], "Only this resource", "NAME"},
        {"output", 'o', 0, G_OPTION_ARG_STRING, &flags->output, "How to print it (default table)", "table|json|csv"},
        {"record", 0, 0, G_OPTION_ARG_STRING, &flags->record,
         "The ConfigMap that Muster keeps (default muster-usage, wherever it is)", "NAMESPACE[/NAME]"},
        source_flag_kubeconfig(&flags->source),
        source_flag_context(&flags->source),
        {NULL},
    };
    return command_parse(&command_usage, argc, argv, entries, NULL, NULL);
}

/* Leaves *time_ms as it is if the flag was not given. */
static bool read_when(const char *flag, const char *text, int64_t now_ms, int64_t *time_ms)
{
    if (!text)
        return true;
    g_autofree char *day = g_strconcat(text, "T00:00:00Z", NULL), *month = g_strconcat(text, "-01T00:00:00Z", NULL);
    int64_t ago_ms;
    if (duration_parse(text, &ago_ms, NULL))
        *time_ms = now_ms - ago_ms;
    else if (!time_parse(text, time_ms) && !time_parse(day, time_ms) && !time_parse(month, time_ms))
        return !command_misused(&command_usage,
                                "%s: \"%s\" is not like 2026-11, 2026-11-16, 2026-11-16T00:00:00Z or 30d", flag, text);
    *time_ms = MAX(*time_ms, 0);
    return true;
}

static bool read_by(const char *text, struct usage_query *query)
{
    enum { BY_MONTH = USAGE_RESOURCE, BY_DAY };
    g_auto(GStrv) words = g_strsplit(text ? text : "queue,namespace,pool", ",", -1);
    for (char **word = words; *word; word++) {
        int choice = command_choice(&command_usage, "--by", *word, NAMES("queue", "namespace", "pool", "month", "day"));
        if (choice < 0)
            return false;
        if (choice < BY_MONTH)
            query->by[choice] = true;
        else
            query->step = MAX(query->step, choice == BY_DAY ? USAGE_BY_DAY : USAGE_BY_MONTH);
    }
    return true;
}

static void warn_if_wider(const struct usage_record *record, int64_t since_ms, int64_t until_ms)
{
    if (!record->periods->len)
        return;
    int64_t from_ms = usage_period_at(record, 0)->from_ms;
    int64_t to_ms = usage_period_at(record, record->periods->len - 1)->until_ms;
    char from[TIME_TEXT_BYTES], to[TIME_TEXT_BYTES];
    if (from_ms < since_ms || to_ms > until_ms)
        command_failed("warning: use is kept in whole days, so this covers %s to %s", time_format(from_ms, from),
                       time_format(to_ms, to));
}

static enum exit_status print_report(const struct usage_flags *flags, struct usage_query query, int format,
                                     int64_t since_ms, int64_t until_ms)
{
    static void (*const writers[])(GString *, const struct usage_report *) = {
        usage_report_append_table, usage_report_append_json, usage_report_append_csv};
    g_autoptr(GError) error = NULL;
    g_autoptr(owned_kube_client) client = kube_client_create(flags->source.kubeconfig, flags->source.context, &error);
    g_auto(owned_usage_reader) reader = {client};
    g_autoptr(owned_usage_record) record = client && usage_reader_open(&reader, flags->record, true, &error)
                                               ? usage_reader_collect(&reader, since_ms, until_ms, &error)
                                               : NULL;
    if (!record)
        return command_failed("%s", error->message);
    ARRAY_FOR_EACH (const char, warning, reader.warnings)
        command_failed("warning: %s", warning);
    warn_if_wider(record, since_ms, until_ms);
    g_autofree char *source = g_strconcat(reader.namespace, "/", reader.name, NULL);
    query.source = source;
    g_autoptr(owned_usage_report) report = usage_report_create(record, &query);
    g_autoptr(GString) out = g_string_new(NULL);
    writers[format](out, report);
    return command_print(out);
}

static enum exit_status run(int argc, char **argv)
{
    g_auto(owned_usage_flags) flags = {0};
    if (!parse_flags(argc, argv, &flags))
        return EXIT_USAGE;
    int64_t now_ms = g_get_real_time() / MILLISECOND_US, until_ms = NEVER;
    int format = command_choice(&command_usage, "--output", flags.output, NAMES("table", "json", "csv"));
    struct usage_query query = {0};
    if (format < 0 || !read_by(flags.by, &query) || !read_when("--until", flags.until, now_ms, &until_ms))
        return EXIT_USAGE;
    int64_t since_ms = usage_month_start_ms(usage_month_of(MIN(now_ms, until_ms - 1)));
    if (!read_when("--since", flags.since, now_ms, &since_ms))
        return EXIT_USAGE;
    if (since_ms >= until_ms)
        return command_misused(&command_usage, "--since must be before --until, which is the first time left out");
    if (flags.record && !g_regex_match_simple("^[^/]+(/[^/]+)?$", flags.record, 0, 0))
        return command_misused(&command_usage, "--record: \"%s\" is not NAMESPACE or NAMESPACE/NAME", flags.record);
    for (int key = 0; key < USAGE_KEY_COUNT; key++)
        query.only[key] = flags.only[key];
    return print_report(&flags, query, format, since_ms, until_ms);
}

const struct command command_usage = {
    .name = "usage",
    .summary = "Show who used how many GPU-hours, and what evictions cost",
    .description =
        "Sums what Muster's pods requested for as long as they had a node, from the record that `muster run`\n"
        "keeps in the cluster. Days and months are those of UTC, and the last 15 months are kept.\n"
        "LOST is what evicted pods had used by then.",
    .examples = "# This month so far\n"
                "muster usage\n"
                "# GPU-hours by queue in November\n"
                "muster usage --since 2026-11 --until 2026-12 --by queue --resource nvidia.com/gpu\n"
                "# A year by month and namespace, for a spreadsheet\n"
                "muster usage --since 2026-01 --by month,namespace -o csv > usage.csv",
    .run = run,
};
