/* Text for a terminal or a pipe, in colour or not. All that is written through it is made printable. */
#pragma once

#include "report/table.h"

#include <stdbool.h>

enum style { STYLE_PLAIN, STYLE_HEADING, STYLE_GOOD, STYLE_WAITING, STYLE_BAD };

struct page {
    GString *out;
    bool coloured;
};

void page_line(struct page page, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* `row_styles` is NULL, or has an enum style for each row below the headings. */
void page_table(struct page page, const char *indent, const struct table *table, const GByteArray *row_styles);
void page_break(struct page page); /* An empty line, unless nothing has been written. */
