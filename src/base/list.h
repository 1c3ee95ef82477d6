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

static inline void list_prepend(struct list *list, struct link *link)
{
    *link = (struct link){.next = list->first};
    *(list->first ? &list->first->previous : &list->last) = link;
    list->first = link;
}

/* `link` takes the place of `old`, which is in the list. */
static inline void list_replace(struct list *list, struct link *old, struct link *link)
{
    *link = *old;
    *(link->previous ? &link->previous->next : &list->first) = link;
    *(link->next ? &link->next->previous : &list->last) = link;
    *old = (struct link){0};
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
