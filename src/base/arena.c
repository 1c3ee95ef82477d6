#include "base/arena.h"

#include <stdbool.h>
#include <string.h>

enum { ALIGNMENT = 8, DEFAULT_BLOCK_BYTES = 448, LARGEST_BLOCK_BYTES = 64 * 1024 };

/* Allocations grow up from the start of a block, and held symbols down from its end. */
struct block {
    struct block *older;
    uint32_t size, used, symbol_count;
    uint32_t unused; /* Keeps the bytes that follow aligned. */
};

struct deferred {
    struct deferred *earlier;
    GDestroyNotify release;
    void *data;
};

struct arena {
    struct block *newest;
    struct deferred *deferred;
    size_t references;
    struct block first;
};

static size_t aligned(size_t bytes)
{
    return (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
}

static char *block_bytes(struct block *block)
{
    return (char *)block + sizeof *block;
}

static symbol *block_symbols(struct block *block)
{
    return (symbol *)(block_bytes(block) + block->size) - block->symbol_count;
}

static bool has_room(const struct block *block, size_t bytes)
{
    return block->used + block->symbol_count * sizeof(symbol) + bytes <= block->size;
}

void arena_reserve(struct arena *arena, size_t bytes)
{
    struct block *block = arena->newest;
    if (has_room(block, bytes))
        return;
    g_assert(bytes < G_MAXINT32);
    arena->newest = g_malloc0(sizeof *block + aligned(bytes));
    *arena->newest = (struct block){.older = block, .size = aligned(bytes)};
}

static struct block *block_with_room(struct arena *arena, size_t bytes)
{
    const struct block *block = arena->newest;
    if (!has_room(block, bytes)) /* A first block is sized for its object, so what it lacks is mostly little. */
        arena_reserve(arena,
                      MAX(bytes, MIN(block->older ? (size_t)block->size * 2 : block->size / 3, LARGEST_BLOCK_BYTES)));
    return arena->newest;
}

struct arena *arena_create_sized(size_t bytes)
{
    struct arena *arena = g_malloc0(sizeof *arena + aligned(bytes));
    arena->newest = &arena->first;
    arena->references = 1;
    arena->first.size = aligned(bytes);
    return arena;
}

struct arena *arena_create(void)
{
    return arena_create_sized(DEFAULT_BLOCK_BYTES);
}

struct arena *arena_retain(struct arena *arena)
{
    if (arena)
        arena->references++;
    return arena;
}

void arena_destroy(struct arena *arena)
{
    if (!arena || --arena->references > 0)
        return;
    for (struct deferred *call = arena->deferred; call; call = call->earlier)
        call->release(call->data);
    for (struct block *block = arena->newest, *older; block; block = older) {
        older = block->older;
        for (uint32_t i = 0; i < block->symbol_count; i++)
            symbol_release(block_symbols(block)[i]);
        if (older)
            g_free(block);
    }
    g_free(arena);
}

void *arena_alloc(struct arena *arena, size_t bytes)
{
    if (bytes == 0)
        return NULL;
    struct block *block = block_with_room(arena, aligned(bytes));
    void *memory = block_bytes(block) + block->used;
    block->used += aligned(bytes);
    return memory;
}

void *arena_extend(struct arena *arena, void *items, uint32_t count, size_t item_bytes)
{
    if (count & (count - 1)) /* The capacity is the next power of two. */
        return items;
    void *larger = arena_alloc(arena, MAX(1, (size_t)count * 2) * item_bytes);
    return count ? memcpy(larger, items, count * item_bytes) : larger;
}

const char *arena_string(struct arena *arena, const char *text)
{
    if (!text)
        return NULL;
    size_t size = strlen(text) + 1;
    return memcpy(arena_alloc(arena, size), text, size);
}

const char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_string(arena, text);
}

symbol *arena_symbol_slots(struct arena *arena, uint32_t count)
{
    struct block *block = block_with_room(arena, count * sizeof(symbol));
    block->symbol_count += count;
    return block_symbols(block);
}

static symbol adopt(struct arena *arena, symbol name)
{
    if (name)
        *arena_symbol_slots(arena, 1) = name;
    return name;
}

symbol arena_symbol(struct arena *arena, const char *text)
{
    return adopt(arena, symbol_intern(text));
}

symbol arena_hold(struct arena *arena, symbol name)
{
    return adopt(arena, symbol_retain(name));
}

void arena_defer(struct arena *arena, GDestroyNotify release, void *data)
{
    struct deferred *call = ARENA_NEW(arena, struct deferred, 1);
    *call = (struct deferred){arena->deferred, release, data};
    arena->deferred = call;
}

static void release_arena(void *arena)
{
    arena_destroy(arena);
}

void arena_keep(struct arena *arena, struct arena *other)
{
    arena_defer(arena, release_arena, arena_retain(other));
}
