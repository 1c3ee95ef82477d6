/* Loops over GLib's containers, which must not change meanwhile, and what goes with sorting and searching them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Over a GPtrArray. NULL is an empty array. */
#define ARRAY_FOR_EACH(type, item, array)                                                                              \
    for (type **item##_slot = (array) ? (type **)(array)->pdata : NULL, *item = NULL;                                  \
         item##_slot && item##_slot < (type **)(array)->pdata + (array)->len && (item = *item##_slot, true);           \
         item##_slot++)
/* Over a GArray: `item` points into it. */
#define GARRAY_FOR_EACH(type, item, array)                                                                             \
    for (type *item = (type *)(void *)(array)->data; item && item < (type *)(void *)(array)->data + (array)->len;      \
         item++)
#define TREE_FOR_EACH(at, tree) for (GTreeNode *at = g_tree_node_first(tree); at; at = g_tree_node_next(at))

#define SEQUENCE_FOR_EACH(at, sequence)                                                                                \
    for (GSequenceIter *at = g_sequence_get_begin_iter(sequence); !g_sequence_iter_is_end(at);                         \
         at = g_sequence_iter_next(at))

static inline void *tree_first(GTree *tree)
{
    GTreeNode *first = g_tree_node_first(tree);
    return first ? g_tree_node_key(first) : NULL;
}

/* For a GCompareFunc: the smaller number comes first. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Strings up to a NULL, as g_strv_contains takes them. */
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
