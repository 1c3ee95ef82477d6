/* The cluster's pods: which gang each is in, and on which node it takes room. */
#include "model/internal.h"

#include <string.h>

static void pod_free(gpointer data)
{
    struct pod *pod = data;
    object_release(&pod->spec->meta);
    g_free(pod);
}

void pods_create(struct cluster *cluster)
{
    cluster->pods_by_name = g_hash_table_new_full(object_hash, object_same_name, NULL, pod_free);
}

void pods_destroy(struct cluster *cluster)
{
    g_hash_table_unref(cluster->pods_by_name);
}

struct pod *cluster_find_pod(const struct cluster *cluster, const struct object *key)
{
    struct pod *pod = g_hash_table_lookup(cluster->pods_by_name, key);
    return pod && key->uid && *key->uid && strcmp(key->uid, pod->spec->meta.uid) != 0 ? NULL : pod;
}

static bool is_in_same_gang(const struct pod_spec *a, const struct pod_spec *b)
{
    const struct membership *first = &a->membership, *second = &b->membership;
    return a->ours == b->ours && first->group == second->group && first->part == second->part &&
           first->replica == second->replica && first->dialect == second->dialect;
}

static bool counts_alike(const struct pod_spec *a, const struct pod_spec *b)
{
    for (uint32_t i = 0; i < MIN(a->claims.count, b->claims.count); i++)
        if (a->claims.items[i].name != b->claims.items[i].name)
            return false;
    /* Pools say only where a pod may go. The index of pods knows a term by its address. */
    return a->shape->own_digest == b->shape->own_digest &&
           a->shape->anti_affinity.items == b->shape->anti_affinity.items &&
           a->meta.terminating == b->meta.terminating && a->claims.count == b->claims.count &&
           labels_fold(0, a->labels) == labels_fold(0, b->labels);
}

/* An assumed pod keeps its node through updates that do not show it bound yet. */
static struct node *node_after(struct cluster *cluster, const struct pod *pod, const struct pod_spec *spec)
{
    if (spec->phase == POD_SUCCEEDED || spec->phase == POD_FAILED)
        return NULL;
    return spec->node ? nodes_obtain(cluster, spec->node) : pod->node;
}

/* A pod never loses its node or comes back to life, so such an update is an old one told again. */
static bool is_outdated(const struct pod *pod, const struct pod_spec *spec)
{
    return (pod->spec->node && !spec->node) || (pod_has_finished(pod) && spec->phase < POD_SUCCEEDED) ||
           (pod->spec->meta.terminating && !spec->meta.terminating);
}

static bool is_nominated(const struct pod_spec *spec)
{
    return spec && spec->nominated_node && !spec->ours && spec->phase == POD_PENDING && !spec->meta.terminating;
}

static void withdraw_nomination(struct cluster *cluster, struct pod *pod)
{
    if (!is_nominated(pod->spec))
        return;
    list_remove(&cluster->nominated, &pod->gang_link);
    CLUSTER_NOTIFY(cluster, nomination_changed, pod);
}

/* How a pod ended is settled when it is first seen to have: to be deleted after that takes nothing from it. */
static void note_end(struct pod *pod, const struct pod_spec *old)
{
    const struct pod_spec *spec = pod->spec;
    if (old && old->phase >= POD_SUCCEEDED)
        return;
    bool was_deleted = old && old->meta.terminating;
    pod->cut_short =
        pod_has_finished(pod) && (was_deleted || ((spec->meta.terminating || spec->disruption) && !spec->ended_first));
    bool is_going = pod_has_finished(pod) ? pod->cut_short && (old || spec->meta.terminating) : spec->meta.terminating;
    if (pod->gang && spec->disruption && is_going)
        pod->gang->disruption = spec->disruption;
}

