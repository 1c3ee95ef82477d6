#include "api/notice.h"

#include "api/dialects/dialect.h"
#include "api/syntax/times.h"

#include <inttypes.h>
#include <string.h>

enum { NAME_PREFIX_BYTES_MAX = 200 };

static const struct api_kind event_kind = {"Event", "events", "events.k8s.io", {"v1"}, .namespaced = true};

void notice_clear(struct notice *notice)
{
    g_free(notice->note);
    *notice = (struct notice){0};
}

const char *notice_uid(const struct notice *notice)
{
    return notice->owner ? symbol_text(notice->owner->uid) : notice->regarding->uid;
}

static const char *subject_name(const struct notice *notice)
{
    return notice->owner ? symbol_text(notice->owner->name) : notice->regarding->name;
}

static bool notice_for_group(struct notice *notice, const struct group_spec *group, const struct group_status *status)
{
    if (group_has_started(status)) {
        if (group_has_started(&(struct group_status){.phase = group->stored_phase}))
            return false;
        *notice = (struct notice){&group->meta, "Scheduled", "Binding", .note = g_strdup(GROUP_READY_MESSAGE)};
        return true;
    }
    const char *told = ((const struct stored_status *)group->dialect_data)->condition.message;
    if (!status->reason.cause || reason_digest("", told) == reason_digest("", status->reason.message))
        return false;
    *notice = (struct notice){&group->meta, "Unschedulable", "Scheduling", true, g_strdup(status->reason.message)};
    return true;
}

bool notice_for_effect(struct notice *notice, const struct effect *effect)
{
    const struct object *pod = (const struct object *)effect->pod;
    switch (effect->kind) {
    case EFFECT_BIND:
        *notice = (struct notice){pod, "Scheduled", "Binding"};
        notice->note = g_strdup_printf("Successfully assigned %s/%s to %s", symbol_text(effect->pod->meta.namespace),
                                       effect->pod->meta.name, symbol_text(effect->node));
        return true;
    case EFFECT_EVICT: {
        bool preempted = effect->why == EVICTION_PREEMPT || effect->why == EVICTION_RECLAIM;
        *notice = (struct notice){pod, preempted ? "Preempted" : "Evict", preempted ? "Preempting" : "Evicting",
                                  .warning = !preempted, .note = g_strdup(effect->message)};
        return true;
    }
    case EFFECT_POD_WAITS:
        *notice = (struct notice){pod, "FailedScheduling", "Scheduling", true, g_strdup(effect->message)};
        return true;
    case EFFECT_GROUP_STATUS: return notice_for_group(notice, effect->gang->spec, effect->group_status);
    case EFFECT_BIND_VOLUME:
    case EFFECT_WRITE_CLAIM:
    case EFFECT_REREAD_GROUP:
    case EFFECT_STORE_CREDIT:
    case EFFECT_RESERVATION_STATUS:
    case EFFECT_QUEUE_STATUS: break;
    }
    return false;
}

char *notice_name(const struct notice *notice, uint64_t unique)
{
    const char *name = subject_name(notice);
    size_t length = strnlen(name, NAME_PREFIX_BYTES_MAX);
    while (length > 1 && !g_ascii_isalnum(name[length - 1]))
        length--;
    return g_strdup_printf("%.*s.%" PRIx64, (int)length, name, unique);
}

static const char *home_of(symbol namespace)
{
    return namespace ? symbol_text(namespace) : "default";
}

static void write_regarding(struct json_writer *writer, const struct api_served *served, const struct notice *notice)
{
    const struct object *object = notice->regarding;
    const struct owner *owner = notice->owner;
    const struct api_kind *kind = api_kind_of(object);
    g_autofree char *version = api_version(kind, served ? served->version : NULL);
    json_begin_object(writer, "regarding");
    json_write_string(writer, "apiVersion", owner ? symbol_text(owner->api_version) : version);
    json_write_string(writer, "kind", owner ? symbol_text(owner->kind) : kind->kind);
    json_write_string(writer, "namespace", symbol_text(object->namespace));
    json_write_string(writer, "name", subject_name(notice));
    json_write_string(writer, "uid", notice_uid(notice));
    json_end_object(writer);
}

static char *cut_note(const char *note)
{
    char *valid = g_utf8_make_valid(note ? note : "", -1);
    if (strlen(valid) > NOTICE_NOTE_BYTES_MAX)
        *g_utf8_find_prev_char(valid, valid + NOTICE_NOTE_BYTES_MAX + 1) = '\0';
    return valid;
}

void encode_notice(struct api_request *request, const struct api_served *served, const struct notice *notice,
                   const char *name, const struct reporter *reporter, int64_t now_ms)
{
    char time[TIME_TEXT_BYTES];
    g_autofree char *note = cut_note(notice->note);
    struct json_writer writer = body_begin();
    json_write_string(&writer, "apiVersion", "events.k8s.io/v1");
    json_write_string(&writer, "kind", "Event");
    json_begin_object(&writer, "metadata");
    json_write_string(&writer, "name", name);
    json_end_object(&writer);
    json_write_string(&writer, "eventTime", time_format_micro(now_ms, time));
    json_write_string(&writer, "type", notice->warning ? "Warning" : "Normal");
    json_write_string(&writer, "reason", notice->reason);
    json_write_string(&writer, "action", notice->action);
    json_write_string(&writer, "note", note);
    json_write_string(&writer, "reportingController", reporter->controller);
    json_write_printf(&writer, "reportingInstance", "%.128s", reporter->instance);
    write_regarding(&writer, served, notice);
    body_end(request, &writer, "POST", CONTENT_JSON,
             api_path(&event_kind, NULL, home_of(notice->regarding->namespace), NULL));
}

void encode_notice_series(struct api_request *request, symbol namespace, const char *name, uint32_t count,
                          int64_t now_ms)
{
    char time[TIME_TEXT_BYTES];
    struct json_writer writer = body_begin();
    json_begin_object(&writer, "series");
    json_write_integer(&writer, "count", count);
    json_write_string(&writer, "lastObservedTime", time_format_micro(now_ms, time));
    json_end_object(&writer);
    body_end(request, &writer, "PATCH", CONTENT_MERGE_PATCH, api_path(&event_kind, NULL, home_of(namespace), name));
}
