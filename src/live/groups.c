/* A change only queues a write for its group. What to write is worked out when its turn comes, from the members that
 * the core has then, so a burst of pods costs one look and a repeated write does no harm. */
#include "live/groups.h"

#include "api/made_group.h"
#include "base/log.h"
#include "kube/timer.h"
#include "live/recorder.h"
#include "live/writes.h"
#include "sched/core/view.h"

#include <string.h>

/* Each lets the pods that were created together arrive together. */
#define CREATION_DELAY_US (10 * MILLISECOND_US)
#define UPDATE_DELAY_US (200 * MILLISECOND_US)

struct groups {
    struct scheduler *scheduler;
    GHashTable *collected; /* The last specs of groups that we made, and that went while they had members. */
};

struct group_write {
    struct write base; /* About a group's key, or for an annotation about the pod. */
    char key[];
};

static bool is_on_duty(const struct groups *groups)
{
    const struct scheduler *scheduler = groups->scheduler;
    return scheduler->active && scheduler->config.group_controller && !scheduler->options.dry_run;
}

static const struct gang *find_gang(const struct scheduler *scheduler, const struct object *key)
{
    return cluster_find_group(core_cluster(scheduler->core), key);
}

static void warn(struct scheduler *scheduler, const struct pod_spec *pod, const char *reason, char *note)
{
    struct notice notice = {&pod->meta, reason, "CreatingPodGroup", .warning = true, .note = note};
    recorder_post(scheduler->recorder, &notice);
    notice_clear(&notice);
}

static GPtrArray *list_members(const struct gang *gang)
{
    GPtrArray *members = g_ptr_array_new();
    LIST_FOR_EACH (const struct pod, pod, &gang->members, gang_link)
        g_ptr_array_add(members, (void *)pod->spec);
    return members;
}

static bool compose_creation(struct kube_write *queued, struct kube_attempt *attempt)
{
    const struct write *write = (struct write *)queued;
    const struct gang *gang = find_gang(write->scheduler, write->object);
    GHashTable *collected = write->scheduler->groups->collected;
    if (gang && !gang->spec) {
        g_autoptr(GPtrArray) members = list_members(gang);
        struct group_makings makings = {write->object, members, g_hash_table_lookup(collected, write->object)};
        struct api_request request;
        if (encode_group_creation(&request, &makings))
            return write_compose(attempt, &request);
    }
    g_hash_table_remove(collected, write->object);
    return false;
}

static enum kube_verdict conclude_creation(struct kube_write *queued, const struct kube_response *response)
{
    const struct write *write = (struct write *)queued;
    if (kube_succeeded(response))
        log_info("made the group %s/%s", symbol_text(write->object->namespace), write->object->name);
    if (kube_succeeded(response) || response->code == HTTP_CONFLICT)
        return KUBE_WRITE_DONE;
    const struct gang *gang = find_gang(write->scheduler, write->object);
    if (gang && gang->members.first && !kube_may_retry(response) && !queued->failures)
        warn(write->scheduler, LIST_ITEM(gang->members.first, struct pod, gang_link)->spec, "FailedCreatePodGroup",
             g_strdup(response->message));
    return response->code == HTTP_INVALID ? KUBE_WRITE_DONE : KUBE_WRITE_RETRY;
}

static bool compose_update(struct kube_write *queued, struct kube_attempt *attempt)
{
    const struct write *write = (struct write *)queued;
    const struct gang *gang = find_gang(write->scheduler, write->object);
    if (!gang || !group_made(gang->spec))
        return false;
    g_autoptr(GPtrArray) members = list_members(gang);
    struct api_request request;
    return encode_group_update(&request, &(struct group_makings){write->object, members, gang->spec}) &&
           write_compose(attempt, &request);
}

static bool compose_annotation(struct kube_write *queued, struct kube_attempt *attempt)
{
    const struct write *write = (struct write *)queued;
    const struct pod *pod = cluster_find_pod(core_cluster(write->scheduler->core), write->object);
    if (!pod || !pod_needs_group_annotation(pod->spec))
        return false;
    struct api_request request;
    encode_group_annotation(&request, pod->spec);
    return write_compose(attempt, &request);
}

/* If the object has gone or been replaced, the watch will say so. */
static enum kube_verdict conclude_patch(struct kube_write *queued G_GNUC_UNUSED, const struct kube_response *response)
{
    return kube_may_retry(response) || response->code == HTTP_FORBIDDEN ? KUBE_WRITE_RETRY : KUBE_WRITE_DONE;
}

static const struct kube_write_type creation = {KUBE_LANE_BINDINGS, "create a group", compose_creation,
                                                conclude_creation, write_destroy};
static const struct kube_write_type update = {KUBE_LANE_GROUPS, "update a group", compose_update, conclude_patch,
                                              write_destroy};
static const struct kube_write_type annotation = {KUBE_LANE_CONDITIONS, "name a pod's group", compose_annotation,
                                                  conclude_patch, write_destroy};

static void submit(struct groups *groups, const struct kube_write_type *type, const struct object *object)
{
    g_autofree char *key = g_strjoin("/", type->action, symbol_text(object->namespace), object->name, NULL);
    size_t bytes = strlen(key) + 1;
    struct group_write *write = write_create(sizeof *write + bytes, type, groups->scheduler, object);
    write->base.queued.key = memcpy(write->key, key, bytes);
    write->base.queued.delay_us = type == &creation ? CREATION_DELAY_US : UPDATE_DELAY_US;
    write_submit(&write->base);
}