static void update(struct cluster *cluster, struct pod *pod, const struct pod_spec *spec)
{
    const struct pod_spec *old = pod->spec;
    struct node *from = pod->node, *to = node_after(cluster, pod, spec);
    bool changes_gang = !old || !is_in_same_gang(old, spec);
    bool recounts = from != to || (from && (changes_gang || !counts_alike(old, spec)));
    int64_t placed_ms = pod->placed_ms;

    if (from && recounts)
        room_exit(cluster, pod);
    if (changes_gang)
        gangs_leave(cluster, pod);

    withdraw_nomination(cluster, pod);
    object_retain(&spec->meta);
    pod->spec = spec;
    if (is_nominated(spec))
        list_append(&cluster->nominated, &pod->gang_link);
    if (old)
        g_hash_table_steal(cluster->pods_by_name, old);
    g_hash_table_insert(cluster->pods_by_name, (gpointer)spec, pod);

    if (changes_gang && spec->ours)
        gangs_join(cluster, pod);
    else if (pod->gang && pod->gang->lone)
        pod->gang->key.name = spec->meta.name;
    note_end(pod, old);
    if (to && recounts)
        room_enter(cluster, pod, to);
    if (from == to)
        pod->placed_ms = placed_ms;
    if (spec->started_ms)
        pod->placed_ms = spec->started_ms;
    room_update_ending(cluster, pod);

    deployments_count(cluster, old, spec);
    if (from && from != to)
        nodes_collect(cluster, from);
    if (pod->gang)
        CLUSTER_NOTIFY(cluster, gang_changed, pod->gang);
    if (spec->devices || (old && old->devices))
        claims_note_pod(cluster, pod, old, spec);
    object_release((const struct object *)old);
}

static const struct queue *queue_for(const struct cluster *cluster, const struct pod *pod, const struct pod_spec *spec)
{
    const struct membership *membership = &spec->membership;
    const struct gang *gang = pod->gang && is_in_same_gang(pod->spec, spec) ? pod->gang : NULL;
    if (!gang && membership->group)
        gang = cluster_find_group(cluster, &(struct object){.namespace = spec->meta.namespace,
                                                            .name = symbol_text(membership->group),
                                                            .dialect = membership->dialect});
    return gang ? gang->queue : cluster->default_queue;
}

static void update_under_queue(struct cluster *cluster, struct pod *pod, const struct pod_spec *spec)
{
    const struct pod_spec *bound = queue_rules_apply(queue_for(cluster, pod, spec), spec);
    update(cluster, pod, bound);
    object_release(&bound->meta);
}

void pods_follow_queue(struct cluster *cluster, struct gang *gang)
{
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (pod->spec->shape->pools_digest != gang->queue->rules.affinity_digest)
            update_under_queue(cluster, pod, pod->spec);
        room_update_ending(cluster, pod);
    }
}

void pods_follow_claims(struct cluster *cluster, struct pod *pod)
{
    const struct pod_spec *spec = devices_apply_to_pod(cluster, pod, pod->spec);
    if (spec != pod->spec)
        update(cluster, pod, spec);
    object_release(&spec->meta);
}

void pods_put(struct cluster *cluster, const struct pod_spec *spec)
{
    struct pod *pod = g_hash_table_lookup(cluster->pods_by_name, spec);
    if (pod && strcmp(pod->spec->meta.uid, spec->meta.uid) != 0) {
        pods_delete(cluster, pod);
        pod = NULL;
    }
    if (!pod) {
        pod = g_new(struct pod, 1);
        *pod = (struct pod){.ends_ms = NEVER};
    } else if (is_outdated(pod, spec)) {
        return;
    }
    spec = devices_apply_to_pod(cluster, pod, spec);
    (spec->ours ? update_under_queue : update)(cluster, pod, spec);
    object_release(&spec->meta);
}

void pods_delete(struct cluster *cluster, struct pod *pod)
{
    if (pod->node)
        room_forget(cluster, pod);
    if (pod->gang && pod->evicted_ms && !pod_has_succeeded(pod) && !pod->gang->disruption)
        pod->gang->disruption = DISRUPTION_OTHER; /* The watch has missed its condition. */
    gangs_leave(cluster, pod);
    withdraw_nomination(cluster, pod);
    deployments_count(cluster, pod->spec, NULL);
    if (pod->spec->devices)
        claims_note_pod(cluster, pod, pod->spec, NULL);
    g_hash_table_remove(cluster->pods_by_name, pod->spec);
}
