#include "base/multimap.h"

/* Most sets are small, and are searched from end to end. A larger one keeps its items' positions in a table. */
enum { SEARCHED_ITEMS_MAX = 128 };

struct set {
    uint64_t key; /* First, so that the table can key on it. */
    uint32_t count, capacity;
    GHashTable *positions; /* Plus one. */
    const void *items[];
};

struct multimap {
    GHashTable *sets;
};

static guint hash_key(gconstpointer key)
{
    return (*(const uint64_t *)key * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
}

static void set_free(gpointer data)
{
    struct set *set = data;
    g_clear_pointer(&set->positions, g_hash_table_unref);
    g_free(set);
}

struct multimap *multimap_create(void)
{
    struct multimap *map = g_new(struct multimap, 1);
    map->sets = g_hash_table_new_full(hash_key, g_int64_equal, set_free, NULL);
    return map;
}

void multimap_destroy(struct multimap *map)
{
    if (!map)
        return;
    g_hash_table_unref(map->sets);
    g_free(map);
}

/* The item's position plus one, or 0. */
static uint32_t find(const struct set *set, const void *item)
{
    if (set->positions)
        return GPOINTER_TO_UINT(g_hash_table_lookup(set->positions, item));
    uint32_t position = set->count;
    while (position > 0 && set->items[position - 1] != item)
        position--;
    return position;
}

static void store(struct set *set, uint32_t at, const void *item)
{
    set->items[at] = item;
    if (set->positions)
        g_hash_table_insert(set->positions, (gpointer)item, GUINT_TO_POINTER(at + 1));
}

static struct set *resize(struct multimap *map, struct set *set, uint32_t capacity)
{
    g_hash_table_steal(map->sets, set);
    set = g_realloc(set, sizeof *set + capacity * sizeof *set->items);
    set->capacity = capacity;
    g_hash_table_add(map->sets, set);
    if (capacity > SEARCHED_ITEMS_MAX && !set->positions) {
        set->positions = g_hash_table_new(NULL, NULL);
        for (uint32_t at = 0; at < set->count; at++)
            store(set, at, set->items[at]);
    }
    return set;
}

static void add(struct multimap *map, struct set *set, uint64_t key, const void *item)
{
    if (!set) {
        set = g_malloc(sizeof *set + sizeof *set->items);
        *set = (struct set){.key = key, .capacity = 1};
        g_hash_table_add(map->sets, set);
    } else if (set->count == set->capacity) {
        set = resize(map, set, set->capacity * 2);
    }
    store(set, set->count++, item);
}

static void remove_at(struct multimap *map, struct set *set, uint32_t at)
{
    const void *item = set->items[at];
    store(set, at, set->items[--set->count]);
    if (set->positions)
        g_hash_table_remove(set->positions, item);
    if (set->count == 0)
        g_hash_table_remove(map->sets, set);
    else if (set->capacity > SEARCHED_ITEMS_MAX && set->count < set->capacity / 4)
        resize(map, set, set->capacity / 2);
}

void multimap_put(struct multimap *map, uint64_t key, const void *item, bool present)
{
    struct set *set = g_hash_table_lookup(map->sets, &key);
    uint32_t position = set ? find(set, item) : 0;
    if (present && !position)
        add(map, set, key, item);
    else if (!present && position)
        remove_at(map, set, position - 1);
}

pointers multimap_get(const struct multimap *map, uint64_t key)
{
    const struct set *set = g_hash_table_lookup(map->sets, &key);
    return set ? (pointers){set->items, set->count} : (pointers){0};
}

bool multimap_is_empty(const struct multimap *map)
{
    return g_hash_table_size(map->sets) == 0;
}
