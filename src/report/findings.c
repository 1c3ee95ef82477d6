#include "report/findings.h"

#include "base/containers.h"
#include "report/table.h"
#include "json/writer.h"

static const char *const level_names[] = {"ok", "note", "warning", "error"};

struct finding {
    enum finding_level level;
    const char *check;
    char *message;
};

struct findings {
    GPtrArray *all;
    guint counts[G_N_ELEMENTS(level_names)];
};

static void free_finding(gpointer finding)
{
    g_free(((struct finding *)finding)->message);
    g_free(finding);
}

struct findings *findings_create(void)
{
    struct findings *findings = g_new0(struct findings, 1);
    findings->all = g_ptr_array_new_with_free_func(free_finding);
    return findings;
}

void findings_destroy(struct findings *findings)
{
    if (!findings)
        return;
    g_ptr_array_unref(findings->all);
    g_free(findings);
}

void findings_add(struct findings *findings, enum finding_level level, const char *check, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct finding finding = {level, check, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_ptr_array_add(findings->all, g_memdup2(&finding, sizeof finding));
    findings->counts[level]++;
}

guint findings_count(const struct findings *findings, enum finding_level level)
{
    return findings->counts[level];
}

void findings_append_table(GString *out, const struct findings *findings)
{
    g_autoptr(owned_table) table = table_create("CHECK", "RESULT", "DETAIL", NULL);
    ARRAY_FOR_EACH (const struct finding, finding, findings->all) {
        table_add(table, finding->check);
        table_add(table, level_names[finding->level]);
        table_add(table, finding->message);
    }
    table_append(out, table);
    g_string_append_printf(out, "\nErrors: %u. Warnings: %u.\n", findings->counts[FINDING_ERROR],
                           findings->counts[FINDING_WARNING]);
}

void findings_append_json(GString *out, const struct findings *findings)
{
    struct json_writer writer = {.out = out, .indented = true};
    json_begin_object(&writer, NULL);
    json_begin_array(&writer, "findings");
    ARRAY_FOR_EACH (const struct finding, finding, findings->all) {
        json_begin_object(&writer, NULL);
        json_write_string(&writer, "check", finding->check);
        json_write_string(&writer, "result", level_names[finding->level]);
        json_write_string(&writer, "message", finding->message);
        json_end_object(&writer);
    }
    json_end_array(&writer);
    json_end_object(&writer);
}
