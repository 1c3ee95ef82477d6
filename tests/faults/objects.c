/* Names, and the making of specs. */
#include "world.h"

#include <string.h>

enum { NAME_BYTES = 24 };

static const size_t spec_bytes[WATCHES] = {
    [OBJECT_NODE] = sizeof(struct node_spec),
    [OBJECT_POD] = sizeof(struct pod_spec),
    [OBJECT_GROUP] = sizeof(struct group_spec),
    [OBJECT_QUEUE] = sizeof(struct queue_spec),
};

bool is_member(int slot)
{
    return slot >= FIRST_POD && slot < FIRST_STRANGER;
}

int job_of(int pod_slot)
{
    return (pod_slot - FIRST_POD) / MEMBERS;
}

const char *slot_name(int slot)
{
    static char names[SLOTS][NAME_BYTES];
    char *name = names[slot];
    if (*name)
        return name;
    if (slot >= FIRST_STRANGER)
        g_snprintf(name, NAME_BYTES, "x%d", slot - FIRST_STRANGER);
    else if (slot >= FIRST_POD)
        g_snprintf(name, NAME_BYTES, "g%d-%d", job_of(slot), (slot - FIRST_POD) % MEMBERS);
    else if (slot >= FIRST_GROUP)
        g_snprintf(name, NAME_BYTES, "g%d", slot - FIRST_GROUP);
    else
        g_snprintf(name, NAME_BYTES, slot >= FIRST_QUEUE ? "q%d" : "n%d",
                   slot >= FIRST_QUEUE ? slot - FIRST_QUEUE : slot);
    return name;
}

int slot_of(const struct object *object)
{
    int number = object->name[1] - '0';
    if (object->name[0] != 'g')
        return number + (object->name[0] == 'n' ? FIRST_NODE : object->name[0] == 'q' ? FIRST_QUEUE : FIRST_STRANGER);
    return object->name[2] ? FIRST_POD + number * MEMBERS + object->name[3] - '0' : FIRST_GROUP + number;
}

int slot_of_node(symbol name)
{
    return name ? slot_of(&(struct object){.name = symbol_text(name)}) : NO_SLOT;
}

void *object_make(struct world *world, int slot)
{
    enum object_kind kind = slot >= FIRST_GROUP ? OBJECT_GROUP : slot >= FIRST_QUEUE ? OBJECT_QUEUE : OBJECT_NODE;
    if (slot >= FIRST_POD)
        kind = OBJECT_POD;
    const char *namespace = slot >= FIRST_GROUP ? NAMESPACE : NULL;
    struct object *object = object_create(spec_bytes[kind], kind, namespace, slot_name(slot));
    object->uid = arena_printf(object->arena, "%u", ++world->uids);
    object->created_ms = world->now_ms / SECOND_MS * SECOND_MS; /* As the API server keeps it. */
    return object;
}

void *object_edit(const struct object *old)
{
    struct arena *arena = arena_create_sized(spec_bytes[old->kind] * 2);
    struct object *object = memcpy(arena_alloc(arena, spec_bytes[old->kind]), old, spec_bytes[old->kind]);
    object->arena = arena;
    arena_defer(arena, (GDestroyNotify)arena_destroy, arena_retain(old->arena));
    return object;
}

void object_assign(const struct object **place, const struct object *object)
{
    if (object)
        object_retain(object);
    object_release(*place);
    *place = object;
}

bool object_is_same(const struct object *a, const struct object *b)
{
    return a && b && strcmp(a->uid, b->uid) == 0;
}

amounts gpu_amounts(struct arena *arena, int64_t gpus)
{
    amounts list;
    SLICE_RESERVE(arena, list, 2); /* With room for a node's "pods". */
    *SLICE_PUSH(list) = (struct amount){arena_symbol(arena, GPU), gpus};
    return list;
}

int64_t gpus_in(amounts list)
{
    SLICE_FOR_EACH (amount, list)
        if (amount->name != resource_pods())
            return amount->value;
    return 0;
}

uint32_t run_of(const struct pod_spec *pod)
{
    return g_ascii_strtoull(symbol_text(pod->controller), NULL, 10);
}

bool spec_has_finished(const struct pod_spec *pod)
{
    return pod->phase == POD_SUCCEEDED || pod->phase == POD_FAILED;
}

symbol node_rack(const struct node_spec *node)
{
    return node->labels.items[0].value;
}
