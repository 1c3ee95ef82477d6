#include "sched/core/internal.h"

#include <string.h>

struct queue_report {
    uint32_t groups_in_phase[PHASE_COUNT];
    struct queue_status sent;
    bool is_sent;
};

static void report_free(gpointer data)
{
    g_free(((struct queue_report *)data)->sent.allocated.items);
    g_free(data);
}

GHashTable *queue_status_create(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, report_free);
}

static struct queue_report *report_of(struct core *core, const struct queue *queue)
{
    struct queue_report *report = g_hash_table_lookup(core->queue_reports, queue);
    if (!report)
        g_hash_table_insert(core->queue_reports, (gpointer)queue, report = g_new0(struct queue_report, 1));
    return report;
}

void queue_status_note_change(struct core *core, const struct queue *rewritten)
{
    if (core->is_silent || !core->policy.manages_queues || !g_tree_nnodes(core->cluster->objects[OBJECT_QUEUE]))
        return;
    if (rewritten)
        report_of(core, rewritten)->is_sent = false;
    core->queues_report_ms = core->queues_reported_ms + SECOND_MS;
}

void queue_status_count(struct core *core, struct gang_record *record, bool counted)
{
    if (counted == record->phase_is_counted || core->is_silent)
        return;
    record->phase_is_counted = counted;
    report_of(core, record->queue)->groups_in_phase[record->status.phase] += counted ? 1 : -1;
    queue_status_note_change(core, NULL);
}

void queue_status_report(struct core *core)
{
    if (core->queues_report_ms == NEVER || (core->queues_report_ms > core_now(core) && !core->is_settling))
        return;
    core->queues_report_ms = NEVER;
    core->queues_reported_ms = core_now(core);
    ARRAY_FOR_EACH (struct queue, queue, core->cluster->queues) {
        struct queue_report *report = report_of(core, queue);
        struct amount buffer[RESOURCE_COLUMNS_MAX];
        amounts allocated = amounts_in(buffer, core->cluster, &queue->used);
        if (!queue->spec ||
            (report->is_sent && amounts_are_equal(allocated, report->sent.allocated) &&
             memcmp(report->groups_in_phase, report->sent.groups_in_phase, sizeof report->groups_in_phase) == 0))
            continue;
        amounts_sort(allocated);
        g_free(report->sent.allocated.items);
        report->sent.allocated = amounts_copy(allocated);
        memcpy(report->sent.groups_in_phase, report->groups_in_phase, sizeof report->groups_in_phase);
        report->is_sent = true;
        outbox_send(&core->outbox,
                    (struct effect){.kind = EFFECT_QUEUE_STATUS, .queue = queue->spec, .queue_status = &report->sent});
    }
}
