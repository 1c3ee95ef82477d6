#include "model/index/domain_counts.h"

#include "base/hash.h"
#include "model/index/anchors.h"

enum { PODS_WORTH_KEEPING = 64, SHARE_WORTH_A_PASS = 16 };

struct kept_counts {
    uint64_t digest;
    struct domain_counts counts; /* Their arena holds this struct. */
    struct spread_nodes within;
    struct link link;
};

struct count_index {
    const struct cluster *cluster;
    struct pod_index *pods;
    GHashTable *by_digest;
    struct multimap *anchors;
    struct list entries;  /* The least recently used first. */
    GPtrArray *unread;    /* The counts of those that wait for the pass over the cluster, */
    GPtrArray *unsettled; /* and the callers' counts that have yet to take their totals from a base. */
};

static const struct selector *first_selector(const struct pod_query *query)
{
    return query->spread ? &query->spread->selector : &query->terms.items[0].selector;
}

uint64_t pod_query_digest(const struct pod_query *query)
{
    uint64_t digest = (uint64_t)query->topology_key << 2 | query->with_held << 1 | query->only_resident;
    if (!query->spread)
        return affinity_terms_fold(digest, query->terms);
    digest = hash_fold(hash_fold(digest, query->namespace), query->within ? query->within->digest : 0);
    return requirements_fold(digest, query->spread->selector.all);
}

bool pod_query_selects(const struct cluster *cluster, const struct pod_query *query, const struct pod_spec *pod)
{
    if (query->spread) /* Here Kubernetes has the empty selector count no pods. */
        return pod->meta.namespace == query->namespace && !pod->meta.terminating && query->spread->selector.all.count &&
               requirements_match(query->spread->selector.all, pod->labels);
    SLICE_FOR_EACH (term, query->terms)
        if (!term_selects(cluster, term, pod))
            return false;
    return true;
}

void domain_counts_add(struct domain_counts *counts, uint32_t node, int32_t delta)
{
    if (!domain_counts_covers(counts, node))
        return;
    uint32_t domain = layout_domain(counts->layout, node);
    *(counts->dense ? &counts->dense[domain] : tally_at(&counts->by_domain, counts->arena, domain)) += delta;
    counts->total += delta;
    if (!counts->query.within)
        return;
    int32_t count = domain_counts_at(counts, node);
    --*tally_at(&counts->levels, counts->arena, count - delta);
    ++*tally_at(&counts->levels, counts->arena, count);
    counts->least = MIN(counts->least, count);
    while (!domain_counts_level(counts, counts->least))
        counts->least++;
}

struct counting {
    const struct cluster *cluster;
    struct domain_counts *counts;
    const struct pod *pod;
    int delta;
};

static bool is_counted(const struct cluster *cluster, const struct pod_query *query, const struct pod *pod)
{
    return (query->with_held || !pod->held) && (!query->only_resident || pod->spec->resident) &&
           pod_query_selects(cluster, query, pod->spec);
}

static void count_pod(void *context, const struct pod *pod)
{
    const struct counting *counting = context;
    if (is_counted(counting->cluster, &counting->counts->query, pod))
        domain_counts_add(counting->counts, pod->node->index, counting->delta);
}

static void count_all(const struct count_index *index, struct domain_counts *counts, uint64_t pods)
{
    if (counts->query.within)
        *tally_at(&counts->levels, counts->arena, 0) = counts->query.within->domain_count;
    if (pods >= PODS_WORTH_KEEPING && pods * SHARE_WORTH_A_PASS > g_hash_table_size(index->cluster->pods_by_name))
        g_ptr_array_add(index->unread, counts);
    else
        pod_index_select(index->pods, first_selector(&counts->query), count_pod,
                         &(struct counting){index->cluster, counts, .delta = +1});
}

/* Fetching a pod from memory takes far longer than matching it, so each node's pods meet all the queries in turn. */
static void read_node(const struct count_index *index, const struct node *node)
{
    ARRAY_FOR_EACH (struct domain_counts, counts, index->unread) {
        int32_t count = 0;
        LIST_FOR_EACH (struct pod, pod, &node->pods, node_link)
            count += !pod->removed && is_counted(index->cluster, &counts->query, pod);
        if (count)
            domain_counts_add(counts, node->index, count);
    }
}

