#include "cli/recorded.h"

#include "api/encode.h"
#include "api/times.h"
#include "report/explanation.h"
#include "report/format.h"
#include "report/hints.h"

#include <stdlib.h>
#include <string.h>

struct entry {
    enum summary_state state;
    const char *reason, *message;
    uint32_t pods, bound, waiting;
};

/* A recorded message, taken apart. Its texts lie in an arena. */
struct told {
    const char *cause;
    const char *queue_use; /* "queue ml uses 24 of its 32 nvidia.com/gpu", or NULL. */
    uint32_t place;        /* 0 if unknown. */
    int64_t start_ms;
    bool start_is_guess;
};

static struct told read_told(const char *message, struct arena *arena)
{
    struct told told = {message, .start_ms = NEVER};
    const char *forecast = g_strrstr(message, "; "), *start = forecast ? strstr(forecast, EXPECTED_START) : NULL;
    if (!start)
        return told;
    told.cause = arena_printf(arena, "%.*s", (int)(forecast - message), message);
    if (g_str_has_prefix(forecast, PLACE_IN_LINE))
        told.place = strtoul(forecast + strlen(PLACE_IN_LINE), NULL, 10);
    const char *use = strstr(forecast, QUEUE_USE);
    if (use)
        told.queue_use = arena_printf(arena, "%.*s", (int)strcspn(use, ","), use);
    start += strlen(EXPECTED_START);
    if (!time_parse(arena_printf(arena, "%.*s", (int)strcspn(start, " "), start), &told.start_ms))
        told.start_ms = NEVER;
    told.start_is_guess = g_str_has_suffix(start, START_IS_GUESS);
    return told;
}

static struct entry read_entry(const struct source *source, const struct gang *gang)
{
    const struct record *record = source_find_record(source, gang);
    struct entry entry = {GANG_WAITING, record ? record->reason : "", record ? record->message : ""};
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        entry.pods++;
        entry.bound += pod->node && pod->spec->node;
        entry.waiting += !pod->spec->node && !pod_has_finished(pod);
    }
    enum group_phase phase = gang->spec ? gang->spec->stored_phase : PHASE_PENDING;
    if (entry.bound >= MAX(gang_quorum(gang), 1) || phase == PHASE_COMPLETING)
        entry.state = GANG_RUNNING;
    else if (!entry.waiting && (phase == PHASE_COMPLETED || (entry.pods && !entry.bound && !record)))
        entry.state = GANG_COMPLETED;
    else if (!entry.pods && phase == PHASE_INQUEUE)
        entry.state = GANG_ADMITTED;
    return entry;
}

static int compare_places(gconstpointer a, gconstpointer b, gpointer source)
{
    g_autoptr(owned_arena) arena = arena_create();
    const struct gang *gangs[] = {*(struct gang *const *)a, *(struct gang *const *)b};
    uint32_t places[2];
    for (int i = 0; i < 2; i++) {
        const struct record *record = source_find_record(source, gangs[i]);
        places[i] = read_told(record ? record->message : "", arena).place - 1; /* Those that have none go last. */
    }
    return places[0] != places[1] ? COMPARE(places[0], places[1]) : gang_compare_names(gangs[0], gangs[1]);
}

GPtrArray *recorded_list_waiting(const struct source *source)
{
    GPtrArray *gangs = g_ptr_array_new();
    LIST_FOR_EACH (struct gang, gang, &source->snapshot->cluster->gangs, link) {
        struct entry entry = read_entry(source, gang);
        if (entry.state == GANG_WAITING && (entry.waiting || *entry.reason))
            g_ptr_array_add(gangs, gang);
    }
    g_ptr_array_sort_with_data(gangs, compare_places, (gpointer)source);
    return gangs;
}

static bool may_list_queues(const struct source *source)
{
    ARRAY_FOR_EACH (const struct api_kind, kind, source->forbidden)
        if (kind->object_kind == OBJECT_QUEUE)
            return false;
    return true;
}