static void submit_for_group(struct groups *groups, const struct kube_write_type *type, const struct object *group)
{
    struct object *key = object_create(sizeof *key, OBJECT_GROUP, symbol_text(group->namespace), group->name);
    key->dialect = DIALECT_VOLCANO;
    submit(groups, type, key);
    object_release(key);
}

static void note_member(struct groups *groups, const struct pod_spec *pod)
{
    struct object key;
    if (!pod_group_key(pod, &key))
        return;
    const struct gang *gang = find_gang(groups->scheduler, &key);
    if (!gang || !gang->spec)
        submit_for_group(groups, &creation, &key);
    else if (group_made(gang->spec))
        submit_for_group(groups, &update, &key);
}

/* `old` is the same pod as it was before, or NULL. */
static void note_pod(struct groups *groups, const struct pod_spec *pod, const struct pod_spec *old)
{
    note_member(groups, pod);
    if (old && old->membership.group != pod->membership.group)
        note_member(groups, old);
    if (pod_needs_group_annotation(pod))
        submit(groups, &annotation, &pod->meta);
    g_autofree char *problem = pod_ask_problem(pod);
    g_autofree char *told = problem && old ? pod_ask_problem(old) : NULL;
    if (problem && g_strcmp0(problem, told) != 0)
        warn(groups->scheduler, pod, "InvalidAnnotation", g_steal_pointer(&problem));
}

/* `spec` is NULL for a deletion. */
static void note_group(struct groups *groups, const struct object *key, const struct group_spec *spec)
{
    const struct gang *gang = find_gang(groups->scheduler, key);
    if (spec) {
        g_hash_table_remove(groups->collected, key);
        if (group_made(spec))
            submit_for_group(groups, &update, key);
    } else if (gang && gang->members.first) {
        if (group_made(gang->spec)) {
            object_retain(&gang->spec->meta);
            g_hash_table_add(groups->collected, (void *)gang->spec);
        }
        submit_for_group(groups, &creation, key);
    }
}

void groups_note(struct groups *groups, const struct event *event)
{
    const struct object *object = event->object;
    if ((event->kind != EVENT_PUT && event->kind != EVENT_DELETE) || !is_on_duty(groups))
        return;
    if (object->kind == OBJECT_GROUP && object->dialect == DIALECT_VOLCANO)
        note_group(groups, object, event->kind == EVENT_PUT ? (const struct group_spec *)object : NULL);
    if (object->kind != OBJECT_POD)
        return;
    const struct pod *old = cluster_find_pod(core_cluster(groups->scheduler->core), object);
    if (event->kind == EVENT_PUT)
        note_pod(groups, (const struct pod_spec *)object, old ? old->spec : NULL);
    else if (old)
        note_member(groups, old->spec);
}

static uint32_t quorum_asked(const struct group_ask *ask)
{
    return ask ? ask->min_member : 0;
}

static symbol queue_asked(const struct group_ask *ask)
{
    return ask ? ask->queue : SYMBOL_NONE;
}

/* A cheap test, which spares most pods a look at all their siblings. */
static bool may_change_group(const struct pod_spec *pod, const struct group_spec *group)
{
    const struct pod_origin *origin = pod_origin(pod);
    if (!origin->group_implied)
        return quorum_asked(origin->ask) > group->min_member;
    symbol queue = queue_asked(origin->ask) ? queue_asked(origin->ask) : queue_asked(origin->owner_ask);
    return MAX(quorum_asked(origin->ask), quorum_asked(origin->owner_ask)) > group->min_member ||
           (!pod->node && !g_str_equal(queue ? symbol_text(queue) : "default", symbol_text(group->queue)));
}

/* Without this, pods that raise their group's quorum or change its queue would be bound under the old one while the
 * update is on its way. */
void groups_anticipate(struct groups *groups, const struct event *event)
{
    if (event->kind != EVENT_PUT || !is_on_duty(groups))
        return;
    struct object key = *event->object;
    const struct pod_spec *pod = key.kind == OBJECT_POD ? (const struct pod_spec *)event->object : NULL;
    if (pod ? !pod_group_key(pod, &key) : key.kind != OBJECT_GROUP)
        return;
    const struct gang *gang = find_gang(groups->scheduler, &key);
    if (!gang || !group_made(gang->spec) || group_made(gang->spec)->spec_edited)
        return;
    if (pod && !may_change_group(pod, gang->spec))
        return;
    g_autoptr(GPtrArray) members = list_members(gang);
    struct group_spec *ahead = group_ahead_of_update(&(struct group_makings){&key, members, gang->spec});
    if (ahead) {
        scheduler_tell(groups->scheduler, (struct event){.kind = EVENT_PUT, .object = &ahead->meta});
        object_release(&ahead->meta);
    }
}

void groups_review(struct groups *groups)
{
    if (!is_on_duty(groups))
        return;
    LIST_FOR_EACH (const struct gang, gang, &core_cluster(groups->scheduler->core)->gangs, link)
        LIST_FOR_EACH (const struct pod, pod, &gang->members, gang_link)
            note_pod(groups, pod->spec, pod->spec->node ? pod->spec : NULL);
}

struct groups *groups_create(struct scheduler *scheduler)
{
    struct groups *groups = g_new(struct groups, 1);
    *groups =
        (struct groups){scheduler, g_hash_table_new_full(object_hash, object_same_name, object_release_data, NULL)};
    return groups;
}

void groups_destroy(struct groups *groups)
{
    if (!groups)
        return;
    g_hash_table_unref(groups->collected);
    g_free(groups);
}
