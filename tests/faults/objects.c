/* Names, and the making of specs. */
#include "world.h"

#include <string.h>

enum { NAME_BYTES = 24 };

static const size_t spec_bytes[WATCHES] = {
    [OBJECT_NODE] = sizeof(struct node_spec),     [OBJECT_POD] = sizeof(struct pod_spec),
    [OBJECT_GROUP] = sizeof(struct group_spec),   [OBJECT_QUEUE] = sizeof(struct queue_spec),
    [OBJECT_BUDGET] = sizeof(struct budget_spec), [OBJECT_RESERVATION] = sizeof(struct reservation_spec),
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
    else if (slot >= BUDGET)
        g_strlcpy(name, slot == BUDGET ? "budget" : "window", NAME_BYTES);
    else
        g_snprintf(name, NAME_BYTES, slot >= FIRST_QUEUE ? "q%d" : "n%d",
                   slot >= FIRST_QUEUE ? slot - FIRST_QUEUE : slot);
    return name;
}

int slot_of(const struct object *object)
{
    int number = object->name[1] - '0';
    if (object->name[0] == 'b')
        return BUDGET;
    if (object->name[0] == 'w')
        return RESERVATION;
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
    if (slot >= FIRST_POD || slot == BUDGET)
        kind = slot == BUDGET ? OBJECT_BUDGET : OBJECT_POD;
    kind = slot == RESERVATION ? OBJECT_RESERVATION : kind;
    const char *namespace = slot >= BUDGET && slot != RESERVATION ? NAMESPACE : NULL;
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

member_set member_bit(int pod_slot)
{
    return 1U << (pod_slot - FIRST_POD) % MEMBERS;
}

uint32_t member_count(member_set members)
{
    return __builtin_popcount(members);
}

/* The first member is the first task, and the others are the second. */
bool group_is_quorum(const struct group_spec *group, member_set members)
{
    SLICE_FOR_EACH (minimum, group->min_tasks)
        if (member_count(members & (minimum == group->min_tasks.items ? 1U : ~1U)) < minimum->count)
            return false;
    return member_count(members) >= group->min_member;
}

void add_label(struct arena *arena, labels *list, const char *key, const char *value)
{
    *SLICE_APPEND(arena, *list) = (struct label){arena_symbol(arena, key), arena_symbol(arena, value)};
}

struct selector select_label(struct arena *arena, const char *key, const char *value)
{
    struct selector selector = {.present = true};
    struct requirement requirement = {arena_symbol(arena, key), MATCH_IN};
    *SLICE_APPEND(arena, requirement.values) = arena_symbol(arena, value);
    *SLICE_APPEND(arena, selector.all) = requirement;
    return selector;
}

amounts load_amounts(struct arena *arena, struct load load)
{
    amounts list;
    SLICE_RESERVE(arena, list, RESOURCES + 1); /* With room for a node's "pods". */
    for (int resource = 0; resource < RESOURCES; resource++)
        if (load.of[resource])
            *SLICE_PUSH(list) = (struct amount){arena_symbol(arena, resource == GPUS ? GPU : CPU), load.of[resource]};
    amounts_sort(list);
    return list;
}

int resource_named(symbol name)
{
    return *symbol_text(name) == *GPU ? GPUS : CPUS;
}

int pool_named(symbol name)
{
    return MAX(g_ascii_digit_value(*symbol_text(name)), 0);
}

/* Its third label, if it has one. */
int pool_of(const struct node_spec *node)
{
    return node && node->labels.count > 2 ? pool_named(node->labels.items[2].value) : 0;
}

struct load load_of(amounts list)
{
    struct load load = {0};
    SLICE_FOR_EACH (amount, list)
        if (amount->name != resource_pods())
            load.of[resource_named(amount->name)] = amount->value;
    return load;
}

struct load pod_load(const struct pod_spec *pod)
{
    return load_of(pod->shape->requests);
}

void load_add(struct load *sum, struct load load, int64_t times)
{
    for (int resource = 0; resource < RESOURCES; resource++)
        sum->of[resource] += times * load.of[resource];
}

struct load load_max(struct load a, struct load b)
{
    return (struct load){{MAX(a.of[GPUS], b.of[GPUS]), MAX(a.of[CPUS], b.of[CPUS])}};
}

struct load load_min(struct load a, struct load b)
{
    return (struct load){{MIN(a.of[GPUS], b.of[GPUS]), MIN(a.of[CPUS], b.of[CPUS])}};
}

bool load_fits(struct load load, struct load room)
{
    return load.of[GPUS] <= MAX(room.of[GPUS], 0) && load.of[CPUS] <= MAX(room.of[CPUS], 0);
}

bool is_guarded(const struct pod_spec *pod)
{
    return pod->labels.count && g_str_equal(symbol_text(pod->labels.items[pod->labels.count - 1].key), "guarded");
}

uint32_t run_of(const struct pod_spec *pod)
{
    return g_ascii_strtoull(symbol_text(pod->controller), NULL, 10);
}

bool spec_has_finished(const struct pod_spec *pod)
{
    return pod->phase == POD_SUCCEEDED || pod->phase == POD_FAILED;
}
