#include "model/object.h"

#include "base/hash.h"

#include <string.h>

enum { SPARE_BYTES = 224 }; /* Holds a usual name, uid and labels, so that most objects are one allocation. */
enum { KEPT_BYTES = 48 };   /* For a copy to keep its original and one more arena. */

void *object_create(size_t size, enum object_kind kind, const char *namespace, const char *name)
{
    struct arena *arena = arena_create_sized(size + SPARE_BYTES);
    struct object *object = arena_alloc(arena, size);
    object->arena = arena;
    object->kind = kind;
    object->namespace = arena_symbol(arena, namespace);
    object->name = arena_string(arena, name);
    object->uid = "";
    return object;
}

void *object_copy(const struct object *object, size_t size)
{
    struct arena *arena = arena_create_sized(size + KEPT_BYTES);
    struct object *copy = memcpy(arena_alloc(arena, size), object, size);
    copy->arena = arena;
    arena_keep(arena, object->arena);
    return copy;
}

void object_retain(const struct object *object)
{
    arena_retain(object->arena);
}

void object_release(const struct object *object)
{
    if (object)
        arena_destroy(object->arena);
}

void object_release_data(gpointer object)
{
    object_release(object);
}

guint object_hash(gconstpointer object)
{
    const struct object *key = object;
    return hash_string(key->name) + key->namespace * 0x9e3779b1U + key->dialect;
}

gboolean object_same_name(gconstpointer a, gconstpointer b)
{
    const struct object *first = a, *second = b;
    return first->namespace == second->namespace && first->dialect == second->dialect &&
           strcmp(first->name, second->name) == 0;
}

gboolean object_same_kind_and_name(gconstpointer a, gconstpointer b)
{
    return ((const struct object *)a)->kind == ((const struct object *)b)->kind && object_same_name(a, b);
}

int object_compare_names(const struct object *a, const struct object *b)
{
    int order = symbol_compare(a->namespace, b->namespace);
    if (!order)
        order = strcmp(a->name, b->name);
    return order ? order : a->dialect - b->dialect;
}
