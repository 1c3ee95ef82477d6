#include "sched/pending/line.h"

#include <assert.h>

struct branch {
    struct line *line; /* With the queue and the contest, its key. */
    const struct queue *queue;
    struct contest contest;
    struct branch *parent;
    GTree *own;          /* struct line_item */
    GSequence *children; /* Those that have anyone in them, and have not changed since they were sorted in. */
    struct list changed; /* The others. */
    struct line_item *first;
    GSequenceIter *position;
    struct list *sorted; /* Its queue's branches, of any line, that are sorted in by the queue's present share. */
    struct link link;    /* In that list, or else in its parent's `changed`, or among the line's roots. */
    struct link line_link;
};

struct lines {
    struct quota *quota;
    GHashTable *branches, *sorted_by_queue;
};

static guint branch_hash(gconstpointer data)
{
    const struct branch *branch = data;
    return (g_direct_hash(branch->line) * 31 + g_direct_hash(branch->queue)) * 31 +
           g_int64_hash(&branch->contest.pools);
}

static gboolean branch_equal(gconstpointer a, gconstpointer b)
{
    const struct branch *first = a, *second = b;
    return first->line == second->line && first->queue == second->queue &&
           contest_equal(first->contest, second->contest);
}

struct lines *lines_create(struct quota *quota)
{
    struct lines lines = {quota, g_hash_table_new(branch_hash, branch_equal),
                          g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return g_memdup2(&lines, sizeof lines);
}

void lines_destroy(struct lines *lines)
{
    g_hash_table_unref(lines->branches);
    g_hash_table_unref(lines->sorted_by_queue);
    g_free(lines);
}

static int compare_items(gconstpointer a, gconstpointer b)
{
    return rank_compare_in_queue(((const struct line_item *)a)->waiter, ((const struct line_item *)b)->waiter);
}

static struct branch *obtain(struct lines *lines, struct line *line, const struct queue *queue, struct contest contest)
{
    struct branch *branch = g_hash_table_lookup(lines->branches, &(struct branch){line, queue, contest});
    if (branch)
        return branch;
    if (!g_hash_table_contains(lines->sorted_by_queue, queue))
        g_hash_table_insert(lines->sorted_by_queue, (gpointer)queue, g_new0(struct list, 1));
    branch = g_new(struct branch, 1);
    *branch = (struct branch){line,
                              queue,
                              contest,
                              queue->parent ? obtain(lines, line, queue->parent, contest) : NULL,
                              g_tree_new(compare_items),
                              .sorted = g_hash_table_lookup(lines->sorted_by_queue, queue)};
    g_hash_table_add(lines->branches, branch);
    list_append(&line->branches, &branch->line_link);
    return branch;
}

static void take_out(struct branch *branch)
{
    if (branch->position)
        list_remove(branch->sorted, &branch->link);
    g_clear_pointer(&branch->position, g_sequence_remove);
}

static void note_change(struct branch *branch)
{
    for (; branch->parent; branch = branch->parent) {
        take_out(branch);
        if (!list_has(&branch->parent->changed, &branch->link))
            list_append(&branch->parent->changed, &branch->link);
    }
    if (!list_has(&branch->line->roots, &branch->link))
        list_append(&branch->line->roots, &branch->link);
}

void line_add(struct lines *lines, struct line *line, struct line_item *item)
{
    const struct request *request = item->waiter->request;
    item->branch =
        obtain(lines, line, request->is.urgent ? lines->quota->cluster->root_queue : request->queue, request->contest);
    g_tree_insert(item->branch->own, item, item);
    note_change(item->branch);
    line->length++;
}

void line_remove(struct line_item *item)
{
    struct branch *branch = g_steal_pointer(&item->branch);
    if (!branch)
        return;
    g_tree_remove(branch->own, item);
    note_change(branch);
    branch->line->length--;
}

static int compare_branches(gconstpointer a, gconstpointer b, gpointer quota)
{
    return rank_compare(quota, ((const struct branch *)a)->first->waiter, ((const struct branch *)b)->first->waiter);
}

/* A branch with no sibling to compare with stays among the changed, which costs less than sorting it in. */
static void refresh(struct lines *lines, struct branch *branch)
{
    const struct branch *best = NULL;
    bool is_only =
        branch->changed.first == branch->changed.last && (!branch->children || g_sequence_is_empty(branch->children));
    LIST_FOR_EACH (struct branch, child, &branch->changed, link) {
        refresh(lines, child);
        best = child->first ? child : best;
        if (is_only && child->first)
            break;
        list_remove(&branch->changed, &child->link);
        if (!child->first)
            continue;
        branch->children = branch->children ? branch->children : g_sequence_new(NULL);
        child->position = g_sequence_insert_sorted(branch->children, child, compare_branches, lines->quota);
        list_append(child->sorted, &child->link);
    }
    if (branch->children && !g_sequence_is_empty(branch->children))
        best = g_sequence_get(g_sequence_get_begin_iter(branch->children));
    branch->first = tree_first(branch->own);
    if (best && (!branch->first || rank_compare(lines->quota, best->first->waiter, branch->first->waiter) < 0))
        branch->first = best->first;
}

struct line_item *line_first(struct lines *lines, struct line *line)
{
    for (const struct queue *queue; (queue = quota_take_changed(lines->quota));)
        for (struct list *sorted = g_hash_table_lookup(lines->sorted_by_queue, queue); sorted && sorted->first;)
            note_change(LIST_ITEM(sorted->first, struct branch, link));
    struct line_item *first = NULL;
    LIST_FOR_EACH (struct branch, root, &line->roots, link) {
        refresh(lines, root);
        if (!root->first)
            list_remove(&line->roots, &root->link);
        else if (!first || rank_compare(lines->quota, root->first->waiter, first->waiter) < 0)
            first = root->first;
    }
    return first;
}

void line_clear(struct lines *lines, struct line *line)
{
    assert(!line->length);
    LIST_FOR_EACH (struct branch, branch, &line->branches, line_link)
        take_out(branch);
    LIST_FOR_EACH (struct branch, branch, &line->branches, line_link) {
        g_hash_table_remove(lines->branches, branch);
        g_tree_destroy(branch->own);
        g_clear_pointer(&branch->children, g_sequence_free);
        g_free(branch);
    }
    *line = (struct line){0};
    if (!g_hash_table_size(lines->branches))
        g_hash_table_remove_all(lines->sorted_by_queue);
}

bool line_has_other_queues(const struct line_item *item)
{
    return item->branch->line->length > (uint32_t)g_tree_nnodes(item->branch->own);
}

void lines_sort(struct lines *lines, GPtrArray *waiters)
{
    struct line line = {0};
    g_autofree struct line_item *items = g_new0(struct line_item, waiters->len);
    for (guint i = 0; i < waiters->len; i++) {
        items[i].waiter = waiters->pdata[i];
        line_add(lines, &line, &items[i]);
    }
    for (guint i = 0; i < waiters->len; i++) {
        struct line_item *first = line_first(lines, &line);
        waiters->pdata[i] = (gpointer)first->waiter;
        line_remove(first);
    }
    line_clear(lines, &line);
}
