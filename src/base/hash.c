#include "base/hash.h"

#include <string.h>
#include <xxhash.h>

uint64_t hash_bytes(const void *bytes, size_t length)
{
    static uint64_t seed;
    if (!seed)
        seed = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    return XXH3_64bits_withSeed(bytes, length, seed);
}

guint hash_string(gconstpointer text)
{
    return (guint)hash_bytes(text, strlen(text));
}

uint64_t hash_fold(uint64_t digest, uint64_t value)
{
    const uint64_t pair[] = {digest, value};
    return hash_bytes(pair, sizeof pair);
}

uint64_t hash_stable(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}
