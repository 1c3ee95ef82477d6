/* A growing set of small integers. A zeroed struct is the empty set; its holder calls bitset_free. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct bitset {
    uint64_t *words;
    uint32_t word_count;
};

#define BITSET_END UINT32_MAX
#define BITSET_FOR_EACH(bit, set)                                                                                      \
    for (uint32_t bit = bitset_next((set), 0); bit != BITSET_END; bit = bitset_next((set), bit + 1))

void bitset_free(struct bitset *set); /* Leaves the empty set. */
void bitset_put(struct bitset *set, uint32_t bit, bool present);
void bitset_copy(struct bitset *set, const struct bitset *from);
void bitset_unite(struct bitset *set, const struct bitset *with);
void bitset_subtract(struct bitset *set, const struct bitset *other);
bool bitset_overlaps(const struct bitset *a, const struct bitset *b);
uint32_t bitset_count(const struct bitset *set);
uint32_t bitset_next(const struct bitset *set, uint32_t from); /* The least member >= from, or BITSET_END. */

static inline uint64_t bitset_word(const struct bitset *set, uint32_t index)
{
    return index < set->word_count ? set->words[index] : 0;
}

static inline bool bitset_has(const struct bitset *set, uint32_t bit)
{
    return bitset_word(set, bit / 64) >> (bit % 64) & 1;
}
