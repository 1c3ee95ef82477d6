#include "report/usage_report.h"

#include "base/containers.h"
#include "base/text.h"
#include "report/format.h"
#include "report/table.h"
#include "json/writer.h"

#include <math.h>
#include <string.h>

enum { MONTH_BYTES = sizeof "2026-11" - 1, DAY_BYTES = sizeof "2026-11-30" - 1, LABELS_MAX = USAGE_KEY_COUNT + 1 };
#define SECONDS_IN_HOUR 3600.0
#define GIB 0x1p30
#define PRECISION 1e6

struct section {
    const char *period; /* NULL unless the report goes by month or day. */
    GArray *rows;
};

struct usage_report {
    struct usage_query query;
    struct arena *arena;
    const char *since, *until; /* What the periods cover; NULL if there are none. */
    SLICE(struct section) sections;
    GArray *totals;
};

/* One row as it is printed: the names of its columns, and what stands in them. */
struct line {
    int count;
    const char *keys[LABELS_MAX], *names[LABELS_MAX];
    const char *unit;
    double used, lost;
};

static const char *const key_names[USAGE_KEY_COUNT] = {"queue", "namespace", "pool", "resource"};

static bool is_device(symbol resource)
{
    return resource != resource_cpu() && !resource_is_in_bytes(resource);
}

/* Devices first, and in each resource those who used most. */
static int compare_rows(gconstpointer a, gconstpointer b)
{
    const struct usage_row *first = a, *second = b;
    symbol one = first->key[USAGE_RESOURCE], other = second->key[USAGE_RESOURCE];
    if (one == other)
        return COMPARE(second->used, first->used);
    return is_device(one) != is_device(other) ? COMPARE(is_device(other), is_device(one)) : symbol_compare(one, other);
}

static const char *name_period(struct arena *arena, const struct usage_period *period, enum usage_step step)
{
    if (step == USAGE_IN_ALL)
        return NULL;
    const char *first = format_instant(arena, period->from_ms), *last = format_instant(arena, period->until_ms - 1);
    int bytes = step == USAGE_BY_MONTH ? MONTH_BYTES : DAY_BYTES;
    return strncmp(first, last, bytes) == 0 ? arena_printf(arena, "%.*s", bytes, first)
                                            : arena_printf(arena, "%.*s/%.*s", bytes, first, bytes, last);
}

static void add_row(struct usage_report *report, GArray *rows, struct usage_row row)
{
    for (int key = 0; key < USAGE_KEY_COUNT; key++) {
        if (report->query.only[key] && !g_str_equal(report->query.only[key], symbol_text(row.key[key])))
            return;
        row.key[key] = report->query.by[key] ? row.key[key] : SYMBOL_NONE;
    }
    usage_rows_add(rows, &row);
}

static void add_period(struct usage_report *report, const struct usage_period *period)
{
    const char *name = name_period(report->arena, period, report->query.step);
    if (!report->sections.count || g_strcmp0(report->sections.items[report->sections.count - 1].period, name) != 0)
        *SLICE_APPEND(report->arena, report->sections) = (struct section){name, usage_rows_create()};
    GArray *rows = report->sections.items[report->sections.count - 1].rows;
    GARRAY_FOR_EACH (const struct usage_row, row, period->rows)
        add_row(report, rows, *row);
    usage_rows_sum(rows);
    report->since = report->since ? report->since : format_instant(report->arena, period->from_ms);
    report->until = format_instant(report->arena, period->until_ms);
}

struct usage_report *usage_report_create(const struct usage_record *record, const struct usage_query *query)
{
    struct usage_report *report = g_new(struct usage_report, 1);
    *report = (struct usage_report){*query, arena_create(), .totals = usage_rows_create()};
    report->query.by[USAGE_RESOURCE] = true;
    GARRAY_FOR_EACH (const struct usage_period, period, record->periods)
        add_period(report, period);
    SLICE_FOR_EACH (section, report->sections) {
        g_array_sort(section->rows, compare_rows);
        GARRAY_FOR_EACH (const struct usage_row, row, section->rows)
            usage_rows_add(report->totals,
                           &(struct usage_row){{[USAGE_RESOURCE] = row->key[USAGE_RESOURCE]}, row->used, row->lost});
    }
    usage_rows_sum(report->totals);
    g_array_sort(report->totals, compare_rows);
    return report;
}

void usage_report_destroy(struct usage_report *report)
{
    SLICE_FOR_EACH (section, report->sections)
        g_array_unref(section->rows);
    g_array_unref(report->totals);
    arena_destroy(report->arena);
    g_free(report);
}

