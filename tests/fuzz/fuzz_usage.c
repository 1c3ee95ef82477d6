/* A usage record, packed or not, reads back as it was written, and can be restored, judged and reported. */
#include "api/usage_format.h"
#include "fuzz.h"
#include "report/usage_report.h"
#include "sched/core/view.h"

#include <string.h>

#define NOW_MS INT64_C(1798761600000) /* 2027 begins. */

static struct usage_record *decode(const char *config_map)
{
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct json root;
    struct usage_record *record;
    g_assert_true(json_parse(parser, config_map, strlen(config_map), &root, NULL));
    usage_decode(root, &record, NULL);
    return record;
}

static struct usage_record *rewrite(struct usage_record *record, char **text)
{
    *text = usage_encode(record, USAGE_DEFAULT_NAME, NULL);
    struct usage_record *again = decode(*text);
    g_assert_nonnull(again);
    return again;
}

static void restore(const struct usage_record *record)
{
    struct policy policy = policy_defaults();
    g_autoptr(owned_core) core = core_create(&policy);
    core_step(core, &(struct event){EVENT_USAGE_RESTORED, NOW_MS, .usage = record});
    core_run_passes(core, NOW_MS + HOUR_MS);
    g_autoptr(owned_usage_record) saved = core_save_usage(core, NOW_MS + USAGE_DAY_MS);
    g_autofree char *text = NULL;
    usage_record_destroy(rewrite(saved, &text));
}

static void report(const struct usage_record *record)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(owned_usage_report) all =
        usage_report_create(record, &(struct usage_query){{true, true, true}, USAGE_BY_DAY, .source = ""});
    usage_report_append_table(out, all);
    usage_report_append_json(out, all);
    usage_report_append_csv(out, all);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(owned_usage_record) record = NULL;
    if (usage_parse_json((const char *)data, size, &record, NULL) != USAGE_READ) {
        g_autofree char *packed = g_base64_encode(data, size);
        g_autofree char *config_map = g_strdup_printf("{\"binaryData\":{\"" USAGE_DATA_KEY "\":\"%s\"}}", packed);
        record = decode(config_map);
    }
    if (!record)
        return 0;
    restore(record);
    report(record);
    g_autofree char *first = NULL, *second = NULL;
    g_autoptr(owned_usage_record) again = rewrite(record, &first);
    usage_record_destroy(rewrite(again, &second));
    g_assert_cmpstr(first, ==, second);
    for (int i = 0; i < 8 && usage_record_shrink(again); i++)
        continue;
    return 0;
}
