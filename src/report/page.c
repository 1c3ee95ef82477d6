#include "report/page.h"

#include "base/text.h"

void page_line(struct page page, enum style style, const char *format, ...)
{
    static const char *const codes[] = {
        [STYLE_HEADING] = "\033[1m", [STYLE_GOOD] = "\033[32m", [STYLE_WAITING] = "\033[33m", [STYLE_BAD] = "\033[31m"};
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    bool styled = page.coloured && style != STYLE_PLAIN;
    g_string_append(page.out, styled ? codes[style] : "");
    text_append_printable(page.out, text);
    g_string_append(page.out, styled ? "\033[0m\n" : "\n");
}

void page_table(struct page page, const char *indent, const struct table *table, const GByteArray *row_styles)
{
    g_autoptr(GString) text = g_string_new(NULL);
    table_append(text, table);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", 0);
    page_line(page, *indent ? STYLE_PLAIN : STYLE_HEADING, "%s%s", indent, lines[0]);
    for (guint row = 0; row < table_row_count(table); row++)
        page_line(page, row_styles ? row_styles->data[row] : STYLE_PLAIN, "%s%s", indent, lines[row + 1]);
}

void page_break(struct page page)
{
    if (page.out->len)
        g_string_append_c(page.out, '\n');
}
