/* More nodes: which existing node to copy, and how many times. */
#include "model/room.h"
#include "model/storage.h"
#include "report/format.h"
#include "report/remedies.h"
#include "sched/place/place.h"

enum { KINDS_TRIED_MAX = 5, NODES_ADDED_MAX = 5000 };

struct candidate {
    const struct node *node;
    const struct label *domain; /* NULL unless the gang requires a topology. */
    uint64_t domain_slots;      /* Members that its domain, or else the cluster, takes now. */
    uint32_t slots;             /* Members that it takes when empty. */
};

static const char *name_of_copy(struct arena *arena, const struct node *model, uint32_t number)
{
    return arena_printf(arena, "%s-copy-%u", symbol_text(model->name), number);
}

static void copy_node(struct trial *trial, const struct node *model, uint32_t number)
{
    struct node_spec *node = TRIAL_EDIT(trial, model->spec);
    struct arena *arena = node->meta.arena;
    node->meta.name = name_of_copy(arena, model, number);
    SLICE_RESERVE(arena, node->labels, model->spec->labels.count);
    SLICE_FOR_EACH (label, model->spec->labels) {
        bool names_the_node = label->value == model->name || label->key == symbol_find("kubernetes.io/hostname");
        *SLICE_PUSH(node->labels) =
            (struct label){label->key, names_the_node ? arena_symbol(arena, node->meta.name) : label->value};
    }
}

/* A new node gets the DaemonSets' pods and the storage drivers that its model has. */
static void add_nodes(struct trial *trial, uint32_t count, const void *context)
{
    const struct node *model = context;
    const struct csi_node_spec *drivers =
        cluster_find(trial->snapshot->cluster, OBJECT_CSI_NODE, SYMBOL_NONE, symbol_text(model->name));
    for (uint32_t number = 1; number <= count; number++) {
        copy_node(trial, model, number);
        if (drivers) {
            struct object *copy = TRIAL_EDIT(trial, drivers);
            copy->name = name_of_copy(copy->arena, model, number);
        }
        LIST_FOR_EACH (struct pod, pod, &model->pods, node_link) {
            if (!pod->spec->resident)
                continue;
            struct pod_spec *copy = TRIAL_EDIT(trial, pod->spec);
            copy->node = arena_symbol(copy->meta.arena, name_of_copy(copy->meta.arena, model, number));
            copy->meta.name = arena_printf(copy->meta.arena, "%s-%s", copy->meta.name, symbol_text(copy->node));
        }
    }
}

/* The shape that asks for the most of what the gang needs most; without pods, one that asks for a little of it. */
static const struct shape *main_shape(const struct trial *trial, struct arena *arena)
{
    const struct cluster *cluster = trial->snapshot->cluster;
    struct totals demand;
    gang_demand(cluster, trial->gang, &demand);
    int column = dominant_column(cluster, &demand);
    symbol resource = column == NO_COLUMN ? resource_pods() : cluster->columns[column].name;
    const struct shape *largest = NULL;
    LIST_FOR_EACH (struct pod, pod, &trial->gang->members, gang_link)
        if (pod_is_waiting(pod) &&
            (!largest || amounts_get(pod->spec->shape->requests, resource) > amounts_get(largest->requests, resource)))
            largest = pod->spec->shape;
    if (largest)
        return largest;

    struct shape *draft = shape_draft();
    SLICE_RESERVE(draft->arena, draft->requests, 1);
    *SLICE_PUSH(draft->requests) = (struct amount){arena_hold(draft->arena, resource), 1};
    SLICE_RESERVE(draft->arena, draft->tolerations, 1);
    SLICE_PUSH(draft->tolerations)->op = TOLERATE_EXISTS;
    const struct shape *shape = shape_hold(arena, shape_seal(draft));
    shape_release(shape);
    return shape;
}

static int compare_candidates(gconstpointer a, gconstpointer b)
{
    const struct candidate *first = a, *second = b;
    if (first->domain_slots != second->domain_slots)
        return COMPARE(second->domain_slots, first->domain_slots);
    if (first->slots != second->slots)
        return COMPARE(second->slots, first->slots);
    if (first->node->pool != second->node->pool)
        return symbol_compare(first->node->pool->name, second->node->pool->name);
    return symbol_compare(first->node->name, second->node->name);
}

