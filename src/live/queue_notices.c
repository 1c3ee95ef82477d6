#include "live/queue_notices.h"

#include "base/hash.h"
#include "base/log.h"
#include "live/recorder.h"
#include "live/scheduler.h"
#include "report/queue_warnings.h"
#include "sched/core/view.h"

struct queue_notices {
    struct scheduler *scheduler;
    GHashTable *told; /* The last note, by the Queue's name. */
};

struct queue_notices *queue_notices_create(struct scheduler *scheduler)
{
    struct queue_notices *notices = g_new(struct queue_notices, 1);
    *notices = (struct queue_notices){scheduler, g_hash_table_new_full(hash_string, g_str_equal, g_free, g_free)};
    return notices;
}

void queue_notices_destroy(struct queue_notices *notices)
{
    g_hash_table_unref(notices->told);
    g_free(notices);
}

static void review(struct queue_notices *notices, const struct queue_spec *spec)
{
    struct scheduler *scheduler = notices->scheduler;
    if (!scheduler->active || !informers_are_current(scheduler->informers))
        return;
    const struct object *queue = &spec->meta;
    g_autoptr(GPtrArray) warnings = queue->problem ? NULL : queue_warnings(core_cluster(scheduler->core), spec);
    g_autoptr(GString) note = g_string_new(queue->problem);
    ARRAY_FOR_EACH (const char, warning, warnings)
        g_string_append_printf(note, "%s%s", note->len ? "\n" : "", warning);
    if (!g_strcmp0(note->str, g_hash_table_lookup(notices->told, queue->name)))
        return;
    g_hash_table_insert(notices->told, g_strdup(queue->name), g_strdup(note->str));
    ARRAY_FOR_EACH (const char, warning, warnings) /* The scheduler logs problems, whatever the kind. */
        log_warning("Queue %s: %s", queue->name, warning);
    struct notice notice = {queue, queue->problem ? "InvalidObject" : "DoubtfulSetting", "ReadingQueue",
                            .warning = true, .note = note->str};
    if (note->len && !scheduler->options.dry_run)
        recorder_post(scheduler->recorder, &notice);
}

void queue_notices_note(struct queue_notices *notices, const struct object *key)
{
    if (key->kind != OBJECT_QUEUE)
        return;
    const struct object *spec = cluster_find_object(core_cluster(notices->scheduler->core), key);
    if (spec)
        review(notices, (const struct queue_spec *)spec);
    else
        g_hash_table_remove(notices->told, key->name);
}

void queue_notices_review(struct queue_notices *notices)
{
    ARRAY_FOR_EACH (const struct queue, queue, core_cluster(notices->scheduler->core)->queues)
        if (queue->spec)
            review(notices, queue->spec);
}
