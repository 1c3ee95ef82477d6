/* Evaluates selectors for devices, and remembers the outcomes. */
#include "cel/cel.h"
#include "model/devices_internal.h"

enum { PROGRAMS_KEPT_MAX = 1024, VERDICTS_KEPT_MAX = 256, VERDICTS_BYTES = 256 };
/* A selector may take Kubernetes' whole limit once, and then so much for each device. Real ones take under a tenth. */
enum { CREDIT_STEPS_PER_DEVICE = 500, CEL_STEPS_PER_STEP = 8, STEPS_PER_EVALUATION = 4 };

struct program {
    struct arena *arena;
    const struct cel_program *code; /* NULL if it does not compile. */
    const char *error;
    int64_t credit;
};

struct selectors {
    GHashTable *programs; /* By the text's symbol. */
    uint64_t steps;

    /* Selectors mostly come one after another for one device. */
    struct arena *value_arena;
    struct cel_value value;
    const struct device *device;
    uint64_t pool_version;
};

/* Of one pool. */
struct verdicts {
    struct arena *arena;
    struct tally numbers;      /* By selector, plus one. */
    SLICE(uint8_t *) outcomes; /* By device. */
};

static void program_free(gpointer program)
{
    arena_destroy(((struct program *)program)->arena);
}

struct selectors *selectors_create(void)
{
    return g_memdup2(&(struct selectors){g_hash_table_new_full(NULL, NULL, NULL, program_free)},
                     sizeof(struct selectors));
}

void selectors_destroy(struct selectors *selectors)
{
    g_hash_table_unref(selectors->programs);
    arena_destroy(selectors->value_arena);
    g_free(selectors);
}

void verdicts_destroy(struct verdicts *verdicts)
{
    if (verdicts)
        arena_destroy(verdicts->arena);
}

uint64_t devices_selector_steps(const struct cluster *cluster)
{
    return cluster->devices->selectors->steps;
}

static struct program *obtain_program(struct selectors *selectors, symbol text)
{
    struct program *program = g_hash_table_lookup(selectors->programs, GUINT_TO_POINTER(text));
    if (program)
        return program;
    if (g_hash_table_size(selectors->programs) == PROGRAMS_KEPT_MAX)
        g_hash_table_remove_all(selectors->programs);
    struct arena *arena = arena_create();
    program = ARENA_NEW(arena, struct program, 1);
    *program = (struct program){arena, .credit = CEL_STEPS_MAX};
    program->code = cel_compile(arena, symbol_text(text), &program->error);
    g_hash_table_insert(selectors->programs, GUINT_TO_POINTER(arena_hold(arena, text)), program);
    return program;
}

struct qualified {
    symbol domain, name;
    struct cel_value value;
};

/* A map of domains to maps of names. */
static struct cel_value by_domain(struct arena *arena, struct qualified *items, uint32_t count)
{
    struct cel_entry *domains = ARENA_NEW(arena, struct cel_entry, count),
                     *names = ARENA_NEW(arena, struct cel_entry, count);
    bool *is_done = ARENA_NEW(arena, bool, count);
    uint32_t domain_count = 0;
    for (uint32_t first = 0; first < count; first++) {
        uint32_t name_count = 0;
        for (uint32_t i = first; i < count; i++) {
            if (is_done[i] || items[i].domain != items[first].domain)
                continue;
            is_done[i] = true;
            names[name_count++] = (struct cel_entry){cel_string(symbol_text(items[i].name)), items[i].value};
        }
        if (name_count)
            domains[domain_count++] =
                (struct cel_entry){cel_string(symbol_text(items[first].domain)), cel_map(names, name_count)};
        names += name_count;
    }
    return cel_map_of_maps(domains, domain_count);
}

static struct cel_value attribute_value(struct arena *arena, const struct device_attribute *attribute)
{
    switch (attribute->type) {
    case ATTRIBUTE_INT: return cel_int(attribute->number);
    case ATTRIBUTE_BOOL: return cel_bool(attribute->number);
    case ATTRIBUTE_VERSION: return cel_semver(arena, symbol_text(attribute->text));
    case ATTRIBUTE_STRING: break;
    }
    return cel_string(symbol_text(attribute->text));
}

