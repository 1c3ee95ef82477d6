#include "base/bitset.h"

#include <glib.h>
#include <string.h>

static void grow(struct bitset *set, uint32_t word_count)
{
    if (word_count <= set->word_count)
        return;
    set->words = g_renew(uint64_t, set->words, word_count);
    memset(set->words + set->word_count, 0, (word_count - set->word_count) * sizeof *set->words);
    set->word_count = word_count;
}

void bitset_free(struct bitset *set)
{
    g_free(set->words);
    *set = (struct bitset){0};
}

void bitset_put(struct bitset *set, uint32_t bit, bool present)
{
    if (bitset_has(set, bit) == present)
        return;
    grow(set, bit / 64 + 1);
    set->words[bit / 64] ^= UINT64_C(1) << (bit % 64);
}

void bitset_copy(struct bitset *set, const struct bitset *from)
{
    grow(set, from->word_count);
    for (uint32_t i = 0; i < set->word_count; i++)
        set->words[i] = bitset_word(from, i);
}

void bitset_unite(struct bitset *set, const struct bitset *with)
{
    grow(set, with->word_count);
    for (uint32_t i = 0; i < with->word_count; i++)
        set->words[i] |= with->words[i];
}

void bitset_subtract(struct bitset *set, const struct bitset *other)
{
    for (uint32_t i = 0; i < set->word_count; i++)
        set->words[i] &= ~bitset_word(other, i);
}

bool bitset_overlaps(const struct bitset *a, const struct bitset *b)
{
    for (uint32_t i = 0; i < MIN(a->word_count, b->word_count); i++)
        if (a->words[i] & b->words[i])
            return true;
    return false;
}

uint32_t bitset_count(const struct bitset *set)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < set->word_count; i++)
        count += __builtin_popcountll(set->words[i]);
    return count;
}

uint32_t bitset_next(const struct bitset *set, uint32_t from)
{
    uint32_t index = from / 64;
    uint64_t word = bitset_word(set, index) & (UINT64_MAX << (from % 64));
    while (!word) {
        if (++index >= set->word_count)
            return BITSET_END;
        word = set->words[index];
    }
    return index * 64 + __builtin_ctzll(word);
}
