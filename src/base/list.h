/* A doubly linked list whose links lie inside the items, so that joining and leaving cost no allocation.
 * Zeroed structs are an empty list and an unlinked item. The list owns nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct link {
    struct link *next, *previous;
};

struct list {
    struct link *first, *last;
};

static inline void *link_item(const struct link *link, size_t offset)
{
    return link ? (char *)link - offset : NULL;
}

#define LIST_ITEM(link, type, member) ((type *)link_item((link), offsetof(type, member)))
/* The body may remove `item`, and no other. */
#define LIST_FOR_EACH(type, item, list, member)                                                                        \
    for (type *item = LIST_ITEM((list)->first, type, member), *item##_next = NULL;                                     \
         item && (item##_next = LIST_ITEM(item->member.next, type, member), true); item = item##_next)

/* The same walk over a GPtrArray, which must not change meanwhile. NULL is an empty array. */
#define ARRAY_FOR_EACH(type, item, array)                                                                              \
    for (type **item##_slot = (array) ? (type **)(array)->pdata : NULL, *item = NULL;                                  \
         item##_slot && item##_slot < (type **)(array)->pdata + (array)->len && (item = *item##_slot, true);           \
         item##_slot++)

/* For an item that is in this list or in none. */
static inline bool list_has(const struct list *list, const struct link *link)
{
    return link->previous || list->first == link;
}

static inline void list_append(struct list *list, struct link *link)
{
    *link = (struct link){.previous = list->last};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

/* Does nothing if the item is in no list. */
static inline void list_remove(struct list *list, struct link *link)
{
    if (!list_has(list, link))
        return;
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
    *link = (struct link){0};
}
