/* The cluster's gangs: made when a group or a member first names one, and freed when neither is left. */
#include "model/credit.h"
#include "model/internal.h"

static guint gang_hash(gconstpointer data)
{
    const struct gang *gang = data;
    return object_hash(&gang->key) + gang->part * 31 + gang->replica * 0x85ebca6bU;
}

static gboolean gang_equal(gconstpointer a, gconstpointer b)
{
    const struct gang *first = a, *second = b;
    return first->part == second->part && first->replica == second->replica && object_same_name(a, b);
}

void gangs_create(struct cluster *cluster)
{
    cluster->gangs_by_name = g_hash_table_new(gang_hash, gang_equal);
}

static void gang_free(struct gang *gang)
{
    if (!gang->lone) /* A gang of one borrows its pod's name. */
        g_free((char *)gang->key.name);
    symbol_release(gang->key.namespace);
    symbol_release(gang->part);
    symbol_release(gang->replica);
    g_free(gang);
}

void gangs_destroy(struct cluster *cluster)
{
    LIST_FOR_EACH (struct gang, gang, &cluster->gangs, link)
        credit_release(gang);
    LIST_FOR_EACH (struct gang, gang, &cluster->gangs, link)
        gang_free(gang);
    g_hash_table_unref(cluster->gangs_by_name);
}

static struct gang gang_named(const struct object *key)
{
    return (struct gang){
        .key =
            {.kind = OBJECT_GROUP, .namespace = key->namespace, .name = key->name, .dialect = key->dialect, .uid = ""},
    };
}

struct gang *cluster_find_group(const struct cluster *cluster, const struct object *key)
{
    struct gang wanted = gang_named(key);
    return g_hash_table_lookup(cluster->gangs_by_name, &wanted);
}

static struct gang *add_gang(struct cluster *cluster, const struct gang *model)
{
    struct gang *gang = g_memdup2(model, sizeof *model);
    symbol_retain(gang->key.namespace);
    symbol_retain(gang->part);
    symbol_retain(gang->replica);
    gang->queue = queues_obtain(cluster, gang->spec ? gang->spec->queue : SYMBOL_NONE);
    gang->queue->gang_count++;
    list_append(&cluster->gangs, &gang->link);
    if (gang->whole)
        list_append(&gang->whole->parts, &gang->part_link);
    if (!gang->lone) {
        gang->key.name = g_strdup(model->key.name);
        g_hash_table_add(cluster->gangs_by_name, gang);
    }
    return gang;
}

static struct gang *obtain(struct cluster *cluster, const struct gang *model)
{
    struct gang *gang = g_hash_table_lookup(cluster->gangs_by_name, model);
    return gang ? gang : add_gang(cluster, model);
}

static void leave_queue(struct cluster *cluster, struct queue *queue)
{
    queue->gang_count--;
    queues_collect(cluster, queue);
}

static void collect(struct cluster *cluster, struct gang *gang)
{
    struct gang *whole = gang->whole;
    if (gang->members.first || gang->parts.first || (gang->spec && !whole))
        return;
    CLUSTER_NOTIFY(cluster, gang_gone, gang);
    list_remove(&cluster->gangs, &gang->link);
    if (whole)
        list_remove(&whole->parts, &gang->part_link);
    if (!gang->lone)
        g_hash_table_remove(cluster->gangs_by_name, gang);
    leave_queue(cluster, gang->queue);
    deployments_leave(cluster, gang);
    credit_release(gang);
    gang_free(gang);
    if (whole)
        collect(cluster, whole);
}

static void move_to_queue(struct cluster *cluster, struct gang *gang, struct queue *queue)
{
    struct queue *old = gang->queue;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (pod->node)
            queues_charge(cluster, pod, -1);
    gang->queue = queue;
    queue->gang_count++;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (pod->node)
            queues_charge(cluster, pod, +1);
    CLUSTER_NOTIFY(cluster, gang_changed, gang); /* While the old queue still exists. */
    leave_queue(cluster, old);
}

static void set_spec(struct cluster *cluster, struct gang *gang, const struct group_spec *spec)
{
    gang->spec = spec;
    credit_note_group(gang);
    /* The pods of a deleted group go on counting where they did. */
    struct queue *queue = spec ? queues_obtain(cluster, spec->queue) : gang->queue;
    if (queue != gang->queue)
        move_to_queue(cluster, gang, queue);
    pods_follow_queue(cluster, gang);
    CLUSTER_NOTIFY(cluster, gang_changed, gang);
}

void gangs_set_group(struct cluster *cluster, const struct object *key, const struct group_spec *spec)
{
    struct gang model = gang_named(key);
    model.spec = spec;
    struct gang *gang = obtain(cluster, &model);
    set_spec(cluster, gang, spec);
    LIST_FOR_EACH (struct gang, part, &gang->parts, part_link)
        set_spec(cluster, part, spec);
    collect(cluster, gang);
}

static struct gang *gang_for(struct cluster *cluster, const struct pod_spec *pod)
{
    const struct membership *membership = &pod->membership;
    struct gang model = gang_named(&pod->meta);
    if (!membership->group) {
        model.lone = true;
        return add_gang(cluster, &model);
    }
    model.key.name = symbol_text(membership->group);
    model.key.dialect = membership->dialect;
    struct gang *whole = obtain(cluster, &model);
    if (!membership->part && !membership->replica)
        return whole;
    model.part = membership->part;
    model.replica = membership->replica;
    model.whole = whole;
    model.spec = whole->spec;
    return obtain(cluster, &model);
}

void gangs_join(struct cluster *cluster, struct pod *pod)
{
    pod->gang = gang_for(cluster, pod->spec);
    list_append(&pod->gang->members, &pod->gang_link);
    if (pod->spec->deployment && pod->spec->membership.of_owner && !pod->gang->deployment)
        deployments_join(cluster, pod->gang, pod->spec->deployment);
}

void gangs_leave(struct cluster *cluster, struct pod *pod)
{
    struct gang *gang = g_steal_pointer(&pod->gang);
    if (!gang)
        return;
    if (pod_has_credit(pod) && !pod->entered)
        credit_update(gang);
    pod->entered = pod->spent = false;
    list_remove(&gang->members, &pod->gang_link);
    if (!gang->members.first) {
        credit_update(gang);
        deployments_leave(cluster, gang);
    }
    CLUSTER_NOTIFY(cluster, gang_changed, gang);
    collect(cluster, gang);
}
