/* The holds of the gangs that ask for nodes: as many members of each as have room now. Each may take what those after
 * it hold, so several gangs never share too few nodes among them. */
#include "base/hash.h"
#include "sched/scale_up/scale_up.h"

/* Every attempt looks at every hold. One with no room yet only keeps its gang's part of the queue. */
enum { HOLDS_MAX = 128, EMPTY_HOLDS_MAX = 32 };

static int compare_orders(gconstpointer a, gconstpointer b)
{
    return scale_up_order_compare((*(struct scale_up *const *)a)->holder->scale_up_order,
                                  (*(struct scale_up *const *)b)->holder->scale_up_order);
}

/* Members that are alike may change places. Never 0. */
static uint64_t digest_placement(const GArray *assignments)
{
    uint64_t digest = 0;
    GARRAY_FOR_EACH (struct assignment, assignment, assignments) {
        const struct pod_spec *pod = assignment->pod->spec;
        digest += hash_fold(hash_fold(pod->shape->digest, pod_has_constraints(pod) ? hash_string(pod->meta.uid) : 0),
                            assignment->node->name);
    }
    return digest | 1;
}

/* On the nodes that it holds first, or after a restart on those that its pods are nominated to. */
static GArray *find_room(struct attempt_context *context, const struct scale_up *scale_up)
{
    const struct holder *holder = scale_up->holder;
    const struct request *request = holder->waiter->request;
    struct bitset nominated = {0};
    g_auto(owned_attempt) attempt;
    attempt_begin(&attempt, context, holder, NULL, ATTEMPT_START);
    attempt_place_request(&attempt);
    ARRAY_FOR_EACH (struct pod, pod, holder->hold ? NULL : attempt.candidates) {
        const struct node *node = cluster_find_node(context->cluster, pod->spec->nominated_node);
        if (node && node->spec)
            bitset_put(&nominated, node->index, true);
    }
    attempt.place.preferred = holder->hold ? &holder->hold->nodes : &nominated;
    GArray *assignments = try_fit_part(&attempt, request->is.extra ? MAX(scale_up->members, 1) : request->needed);
    bitset_free(&nominated);
    /* It waits for the rest of its minResources, which no autoscaler hears of. */
    if (assignments->len >= request->needed && request->is.sets_aside && try_bounds(&attempt).kind == FAILURE_TOTALS)
        g_array_set_size(assignments, 0);
    return assignments;
}

static void adopt(struct holds *holds, struct scale_up *scale_up, const GArray *assignments)
{
    struct hold *hold = scale_up->holder->hold;
    uint64_t digest = digest_placement(assignments);
    if (hold && hold->kind == HOLD_SCALE_UP && digest == scale_up->held_digest && hold->pods->len == assignments->len)
        return;
    if (!hold || hold->kind != HOLD_SCALE_UP)
        hold = hold_create(holds, scale_up->holder, HOLD_SCALE_UP);
    hold_assign(holds, hold, assignments);
    scale_up->held_digest = digest;
}

void scale_ups_hold(struct scale_ups *scale_ups, const GPtrArray *line)
{
    struct attempt_context *context = scale_ups->context;
    g_autoptr(GPtrArray) asking = g_ptr_array_new();
    g_autoptr(GHashTable) without_room = g_hash_table_new(NULL, NULL); /* Classes. */
    g_autoptr(GArray) none = g_array_new(false, false, sizeof(struct assignment));
    ARRAY_FOR_EACH (struct scale_up, scale_up, line) {
        const struct hold *hold = scale_up->holder->hold;
        if (scale_up->state == SCALE_UP_ASKING && (!hold || hold->kind == HOLD_SCALE_UP || hold->kind == HOLD_WAITER))
            g_ptr_array_add(asking, scale_up);
    }
    g_ptr_array_sort(asking, compare_orders);
    uint32_t count = 0;
    ARRAY_FOR_EACH (struct scale_up, scale_up, asking) {
        bool may_find = count < HOLDS_MAX && !g_hash_table_contains(without_room, scale_up->pending->class);
        g_autoptr(GArray) assignments = may_find ? find_room(context, scale_up) : g_array_ref(none);
        if (!assignments->len)
            g_hash_table_add(without_room, scale_up->pending->class);
        if (assignments->len || count < EMPTY_HOLDS_MAX) {
            adopt(context->holds, scale_up, assignments);
            count++;
        } else {
            hold_end(context->holds, scale_up->holder);
        }
    }
}