void recorded_write_access(struct page page, const struct source *source)
{
    page_break(page);
    page_line(page, STYLE_PLAIN, "You may read only namespace %s, so this is what the scheduler recorded; %s.",
              source->namespace,
              may_list_queues(source) ? "the ClusterRole muster-read adds who is in the way"
                                      : "the ClusterRole muster-status-view adds the queues");
}

/* What it uses, and then what it has a limit on and does not use. The count of pods matters only under a limit. */
static amounts list_use(const struct queue_spec *queue, struct arena *arena)
{
    amounts allocated = queue_stored_allocated(queue), use = {0};
    SLICE_FOR_EACH (amount, allocated)
        if (amount->name != resource_pods() || amounts_find(queue->capability, amount->name))
            *SLICE_APPEND(arena, use) = *amount;
    SLICE_FOR_EACH (limit, queue->capability)
        if (!amounts_find(allocated, limit->name))
            *SLICE_APPEND(arena, use) = (struct amount){limit->name, 0};
    amounts_sort(use);
    return use;
}

/* Those that take the namespace's gangs, or with `only`, that one and its ancestors. The caller frees the array. */
static GPtrArray *list_queues(const struct source *source, const struct queue *only)
{
    GPtrArray *specs = g_ptr_array_new();
    ARRAY_FOR_EACH (const struct queue, queue, source->snapshot->cluster->queues) {
        bool is_shown = queue->spec && (!only || queue_is_within(only, queue));
        for (const struct queue *above = queue; above && !only; above = above->parent)
            is_shown &= !above->spec || !above->spec->namespaces.count ||
                        symbols_contain(above->spec->namespaces, symbol_find(source->namespace));
        if (is_shown)
            g_ptr_array_add(specs, (gpointer)queue->spec);
    }
    return specs;
}

static void write_queues(struct page page, const struct source *source, const struct queue *only)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GPtrArray) queues = list_queues(source, only);
    g_autoptr(owned_table) table = table_create("QUEUE", "RESOURCE", "USED", "LIMIT", NULL);
    ARRAY_FOR_EACH (const struct queue_spec, queue, queues) {
        amounts use = list_use(queue, arena);
        SLICE_FOR_EACH (amount, use) {
            const struct amount *limit = amounts_find(queue->capability, amount->name);
            table_add(table, amount == use.items ? queue->meta.name : NULL);
            table_add(table, symbol_text(amount->name));
            table_add(table, format_amount(arena, amount->name, amount->value));
            table_add(table, limit ? format_amount(arena, limit->name, limit->value) : "-");
        }
    }
    if (table_row_count(table)) {
        page_break(page);
        page_table(page, "", table, NULL);
    }
}

static const char *describe_start(const struct source *source, struct told told, struct arena *arena)
{
    return arena_printf(arena, "%s%s", format_until(arena, told.start_ms, source->snapshot->now_ms),
                        told.start_is_guess ? " (guess)" : "");
}

void recorded_write_text(struct page page, const struct source *source, const GPtrArray *gangs)
{
    g_autoptr(owned_arena) arena = arena_create();
    ARRAY_FOR_EACH (const struct gang, gang, gangs) {
        struct entry entry = read_entry(source, gang);
        bool waits = entry.state == GANG_WAITING;
        struct told told = read_told(entry.message, arena);
        headline_write(page, waits ? STYLE_WAITING : STYLE_GOOD, gang, entry.state,
                       waits && !*told.cause ? "no reason is recorded; is the scheduler running?" : told.cause);
        const char *hint = hint_of_missing_pods(source->snapshot, gang, true, arena);
        if (hint && entry.state != GANG_COMPLETED)
            page_line(page, STYLE_WAITING, "Hint: %s", hint);
        page_break(page);
        if (*entry.reason)
            page_line(page, STYLE_PLAIN, "Reason:           %s", entry.reason);
        page_line(page, STYLE_PLAIN, "Pods:             %u created, %u bound, %u needed", entry.pods, entry.bound,
                  gang_quorum(gang));
        page_line(page, STYLE_PLAIN, "Queue:            %s", symbol_text(gang->queue->name));
        if (told.queue_use && !may_list_queues(source))
            page_line(page, STYLE_PLAIN, "Queue's use:      %s", told.queue_use);
        if (told.place)
            page_line(page, STYLE_PLAIN, "Place in line:    %u in the cluster", told.place);
        if (waits)
            page_line(page, STYLE_PLAIN, "Expected start:   %s", describe_start(source, told, arena));
        write_queues(page, source, gang->queue);
    }
    recorded_write_access(page, source);
}