static struct line line_of(const struct usage_report *report, const char *period, const struct usage_row *row)
{
    symbol resource = row->key[USAGE_RESOURCE];
    double per_hour = SECONDS_IN_HOUR * (resource_is_in_bytes(resource) ? GIB : (double)resource_unit(resource));
    struct line line = {
        .unit = resource == resource_cpu() ? "core-hours"
                : is_device(resource)      ? "device-hours"
                                           : "GiB-hours",
        .used = round(row->used / per_hour * PRECISION) / PRECISION,
        .lost = round(row->lost / per_hour * PRECISION) / PRECISION,
    };
    if (report->query.step != USAGE_IN_ALL) {
        line.keys[line.count] = report->query.step == USAGE_BY_MONTH ? "month" : "day";
        line.names[line.count++] = period ? period : "";
    }
    for (int key = 0; key < USAGE_KEY_COUNT; key++) {
        if (!report->query.by[key])
            continue;
        line.keys[line.count] = key_names[key];
        line.names[line.count++] = symbol_text(row->key[key]);
    }
    return line;
}

static void add_to_table(struct table *table, struct line line, bool is_total)
{
    for (int i = 0; i < line.count; i++)
        table_add(table, *line.names[i] ? line.names[i] : !is_total ? "-" : i ? "" : "TOTAL");
    table_printf(table, "%.2f", line.used);
    table_printf(table, "%.2f", line.lost);
    table_add(table, line.unit);
}

void usage_report_append_table(GString *out, const struct usage_report *report)
{
    g_string_append(out, report->totals->len ? "Use" : "No use");
    if (report->since)
        g_string_append_printf(out, " from %s to %s", report->since, report->until);
    else
        g_string_append(out, " in that time");
    g_string_append(out, " is recorded in ");
    text_append_printable(out, report->query.source);
    g_string_append(out, report->totals->len ? ":\n\n" : ".\n");
    if (!report->totals->len)
        return;

    struct line heading = line_of(report, NULL, &(struct usage_row){0});
    g_autoptr(owned_table) table = table_create_bare(heading.count + 3);
    for (int i = 0; i < heading.count; i++) {
        g_autofree char *capitals = g_ascii_strup(heading.keys[i], -1);
        table_add(table, capitals);
    }
    for (const char *const *name = NAMES("USED", "LOST", "UNIT"); *name; name++)
        table_add(table, *name);
    guint rows = 0;
    SLICE_FOR_EACH (section, report->sections) {
        GARRAY_FOR_EACH (const struct usage_row, row, section->rows)
            add_to_table(table, line_of(report, section->period, row), false);
        rows += section->rows->len;
    }
    if (rows > report->totals->len)
        GARRAY_FOR_EACH (const struct usage_row, row, report->totals)
            add_to_table(table, line_of(report, NULL, row), true);
    table_append(out, table);
}

static void write_line(struct json_writer *writer, struct line line, int first)
{
    json_begin_object(writer, NULL);
    for (int i = first; i < line.count; i++)
        json_write_string(writer, line.keys[i], line.names[i]);
    json_write_double(writer, "used", line.used);
    json_write_double(writer, "lost", line.lost);
    json_write_string(writer, "unit", line.unit);
    json_end_object(writer);
}

void usage_report_append_json(GString *out, const struct usage_report *report)
{
    struct json_writer writer = {.out = out, .indented = true};
    json_begin_object(&writer, NULL);
    json_write_string(&writer, "record", report->query.source);
    json_write_string(&writer, "since", report->since);
    json_write_string(&writer, "until", report->until);
    json_begin_array(&writer, "rows");
    SLICE_FOR_EACH (section, report->sections)
        GARRAY_FOR_EACH (const struct usage_row, row, section->rows)
            write_line(&writer, line_of(report, section->period, row), 0);
    json_end_array(&writer);
    json_begin_array(&writer, "totals");
    GARRAY_FOR_EACH (const struct usage_row, row, report->totals) {
        struct line line = line_of(report, NULL, row);
        write_line(&writer, line, line.count - 1);
    }
    json_end_array(&writer);
    json_end_object(&writer);
}

/* A spreadsheet would compute a cell that begins like a formula, and an apostrophe keeps it text. Some split cells at
 * semicolons whatever the quotes say, so what follows one is such a beginning too. */
static void append_cell(GString *out, const char *text)
{
    g_autoptr(GString) printable = g_string_new(NULL);
    text_append_printable(printable, text);
    bool is_quoted = strpbrk(printable->str, ",;\"");
    g_string_append(out, is_quoted ? "\"" : "");
    for (const char *at = printable->str; *at; at++) {
        if ((at == printable->str || at[-1] == ';') && strspn(at + strspn(at, " \""), "=+-@"))
            g_string_append_c(out, '\'');
        g_string_append_len(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    }
    g_string_append(out, is_quoted ? "\"," : ",");
}

void usage_report_append_csv(GString *out, const struct usage_report *report)
{
    struct line heading = line_of(report, NULL, &(struct usage_row){0});
    for (int i = 0; i < heading.count; i++)
        append_cell(out, heading.keys[i]);
    g_string_append(out, "used,lost,unit\n");
    SLICE_FOR_EACH (section, report->sections) {
        GARRAY_FOR_EACH (const struct usage_row, row, section->rows) {
            struct line line = line_of(report, section->period, row);
            for (int i = 0; i < line.count; i++)
                append_cell(out, line.names[i]);
            g_string_append_printf(out, "%.6f,%.6f,%s\n", line.used, line.lost, line.unit);
        }
    }
}
