/* The cluster's Deployments, counted from their pods. */
#include "model/deployment.h"
#include "model/internal.h"

static struct deployment_pods count_pod(const struct pod_spec *pod, symbol deployment)
{
    bool lives = pod && pod->deployment == deployment && pod->phase < POD_SUCCEEDED && !pod->meta.terminating;
    return (struct deployment_pods){lives, lives && pod->node};
}

struct deployment_pods deployment_other_pods(const struct gang *gang)
{
    if (!gang->deployment)
        return (struct deployment_pods){0};
    struct deployment_pods others = gang->deployment->pods;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        struct deployment_pods own = count_pod(pod->spec, gang->deployment->name);
        others.live -= own.live;
        others.bound -= own.bound;
    }
    return others;
}

static void deployment_free(gpointer data)
{
    struct deployment *deployment = data;
    symbol_release(deployment->name);
    g_free(deployment);
}

void deployments_create(struct cluster *cluster)
{
    cluster->deployments_by_name = g_hash_table_new_full(NULL, NULL, NULL, deployment_free);
}

static struct deployment *obtain(struct cluster *cluster, symbol name)
{
    struct deployment *deployment = g_hash_table_lookup(cluster->deployments_by_name, GUINT_TO_POINTER(name));
    if (!deployment) {
        deployment = g_new(struct deployment, 1);
        *deployment = (struct deployment){symbol_retain(name)};
        g_hash_table_insert(cluster->deployments_by_name, GUINT_TO_POINTER(name), deployment);
    }
    return deployment;
}

static void collect(struct cluster *cluster, const struct deployment *deployment)
{
    if (!deployment->pods.live && !deployment->gangs.first)
        g_hash_table_remove(cluster->deployments_by_name, GUINT_TO_POINTER(deployment->name));
}

static void recount(struct cluster *cluster, symbol name, const struct pod_spec *old, const struct pod_spec *new)
{
    struct deployment_pods before = count_pod(old, name), after = count_pod(new, name);
    if (before.live == after.live && before.bound == after.bound)
        return;
    struct deployment *deployment = obtain(cluster, name);
    deployment->pods.live += after.live - before.live;
    deployment->pods.bound += after.bound - before.bound;
    LIST_FOR_EACH (struct gang, gang, &deployment->gangs, deployment_link)
        CLUSTER_NOTIFY(cluster, gang_changed, gang);
    collect(cluster, deployment);
}

void deployments_count(struct cluster *cluster, const struct pod_spec *old, const struct pod_spec *new)
{
    symbol from = old ? old->deployment : SYMBOL_NONE, to = new ? new->deployment : SYMBOL_NONE;
    if (from)
        recount(cluster, from, old, new);
    if (to && to != from)
        recount(cluster, to, old, new);
}

void deployments_join(struct cluster *cluster, struct gang *gang, symbol name)
{
    gang->deployment = obtain(cluster, name);
    list_append(&gang->deployment->gangs, &gang->deployment_link);
}

void deployments_leave(struct cluster *cluster, struct gang *gang)
{
    struct deployment *deployment = g_steal_pointer(&gang->deployment);
    if (!deployment)
        return;
    list_remove(&deployment->gangs, &gang->deployment_link);
    collect(cluster, deployment);
}
