#include "report/table.h"

#include "base/text.h"

#include <stdbool.h>

enum { GAP_WIDTH = 3 };

struct table {
    guint columns;
    GPtrArray *cells;
};

struct table *table_create_bare(guint columns)
{
    struct table *table = g_new(struct table, 1);
    *table = (struct table){columns, g_ptr_array_new_with_free_func(g_free)};
    return table;
}

struct table *table_create(const char *heading, ...)
{
    struct table *table = table_create_bare(0);
    va_list headings;
    va_start(headings, heading);
    for (; heading; heading = va_arg(headings, const char *))
        table_add(table, heading);
    va_end(headings);
    table->columns = table->cells->len;
    return table;
}

void table_destroy(struct table *table)
{
    if (!table)
        return;
    g_ptr_array_unref(table->cells);
    g_free(table);
}

void table_add(struct table *table, const char *text)
{
    GString *cell = g_string_new(NULL);
    text_append_printable(cell, text ? text : "");
    g_ptr_array_add(table->cells, g_string_free(cell, false));
}

void table_printf(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    table_add(table, text);
}

guint table_row_count(const struct table *table)
{
    return table->cells->len ? (table->cells->len - 1) / table->columns : 0;
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        width += character < 0x80 ? 1 : g_unichar_iswide(character) + !g_unichar_iszerowidth(character);
    }
    return width;
}

void table_append(GString *out, const struct table *table)
{
    g_autofree size_t *widths = g_new0(size_t, table->columns);
    for (guint i = 0; i < table->cells->len; i++)
        widths[i % table->columns] = MAX(widths[i % table->columns], width_of(table->cells->pdata[i]));

    size_t padding = 0; /* Owed, and paid only if more text follows on the line. */
    for (guint i = 0; i < table->cells->len; i++) {
        const char *cell = table->cells->pdata[i];
        for (; *cell && padding > 0; padding--)
            g_string_append_c(out, ' ');
        g_string_append(out, cell);
        padding += widths[i % table->columns] - width_of(cell) + GAP_WIDTH;
        if ((i + 1) % table->columns == 0 || i + 1 == table->cells->len) {
            g_string_append_c(out, '\n');
            padding = 0;
        }
    }
}