static gpointer domain_key(const struct candidate *candidate)
{
    return GUINT_TO_POINTER(candidate->domain ? candidate->domain->value : SYMBOL_NONE);
}

/* The largest nodes of the domain with the most room come first, since the fewest of them are needed. */
static GArray *list_candidates(const struct trial *trial, const struct shape *shape)
{
    const struct cluster *cluster = trial->snapshot->cluster;
    symbol level = gang_options(trial->gang).required_topology;
    GArray *candidates = g_array_new(false, false, sizeof(struct candidate));
    g_autoptr(GHashTable) slots_by_domain = g_hash_table_new(NULL, NULL);
    BITSET_FOR_EACH (index, placer_eligible(core_placer(trial->snapshot->core), shape)) {
        const struct node *node = cluster_node(cluster, index);
        struct candidate candidate = {node, level ? labels_find(node->spec->labels, level) : NULL,
                                      .slots = room_fit_count(cluster, index, shape, true)};
        if (candidate.slots == 0 || (level && !candidate.domain))
            continue;
        gsize slots = GPOINTER_TO_SIZE(g_hash_table_lookup(slots_by_domain, domain_key(&candidate)));
        slots += room_fit_count(cluster, index, shape, false);
        g_hash_table_insert(slots_by_domain, domain_key(&candidate), GSIZE_TO_POINTER(slots));
        g_array_append_val(candidates, candidate);
    }
    GARRAY_FOR_EACH (struct candidate, candidate, candidates) {
        candidate->domain_slots = GPOINTER_TO_SIZE(g_hash_table_lookup(slots_by_domain, domain_key(candidate)));
    }
    g_array_sort(candidates, compare_candidates);
    return candidates;
}

/* Gangs ahead in the line take new nodes first, so there may have to be one for each of their pods too. */
static uint32_t most_nodes_needed(const struct trial *trial)
{
    uint64_t pods = gang_quorum(trial->gang);
    ARRAY_FOR_EACH (struct gang, gang, trial->snapshot->line)
        pods += core_view_gang(trial->snapshot->core, gang).status->members;
    return MIN(pods, NODES_ADDED_MAX);
}

static const char *describe(struct arena *arena, const struct candidate *model, const struct shape *shape,
                            uint32_t count)
{
    g_autoptr(GString) offers = g_string_new(NULL);
    SLICE_FOR_EACH (request, shape->requests)
        if (request->name != resource_pods() || shape->requests.count == 1)
            g_string_append_printf(
                offers, "%s%s %s", offers->len ? ", " : "",
                format_amount(arena, request->name, amounts_get(model->node->spec->allocatable, request->name)),
                symbol_text(request->name));
    const char *domain = !model->domain ? ""
                                        : arena_printf(arena, " with %s=%s", symbol_text(model->domain->key),
                                                       symbol_text(model->domain->value));
    return arena_printf(arena, "add %s like %s (%s)%s", format_count(arena, count, "node"),
                        symbol_text(model->node->name), offers->str, domain);
}

const char *remedy_by_nodes(struct trial *trial, struct arena *arena)
{
    const struct shape *shape = main_shape(trial, arena);
    const struct group_status *status = core_view_gang(trial->snapshot->core, trial->gang).status;
    g_autoptr(GArray) candidates = list_candidates(trial, shape);
    const struct candidate *last = NULL;
    for (guint i = 0, tried = 0; i < candidates->len && tried < KINDS_TRIED_MAX; i++) {
        const struct candidate *model = &g_array_index(candidates, struct candidate, i);
        if (last && last->slots == model->slots && domain_key(last) == domain_key(model) &&
            last->node->pool == model->node->pool)
            continue;
        last = model;
        tried++;
        int64_t lacking = (int64_t)status->quorum - status->bound - (int64_t)model->domain_slots;
        uint32_t guess = (MAX(lacking, 1) + model->slots - 1) / model->slots;
        uint32_t count = trial_least(trial, (struct knob){add_nodes, model->node, guess, most_nodes_needed(trial)});
        if (count)
            return describe(arena, model, shape, count);
    }
    return NULL;
}
