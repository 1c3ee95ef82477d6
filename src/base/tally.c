#include "base/tally.h"

#include <string.h>

enum { FIRST_CAPACITY = 8, GROWTH = 4 };

static void grow(struct tally *tally, struct arena *arena)
{
    struct tally old = *tally;
    tally->capacity = MAX(FIRST_CAPACITY, old.capacity * GROWTH);
    tally->entries = ARENA_NEW(arena, struct tally_entry, tally->capacity);
    TALLY_FOR_EACH (entry, &old)
        *tally_probe(tally, entry->key) = *entry;
}

int32_t *tally_at(struct tally *tally, struct arena *arena, uint64_t key)
{
    if (tally->count * 2 >= tally->capacity)
        grow(tally, arena);
    struct tally_entry *entry = tally_probe(tally, key);
    tally->count += !entry->used;
    entry->key = key;
    entry->used = true;
    return &entry->value;
}

void tally_clear(struct tally *tally)
{
    if (tally->count)
        memset(tally->entries, 0, tally->capacity * sizeof *tally->entries);
    tally->count = 0;
}
