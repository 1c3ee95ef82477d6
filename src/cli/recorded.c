#include "cli/recorded.h"

#include "report/explanation.h"

struct entry {
    enum summary_state state;
    const char *reason, *message;
    uint32_t pods, bound, waiting;
};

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

GPtrArray *recorded_list_waiting(const struct source *source)
{
    GPtrArray *gangs = g_ptr_array_new();
    LIST_FOR_EACH (struct gang, gang, &source->snapshot->cluster->gangs, link) {
        struct entry entry = read_entry(source, gang);
        if (entry.state == GANG_WAITING && (entry.waiting || *entry.reason))
            g_ptr_array_add(gangs, gang);
    }
    gangs_sort(gangs);
    return gangs;
}

static void write_note(struct page page, const struct source *source, const char *gain)
{
    g_autofree char *kinds = access_describe(source->forbidden);
    page_break(page);
    page_line(page, STYLE_PLAIN, "This is what the scheduler recorded. Across the cluster, you may not list %s.",
              kinds);
    page_line(page, STYLE_PLAIN, "That access, which the ClusterRole muster-read gives, would add %s.", gain);
}

void recorded_write_text(struct page page, const struct source *source, const GPtrArray *gangs)
{
    g_autoptr(owned_arena) arena = arena_create();
    ARRAY_FOR_EACH (const struct gang, gang, gangs) {
        struct entry entry = read_entry(source, gang);
        bool waits = entry.state == GANG_WAITING;
        const char *message =
            waits && !*entry.message ? "no reason is recorded; is the scheduler running?" : entry.message;
        page_break(page);
        page_line(page, waits ? STYLE_WAITING : STYLE_GOOD, "%s %s%s%s", gang_shown_name(arena, gang, true),
                  explanation_headline(entry.state, *message), *message ? ": " : "", message);
        page_break(page);
        if (*entry.reason)
            page_line(page, STYLE_PLAIN, "Reason:           %s", entry.reason);
        page_line(page, STYLE_PLAIN, "Pods:             %u created, %u bound, %u needed", entry.pods, entry.bound,
                  gang_quorum(gang));
        page_line(page, STYLE_PLAIN, "Queue:            %s", symbol_text(gang->queue->name));
    }
    write_note(page, source,
               "the nodes lost to each rule, the place in line, who is in the way, and the changes that would help");
}

void recorded_write_table(struct page page, const struct source *source, const GPtrArray *gangs)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(owned_table) table = table_create("WAITING", "QUEUE", "BOUND", "REASON", "MESSAGE", NULL);
    ARRAY_FOR_EACH (const struct gang, gang, gangs) {
        struct entry entry = read_entry(source, gang);
        table_add(table, gang_shown_name(arena, gang, false));
        table_add(table, symbol_text(gang->queue->name));
        table_printf(table, "%u/%u", entry.bound, gang_quorum(gang));
        table_add(table, *entry.reason ? entry.reason : "<none>");
        table_add(table, entry.message);
    }
    if (gangs->len)
        page_table(page, "", table, NULL);
    else
        page_line(page, STYLE_PLAIN, "No gang is waiting in namespace %s.", source->namespace);
    write_note(page, source, "the queues, the order of the line, holds, and other namespaces");
}

void recorded_write_json(struct json_writer *writer, const char *key, const struct source *source,
                         const GPtrArray *gangs)
{
    json_begin_array(writer, key);
    ARRAY_FOR_EACH (const struct gang, gang, gangs) {
        struct entry entry = read_entry(source, gang);
        struct group_status status = {
            .quorum = gang_quorum(gang), .members = entry.pods, .bound = entry.bound, .expected_start_ms = NEVER};
        struct gang_view view = {&status, core_view_gang(source->snapshot->core, gang).priority, NEVER};
        json_begin_object(writer, NULL);
        summary_write_json(writer, &(struct summary){gang, entry.state, view, entry.reason, entry.message});
        json_end_object(writer);
    }
    json_end_array(writer);
    json_write_boolean(writer, "recordedOnly", true);
    g_autofree char *kinds = access_describe(source->forbidden);
    json_write_string(writer, "forbidden", kinds);
}
