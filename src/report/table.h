/* A table as kubectl prints one: columns three spaces apart, and no padding after the last. Cells are made printable.
 */
#pragma once

#include <glib.h>

struct table;

struct table *table_create(const char *heading, ...) G_GNUC_NULL_TERMINATED; /* The headings give the columns. */
struct table *table_create_bare(guint columns);                              /* The caller adds the first row itself. */
void table_destroy(struct table *table);                                     /* Accepts NULL. */
typedef struct table owned_table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_table, table_destroy)

/* Cells fill the rows from left to right. NULL is an empty cell. */
void table_add(struct table *table, const char *text);
void table_printf(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

guint table_row_count(const struct table *table); /* Those below the first. */
void table_append(GString *out, const struct table *table);