void count_index_settle(struct count_index *index)
{
    if (!index->unsettled->len)
        return;
    if (index->unread->len)
        BITSET_FOR_EACH (node, &index->cluster->live_nodes)
            read_node(index, cluster_node(index->cluster, node));
    ARRAY_FOR_EACH (struct domain_counts, counts, index->unsettled) {
        counts->total += counts->base->total;
        counts->least = counts->base->least;
    }
    g_ptr_array_set_size(index->unread, 0);
    g_ptr_array_set_size(index->unsettled, 0);
}

static bool count_in_kept(void *context, const void *item)
{
    struct counting *counting = context;
    counting->counts = &((struct kept_counts *)item)->counts;
    count_pod(counting, counting->pod);
    return false;
}

void count_index_note_pod(struct count_index *index, const struct pod *pod, int delta)
{
    if (index->entries.first)
        anchors_visit(index->anchors, SYMBOL_NONE, pod->spec->labels, count_in_kept,
                      &(struct counting){index->cluster, .pod = pod, .delta = delta});
}

static struct kept_counts *keep(struct count_index *index, const struct domain_counts *like, uint64_t digest)
{
    struct arena *arena = arena_create();
    struct kept_counts *kept = ARENA_NEW(arena, struct kept_counts, 1);
    *kept = (struct kept_counts){digest, {arena, like->query, like->layout}};
    kept->counts.dense = ARENA_NEW(arena, int32_t, like->layout->domains.count);
    shape_hold(arena, like->query.shape);
    arena_hold(arena, like->query.namespace);
    if (like->query.within) {
        kept->within.domain_count = like->query.within->domain_count;
        bitset_copy(&kept->within.nodes, &like->query.within->nodes);
        kept->counts.query.within = &kept->within;
    }
    anchors_put(index->anchors, SYMBOL_NONE, first_selector(&like->query)->all, kept, true);
    g_hash_table_add(index->by_digest, kept);
    return kept;
}

uint64_t domain_counts_fill(struct domain_counts *counts, struct count_index *index)
{
    if (!counts->layout->domains.count)
        return 0;
    uint64_t digest = pod_query_digest(&counts->query), steps = 0;
    struct kept_counts *kept = g_hash_table_lookup(index->by_digest, &digest);
    if (!kept) {
        uint64_t pods = pod_index_reach(index->pods, first_selector(&counts->query), &steps);
        steps += pods;
        if (pods < PODS_WORTH_KEEPING) {
            count_all(index, counts, pods);
            return steps;
        }
        kept = keep(index, counts, digest);
        count_all(index, &kept->counts, pods);
    }
    list_remove(&index->entries, &kept->link);
    list_append(&index->entries, &kept->link);
    counts->base = &kept->counts;
    g_ptr_array_add(index->unsettled, counts);
    return steps;
}

void count_index_trim(struct count_index *index, uint32_t kept)
{
    while (index->entries.first && g_hash_table_size(index->by_digest) > kept) {
        struct kept_counts *oldest = LIST_ITEM(index->entries.first, struct kept_counts, link);
        list_remove(&index->entries, &oldest->link);
        g_hash_table_remove(index->by_digest, oldest);
        anchors_put(index->anchors, SYMBOL_NONE, first_selector(&oldest->counts.query)->all, oldest, false);
        bitset_free(&oldest->within.nodes);
        arena_destroy(oldest->counts.arena);
    }
}

struct count_index *count_index_create(const struct cluster *cluster, struct pod_index *pods)
{
    struct count_index *index = g_new(struct count_index, 1);
    *index = (struct count_index){cluster,
                                  pods,
                                  g_hash_table_new(g_int64_hash, g_int64_equal),
                                  multimap_create(),
                                  .unread = g_ptr_array_new(),
                                  .unsettled = g_ptr_array_new()};
    return index;
}

void count_index_destroy(struct count_index *index)
{
    count_index_trim(index, 0);
    g_hash_table_unref(index->by_digest);
    multimap_destroy(index->anchors);
    g_ptr_array_unref(index->unread);
    g_ptr_array_unref(index->unsettled);
    g_free(index);
}
