/* Sets of pointers by integer key. It owns no item. The order within a set depends on history and must decide nothing.
 */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

struct multimap;
typedef SLICE(const void *const) pointers;

struct multimap *multimap_create(void);
void multimap_destroy(struct multimap *map); /* Accepts NULL. */

/* Adding an item that is there, or removing one that is not, does nothing. */
void multimap_put(struct multimap *map, uint64_t key, const void *item, bool present);
pointers multimap_get(const struct multimap *map, uint64_t key); /* Borrowed until the map next changes. */
bool multimap_is_empty(const struct multimap *map);

static inline uint64_t multimap_pair(uint32_t first, uint32_t second)
{
    return (uint64_t)first << 32 | second;
}
