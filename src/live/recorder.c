#include "live/recorder.h"

#include "base/hash.h"
#include "kube/timer.h"
#include "live/writes.h"

#include <string.h>

#define REPEAT_DELAY_US (2 * SECOND_US)

enum {
    QUEUED_MAX = 3000,
    QUEUED_FOR_PODS_MAX = 2000,
    SERIES_MAX = 4096,
    FAILURES_MAX = 3,
};

struct series {
    uint64_t digest; /* First, as the table's key. Of the object, the reason and the note. */
    uint64_t serial; /* In the name of its Event. */
    uint32_t count;
};

struct recorder {
    struct scheduler *scheduler;
    GHashTable *series; /* Emptied when full: a repeat after that is merely a new Event. */
    uint64_t last_serial;
};

struct notice_write {
    struct write base;
    struct notice notice;
    uint64_t serial;
    uint32_t count;
    bool exists; /* As far as we know. */
};

struct recorder *recorder_create(struct scheduler *scheduler)
{
    struct recorder *recorder = g_new(struct recorder, 1);
    *recorder = (struct recorder){scheduler, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
                                  (uint64_t)g_get_real_time() * 1000};
    return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    g_hash_table_unref(recorder->series);
    g_free(recorder);
}

static bool compose(struct kube_write *queued, struct kube_attempt *attempt)
{
    const struct notice_write *write = (struct notice_write *)queued;
    const struct scheduler *scheduler = write->base.scheduler;
    struct reporter reporter = {scheduler->config.scheduler_names[0], scheduler->options.instance};
    g_autofree char *name = notice_name(&write->notice, write->serial);
    int64_t now_ms = scheduler_now_ms(scheduler);
    struct api_request request;
    if (write->exists)
        encode_notice_series(&request, write->base.object->namespace, name, write->count, now_ms);
    else
        encode_notice(&request, write_served(&write->base), &write->notice, name, &reporter, now_ms);
    return write_compose(attempt, &request);
}

static enum kube_verdict conclude(struct kube_write *queued, const struct kube_response *response)
{
    struct notice_write *write = (struct notice_write *)queued;
    bool has_expired = write->exists && response->code == HTTP_NOT_FOUND;
    bool lacks_series =
        !write->exists && write->count > 1 && (kube_succeeded(response) || response->code == HTTP_CONFLICT);
    if (has_expired || lacks_series)
        write->exists = lacks_series;
    else if (!kube_may_retry(response))
        return KUBE_WRITE_DONE;
    return queued->failures < FAILURES_MAX ? KUBE_WRITE_RETRY : KUBE_WRITE_DONE;
}

static void destroy(struct kube_write *queued)
{
    notice_clear(&((struct notice_write *)queued)->notice);
    g_free((char *)queued->key);
    write_destroy(queued);
}

static const struct series *count_occurrence(struct recorder *recorder, const struct notice *notice)
{
    g_autofree char *text = g_strjoin("\n", notice_uid(notice), notice->reason, notice->note, NULL);
    uint64_t digest = hash_bytes(text, strlen(text));
    struct series *series = g_hash_table_lookup(recorder->series, &digest);
    if (!series) {
        if (g_hash_table_size(recorder->series) == SERIES_MAX)
            g_hash_table_remove_all(recorder->series);
        series = g_new(struct series, 1);
        *series = (struct series){.digest = digest, .serial = ++recorder->last_serial};
        g_hash_table_add(recorder->series, series);
    }
    series->count++;
    return series;
}

static bool is_full(const struct recorder *recorder, uint32_t limit)
{
    return kube_write_queue_length(recorder->scheduler->writes, KUBE_LANE_EVENTS) >= limit;
}

void recorder_post(struct recorder *recorder, const struct notice *notice)
{
    static const struct kube_write_type type = {KUBE_LANE_EVENTS, "post an event", compose, conclude, destroy};
    if (!notice->note || is_full(recorder, QUEUED_MAX))
        return;
    const struct series *series = count_occurrence(recorder, notice);
    struct notice_write *write = write_create(sizeof *write, &type, recorder->scheduler, notice->regarding);
    write->notice = *notice;
    write->notice.note = g_strdup(notice->note);
    write->serial = series->serial;
    write->count = series->count;
    write->exists = series->count > 1;
    if (write->exists) {
        write->base.queued.key = notice_name(notice, series->serial);
        write->base.queued.delay_us = REPEAT_DELAY_US;
    }
    write_submit(&write->base);
}

void recorder_post_effect(struct recorder *recorder, const struct effect *effect)
{
    struct notice notice = {0};
    if (!is_full(recorder, QUEUED_FOR_PODS_MAX) && notice_for_effect(&notice, effect))
        recorder_post(recorder, &notice);
    notice_clear(&notice);
}