static struct cel_value device_value(struct arena *arena, symbol driver, const struct device_spec *device)
{
    struct qualified *attributes = ARENA_NEW(arena, struct qualified, device->attributes.count), *next = attributes;
    SLICE_FOR_EACH (attribute, device->attributes)
        *next++ = (struct qualified){attribute->domain, attribute->name, attribute_value(arena, attribute)};
    struct qualified *capacities = next = ARENA_NEW(arena, struct qualified, device->capacities.count);
    SLICE_FOR_EACH (capacity, device->capacities)
        *next++ = (struct qualified){capacity->domain, capacity->name, cel_quantity(capacity->value)};
    enum { FIELD_COUNT = 4 };
    struct cel_entry *fields = ARENA_NEW(arena, struct cel_entry, FIELD_COUNT);
    fields[0] = (struct cel_entry){cel_string("driver"), cel_string(symbol_text(driver))};
    fields[1] = (struct cel_entry){cel_string("attributes"), by_domain(arena, attributes, device->attributes.count)};
    fields[2] = (struct cel_entry){cel_string("capacity"), by_domain(arena, capacities, device->capacities.count)};
    fields[3] = (struct cel_entry){cel_string("allowMultipleAllocations"), cel_bool(device->is_shareable)};
    return cel_map(fields, FIELD_COUNT);
}

/* Gives NULL and sets `holds`, or else the error, which may lie in the scratch arena. */
static const char *evaluate(struct selectors *selectors, struct arena *scratch, symbol text,
                            const struct resource_pool *pool, const struct device *device, bool *holds)
{
    enum { VALUE_BYTES = 4096 };
    struct program *program = obtain_program(selectors, text);
    selectors->steps += STEPS_PER_EVALUATION;
    if (!program->code)
        return program->error;
    if (program->credit < 0)
        return "it takes too many steps to be evaluated for all devices";
    if (selectors->device != device || selectors->pool_version != pool->version) {
        arena_destroy(selectors->value_arena);
        selectors->value_arena = arena_create_sized(VALUE_BYTES);
        selectors->value = device_value(selectors->value_arena, pool->driver, device->spec);
        selectors->device = device;
        selectors->pool_version = pool->version;
    }
    uint64_t steps = 0;
    struct cel_value result =
        cel_test(program->code, &(struct cel_variable){"device", selectors->value}, 1, scratch, &steps);
    program->credit += CREDIT_STEPS_PER_DEVICE - (int64_t)steps;
    selectors->steps += steps / CEL_STEPS_PER_STEP;
    *holds = result.kind == CEL_BOOL && result.boolean;
    return result.kind == CEL_ERROR ? result.text : NULL;
}

const char *device_selector_error(const struct cluster *cluster, struct arena *arena, symbol selector,
                                  const struct resource_pool *pool, const struct device *device)
{
    g_autoptr(owned_arena) scratch = arena_create();
    const char *error = evaluate(cluster->devices->selectors, scratch, selector, pool, device, &(bool){false});
    return arena_string(arena, error ? error : "it takes too many steps");
}

static uint8_t *outcomes_of(struct resource_pool *pool, symbol selector)
{
    int32_t number = pool->verdicts ? tally_get(&pool->verdicts->numbers, selector) : 0;
    if (number)
        return pool->verdicts->outcomes.items[number - 1];
    if (!pool->verdicts || pool->verdicts->outcomes.count == VERDICTS_KEPT_MAX) {
        verdicts_destroy(pool->verdicts);
        struct arena *arena = arena_create_sized(VERDICTS_BYTES);
        pool->verdicts = ARENA_NEW(arena, struct verdicts, 1);
        pool->verdicts->arena = arena;
    }
    struct verdicts *verdicts = pool->verdicts;
    uint8_t *outcomes = *SLICE_APPEND(verdicts->arena, verdicts->outcomes) =
        ARENA_NEW(verdicts->arena, uint8_t, pool->devices.count);
    *tally_at(&verdicts->numbers, verdicts->arena, arena_hold(verdicts->arena, selector)) =
        (int32_t)verdicts->outcomes.count;
    return outcomes;
}

enum selector_outcome selector_test(const struct cluster *cluster, symbol selector, const struct resource_pool *pool,
                                    const struct device *device)
{
    uint8_t *outcome = &outcomes_of((struct resource_pool *)pool, selector)[device - pool->devices.items];
    if (*outcome == SELECTOR_UNTRIED) {
        g_autoptr(owned_arena) scratch = arena_create();
        bool holds = false;
        const char *error = evaluate(cluster->devices->selectors, scratch, selector, pool, device, &holds);
        *outcome = error ? SELECTOR_FAILS : holds ? SELECTOR_TRUE : SELECTOR_FALSE;
    }
    return *outcome;
}
