/* Counts by integer key, for the length of one computation. A zeroed struct is empty; it grows in the arena given. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

struct tally_entry {
    uint64_t key;
    int32_t value;
    bool used;
};

struct tally {
    struct tally_entry *entries;
    uint32_t capacity; /* 0 or a power of two. */
    uint32_t count;    /* Keys ever touched, even if their value is 0. */
};

/* The key's value, which starts at 0. Valid until the next call. */
int32_t *tally_at(struct tally *tally, struct arena *arena, uint64_t key);
void tally_clear(struct tally *tally); /* Keeps the memory. */

/* In an order that must decide nothing. */
#define TALLY_FOR_EACH(entry, tally)                                                                                   \
    for (const struct tally_entry *entry = (tally)->entries; entry && entry < (tally)->entries + (tally)->capacity;    \
         entry++)                                                                                                      \
        if (entry->used)

static inline struct tally_entry *tally_probe(const struct tally *tally, uint64_t key)
{
    uint32_t at = (key * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
    for (;; at++) {
        struct tally_entry *entry = &tally->entries[at & (tally->capacity - 1)];
        if (!entry->used || entry->key == key)
            return entry;
    }
}

static inline int32_t tally_get(const struct tally *tally, uint64_t key)
{
    return tally->count ? tally_probe(tally, key)->value : 0;
}
