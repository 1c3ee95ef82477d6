/* A CSI driver attaches only so many distinct volumes to a node, as its CSINode says. */
#include "sched/rules/volumes.h"

static struct attachable attachable_volume(const struct volume_spec *volume)
{
    return (struct attachable){volume->driver, volume->handle ? volume->handle : (uintptr_t)volume};
}

struct attachable attachable_of(const struct cluster *cluster, const struct claim_spec *claim)
{
    const struct volume_spec *volume = cluster_find(cluster, OBJECT_VOLUME, SYMBOL_NONE, symbol_text(claim->volume));
    if (volume)
        return attachable_volume(volume);
    const struct storage_class_spec *class =
        cluster_find(cluster, OBJECT_STORAGE_CLASS, SYMBOL_NONE, symbol_text(claim->storage_class));
    return (struct attachable){class ? class->provisioner : SYMBOL_NONE, (uintptr_t)claim};
}

/* The distinct volumes of one driver. */
struct attached {
    struct arena *arena;
    symbol driver;
    struct tally ids;
};

static void add(struct attached *attached, struct attachable volume)
{
    if (volume.driver == attached->driver)
        tally_at(&attached->ids, attached->arena, volume.id);
}

static void add_disks(struct attached *attached, const struct shape *shape)
{
    SLICE_FOR_EACH (disk, shape->disks)
        add(attached, (struct attachable){disk->driver, disk->id});
}

static void add_member(struct attached *attached, const struct member *member)
{
    claim_list claims = member_claims(member);
    SLICE_FOR_EACH (use, claims)
        add(attached, use->attachable);
    add_disks(attached, member->pod->spec->shape);
}

static void add_pod(struct attached *attached, const struct cluster *cluster, const struct pod_spec *pod)
{
    SLICE_FOR_EACH (wanted, pod->claims) {
        const struct claim_spec *claim =
            cluster_find(cluster, OBJECT_CLAIM, pod->meta.namespace, symbol_text(wanted->name));
        if (claim)
            add(attached, attachable_of(cluster, claim));
    }
    add_disks(attached, pod->shape);
}

/* Volumes stay attached for a while after their pods have gone. */
static void add_attachments(struct attached *attached, const struct indexes *indexes, const struct node *node)
{
    pointers attachments = storage_index_attachments(storage_of(indexes), node->name);
    SLICE_FOR_EACH (item, attachments) {
        const struct attachment_spec *attachment = *item;
        const struct volume_spec *volume =
            cluster_find(indexes->cluster, OBJECT_VOLUME, SYMBOL_NONE, symbol_text(attachment->volume));
        if (volume && volume->driver)
            add(attached, (struct attachable){attachment->driver, attachable_volume(volume).id});
    }
}

static bool stays_within(struct draft *draft, const struct member *member, const struct node *node,
                         const struct driver_limit *limit)
{
    g_autoptr(owned_arena) arena = arena_create();
    struct attached attached = {arena, limit->driver};
    for (const struct move *move = draft_latest_on(draft, node->index); move; move = move->earlier)
        add_member(&attached, move->podset->members.items[move->first]);
    LIST_FOR_EACH (struct pod, pod, &node->pods, node_link)
        if (draft_sees(draft, pod) && !pod->held)
            add_pod(&attached, draft->indexes->cluster, pod->spec);
    uint32_t of_pods = attached.ids.count;
    add_member(&attached, member);
    if (attached.ids.count == of_pods)
        return true;
    LIST_FOR_EACH (struct pod, pod, &node->pods, node_link)
        if (draft_sees(draft, pod) && pod->held)
            add_pod(&attached, draft->indexes->cluster, pod->spec);
    if (draft->view == ROOM_NOW)
        add_attachments(&attached, draft->indexes, node);
    draft->steps += attached.ids.count;
    return attached.ids.count <= (uint32_t)limit->volumes;
}

static const struct driver_limit *find_limit(const struct csi_node_spec *node, symbol driver)
{
    if (node)
        SLICE_FOR_EACH (limit, node->drivers)
            if (limit->driver == driver)
                return limit;
    return NULL;
}

static bool driver_allows(struct draft *draft, const struct member *member, const struct node *node, symbol driver)
{
    const struct cluster *cluster = draft->indexes->cluster;
    if (!driver)
        return true;
    const struct csi_node_spec *limits = cluster_find(cluster, OBJECT_CSI_NODE, SYMBOL_NONE, node->spec->meta.name);
    if (limits && limits->meta.problem)
        return false;
    const struct driver_limit *limit = find_limit(limits, driver);
    if (limit)
        return limit->volumes < 0 || stays_within(draft, member, node, limit);
    const struct csi_driver_spec *spec = cluster_find(cluster, OBJECT_CSI_DRIVER, SYMBOL_NONE, symbol_text(driver));
    return !spec || !spec->needed_on_node;
}

static bool concerns(const struct pod_spec *pod)
{
    return pod->claims.count || pod->shape->disks.count;
}

static void *prepare(struct draft *draft G_GNUC_UNUSED, struct podset *podset)
{
    claim_list claims = member_claims(podset_next(podset));
    bool attaches = false;
    SLICE_FOR_EACH (use, claims)
        attaches |= use->attachable.driver != SYMBOL_NONE;
    SLICE_FOR_EACH (disk, podset->shape->disks)
        attaches |= disk->driver != SYMBOL_NONE;
    return attaches ? podset : NULL;
}

static bool filter(void *state, uint32_t node)
{
    const struct podset *podset = state;
    const struct member *member = podset_next(podset);
    claim_list claims = member_claims(member);
    SLICE_FOR_EACH (use, claims)
        if (!driver_allows(podset->draft, member, draft_node_at(podset->draft, node), use->attachable.driver))
            return false;
    SLICE_FOR_EACH (disk, podset->shape->disks)
        if (!driver_allows(podset->draft, member, draft_node_at(podset->draft, node), disk->driver))
            return false;
    return true;
}

const struct rule attach_limits_rule = {
    .name = "attach-limits",
    .phrase = "volume attach limits",
    .detail = "can attach no more volumes",
    .cause = CAUSE_NEEDS_NODES,
    .wakes_on = CHANGE_OBJECTS,
    .concerns = concerns,
    .prepare = prepare,
    .filter = filter,
    .node_key = node_is_unique,
};
