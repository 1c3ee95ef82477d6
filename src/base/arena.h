/* Owns the memory and the symbols of one decoded object, so that its nested parts need no destructors. */
#pragma once

#include "base/symbol.h"

#include <glib.h>

struct arena;

struct arena *arena_create(void);                /* Never NULL: running out of memory aborts. */
struct arena *arena_create_sized(size_t bytes);  /* For objects kept by the million: the first block is this large. */
struct arena *arena_retain(struct arena *arena); /* Shares it: each holder calls arena_destroy. Accepts NULL. */
void arena_destroy(struct arena *arena);         /* Accepts NULL. */
typedef struct arena owned_arena;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_arena, arena_destroy)

/* Makes room for just so many more bytes, where the arena would otherwise double. A held symbol takes its own size. */
void arena_reserve(struct arena *arena, size_t bytes);

void *arena_alloc(struct arena *arena, size_t bytes); /* Zeroed. */
#define ARENA_NEW(arena, type, count) ((type *)arena_alloc((arena), sizeof(type) * (count)))
const char *arena_string(struct arena *arena, const char *text); /* A copy; NULL stays NULL. */
const char *arena_printf(struct arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);
symbol arena_symbol(struct arena *arena, const char *text); /* Interned until the arena goes. */
symbol arena_hold(struct arena *arena, symbol name);        /* The same, for a symbol at hand. */

/* Empty slots whose references the arena will release. Saves holding each symbol a second time. */
symbol *arena_symbol_slots(struct arena *arena, uint32_t count);

/* Calls release(data) when the arena goes. */
void arena_defer(struct arena *arena, GDestroyNotify release, void *data);
void arena_keep(struct arena *arena, struct arena *other); /* Retains `other` until the arena goes. */

/* A counted run of items, usually in an arena. */
#define SLICE(type)                                                                                                    \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        uint32_t count;                                                                                                \
    }
#define SLICE_FOR_EACH(item, slice)                                                                                    \
    for (__typeof__(*(slice).items) *item = (slice).items; item && item < (slice).items + (slice).count; item++)
/* Makes room for `capacity` items and sets the count to 0; SLICE_PUSH then gives each, zeroed. */
#define SLICE_RESERVE(arena, slice, capacity)                                                                          \
    ((slice).count = 0, (slice).items = arena_alloc((arena), sizeof(*(slice).items) * (capacity)))
#define SLICE_PUSH(slice) (&(slice).items[(slice).count++])
/* Gives one more item, zeroed, of a slice that began empty and grows only by this. The items may move. */
#define SLICE_APPEND(arena, slice)                                                                                     \
    ((slice).items = arena_extend((arena), (slice).items, (slice).count, sizeof(*(slice).items)), SLICE_PUSH(slice))
void *arena_extend(struct arena *arena, void *items, uint32_t count, size_t item_bytes);
