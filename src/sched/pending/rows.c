#include "sched/pending/rows.h"

static int compare_rows(gconstpointer a, gconstpointer b)
{
    const struct row *first = a, *second = b;
    return first->key != second->key ? COMPARE(first->key, second->key) : COMPARE(first->needed, second->needed);
}

GTree *rows_create(void)
{
    return g_tree_new(compare_rows);
}

void row_join(struct pending *pending, struct row model, struct row **row, struct line_item *item)
{
    if (*row && !compare_rows(*row, &model))
        return;
    row_leave(pending, row, item);
    *row = g_tree_lookup(pending->rows, &model);
    if (!*row) {
        *row = g_memdup2(&model, sizeof model);
        g_tree_insert(pending->rows, *row, *row);
        if (model.count)
            model.count->awaited = MIN(model.count->awaited, model.needed);
        else
            list_append(&pending->hold_rows, &(*row)->link);
    }
    line_add(pending->lines, &(*row)->line, item);
}

static struct list *ready_list(struct pending *pending, const struct row *row)
{
    return row->count ? &pending->ready : &pending->offered;
}

void row_leave(struct pending *pending, struct row **place, struct line_item *item)
{
    struct row *row = g_steal_pointer(place);
    if (!row)
        return;
    line_remove(item);
    if (row->line.length) {
        if (!row->count)
            row_note_ready(pending, row);
        return;
    }
    line_clear(pending->lines, &row->line);
    g_tree_remove(pending->rows, row);
    list_remove(ready_list(pending, row), &row->ready_link);
    list_remove(&pending->hold_rows, &row->link);
    g_free(row);
}

void row_note_ready(struct pending *pending, struct row *row)
{
    if (!list_has(ready_list(pending, row), &row->ready_link))
        list_append(ready_list(pending, row), &row->ready_link);
}

void rows_note_rise(struct pending *pending, struct fit_count *count)
{
    count->awaited = INT64_MAX;
    for (GTreeNode *at = g_tree_lower_bound(pending->rows, &(struct row){count->key}); at; at = g_tree_node_next(at)) {
        struct row *row = g_tree_node_key(at);
        if (row->count != count)
            return;
        count->awaited = MIN(count->awaited, row->needed);
        if (row->needed > count->most)
            return;
        row_note_ready(pending, row);
    }
}