void recorded_write_table(struct page page, const struct source *source, const GPtrArray *gangs)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(owned_table) table =
        table_create("WAITING", "QUEUE", "BOUND", "PLACE", "START", "REASON", "MESSAGE", NULL);
    g_autoptr(GHashTable) queues_told = g_hash_table_new(NULL, NULL);
    write_queues(page, source, NULL);
    ARRAY_FOR_EACH (const struct gang, gang, gangs) {
        struct entry entry = read_entry(source, gang);
        struct told told = read_told(entry.message, arena);
        const char *hint = hint_of_missing_pods(source->snapshot, gang, false, arena);
        if (told.queue_use && !may_list_queues(source) && g_hash_table_add(queues_told, gang->queue))
            page_line(page, STYLE_PLAIN, "Q%s.", told.queue_use + 1);
        table_add(table, gang_shown_name(arena, gang, false));
        table_add(table, symbol_text(gang->queue->name));
        table_printf(table, "%u/%u", entry.bound, gang_quorum(gang));
        table_add(table, told.place ? arena_printf(arena, "%u", told.place) : "-");
        table_add(table, describe_start(source, told, arena));
        table_add(table, *entry.reason ? entry.reason : "<none>");
        table_printf(table, "%s%s%s", told.cause, hint && *told.cause ? "; " : "", hint ? hint : "");
    }
    page_break(page);
    if (gangs->len)
        page_table(page, "", table, NULL);
    else
        page_line(page, STYLE_PLAIN, "No gang is waiting in namespace %s.", source->namespace);
}

static void write_amounts_json(struct json_writer *writer, const char *key, amounts list)
{
    json_begin_object(writer, key);
    SLICE_FOR_EACH (amount, list)
        json_write_double(writer, symbol_text(amount->name), amount_in_units(amount->name, amount->value));
    json_end_object(writer);
}

static void write_queues_json(struct json_writer *writer, const struct source *source)
{
    g_autoptr(GPtrArray) queues = list_queues(source, NULL);
    json_begin_array(writer, "queues");
    ARRAY_FOR_EACH (const struct queue_spec, queue, queues) {
        json_begin_object(writer, NULL);
        json_write_string(writer, "name", queue->meta.name);
        write_amounts_json(writer, "used", queue_stored_allocated(queue));
        write_amounts_json(writer, "capability", queue->capability);
        json_end_object(writer);
    }
    json_end_array(writer);
}

void recorded_write_json(struct json_writer *writer, const char *key, const struct source *source,
                         const GPtrArray *gangs)
{
    g_autoptr(owned_arena) arena = arena_create();
    json_begin_array(writer, key);
    ARRAY_FOR_EACH (const struct gang, gang, gangs) {
        struct entry entry = read_entry(source, gang);
        struct told told = read_told(entry.message, arena);
        struct group_status status = {.quorum = gang_quorum(gang),
                                      .members = entry.pods,
                                      .bound = entry.bound,
                                      .expected_start_ms = told.start_ms,
                                      .start_is_guess = told.start_is_guess};
        struct gang_view view = {&status, core_view_gang(source->snapshot->core, gang).priority, NEVER};
        json_begin_object(writer, NULL);
        summary_write_json(
            writer, &(struct summary){gang, entry.state, view, entry.reason, entry.message, {.since_ms = NEVER}});
        if (told.place) {
            json_begin_object(writer, "place");
            json_write_integer(writer, "inCluster", told.place);
            json_end_object(writer);
        }
        json_end_object(writer);
    }
    json_end_array(writer);
    if (may_list_queues(source))
        write_queues_json(writer, source);
    json_write_boolean(writer, "recordedOnly", true);
    g_autofree char *kinds = access_describe(source->forbidden);
    json_write_string(writer, "forbidden", kinds);
}
