/* Figures as people read them, and the styles of a terminal. Returned text lies in the arena. */
#pragma once

#include "base/saturate.h"
#include "model/resource.h"
#include "report/table.h"
#include "json/writer.h"

const char *format_amount(struct arena *arena, symbol resource, wide_int value); /* Rounded: "1.5Ti", "12.3", "8". */
const char *format_span(struct arena *arena, int64_t span_ms);                   /* Rounded: "45s", "3h20m", "2d4h". */
const char *format_instant(struct arena *arena, int64_t time_ms);                /* RFC 3339; NULL for NEVER. */
const char *format_until(struct arena *arena, int64_t time_ms, int64_t now_ms);  /* "in 3h20m", "due" or "unknown". */
const char *format_count(struct arena *arena, uint64_t count, const char *noun); /* "1 node", "2 nodes". */

enum style { STYLE_PLAIN, STYLE_HEADING, STYLE_GOOD, STYLE_WAITING, STYLE_BAD };

/* Text for a terminal or a pipe. All that is written through it is made printable. */
struct page {
    GString *out;
    bool coloured;
};

void page_line(struct page page, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* `row_styles` is NULL, or has an enum style for each row below the headings. */
void page_table(struct page page, const char *indent, const struct table *table, const GByteArray *row_styles);
void page_break(struct page page); /* An empty line, unless nothing has been written. */
