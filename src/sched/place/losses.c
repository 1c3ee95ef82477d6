#include "sched/place/losses.h"

#include "base/hash.h"
#include "sched/place/words.h"
#include "sched/rules/device_words.h"
#include "sched/rules/taints.h"

enum { ORDER_TOPOLOGY = EXCLUDED_BY_DEVICES + 1, ORDER_TOO_SMALL, ORDER_NO_ROOM, ORDER_HELD, ORDER_RULES };

/* Counts a node under the loss that `order` and `what` name. If that is new, returns it for the caller to word. */
static struct funnel_step *count_under(struct losses *losses, uint32_t order, uint64_t what, const char *rule)
{
    struct arena *scratch = losses->search->draft->arena;
    int32_t *number = tally_at(&losses->numbers, scratch, hash_fold(what, order));
    if (*number) {
        losses->all.items[*number - 1].step.nodes++;
        return NULL;
    }
    struct loss *loss = SLICE_APPEND(scratch, losses->all);
    *loss = (struct loss){{.rule = rule, .nodes = 1}, order};
    *number = losses->all.count;
    return &loss->step;
}

static void add_unserved(struct losses *losses, const struct node *node)
{
    const struct cluster *cluster = losses->search->draft->indexes->cluster;
    struct unserved unserved = devices_find_unserved(cluster, podset_pod(losses->podset), node);
    struct funnel_step *step = count_under(losses, EXCLUDED_BY_DEVICES, unserved.digest, "device-selectors");
    if (step)
        step->detail = devices_describe_unserved(cluster, losses->arena, &unserved);
}

void losses_add_ineligible(struct losses *losses, uint32_t index)
{
    static const struct funnel_step words[] = {
        [EXCLUDED_UNREADABLE] = {"invalid-node", "cannot be read"},
        [EXCLUDED_BY_POLICY] = {"scheduler-node-selector", "are outside the nodes that Muster is set to use"},
        [EXCLUDED_BY_QUEUE] = {"queue-affinity"},
        [EXCLUDED_BY_NODE_SELECTOR] = {"node-selector", "do not match its node selector"},
        [EXCLUDED_BY_NODE_AFFINITY] = {"node-affinity", "do not match its node affinity"},
        [EXCLUDED_BY_FEATURE] = {"declared-features", "do not declare a feature that it needs"},
        [EXCLUDED_BY_CORDON] = {"cordon", "are cordoned"},
        [EXCLUDED_BY_TAINT] = {"taints"},
    };
    const struct draft *draft = losses->search->draft;
    const struct node *node = draft_node_at(draft, index);
    enum exclusion exclusion = eligible_exclusion(draft->indexes, losses->podset->shape, node);
    if (exclusion == EXCLUDED_BY_DEVICES) {
        add_unserved(losses, node);
        return;
    }
    const struct taint *taint =
        exclusion == EXCLUDED_BY_TAINT ? taints_find_barring(losses->podset->shape, node->spec) : NULL;
    uint64_t what = taint ? hash_fold(multimap_pair(taint->key, taint->value), taint->effect) : 0;
    struct funnel_step *step = count_under(losses, exclusion, what, words[exclusion].rule);
    if (!step)
        return;
    g_autofree char *text = taint ? taint_describe(taint) : NULL;
    step->detail = text ? arena_printf(losses->arena, "have the taint %s", text) : words[exclusion].detail;
    const struct queue *queue = draft->gang->queue;
    if (exclusion == EXCLUDED_BY_QUEUE)
        step->detail = arena_printf(losses->arena, "are ruled out by the affinity of queue %s",
                                    symbol_text((queue->rules.affinity_of ? queue->rules.affinity_of : queue)->name));
}

static bool add_outside_domains(struct losses *losses, uint32_t node, layout_list required)
{
    SLICE_FOR_EACH (layout, required)
        if (layout_domain(*layout, node) == NO_DOMAIN) {
            struct funnel_step *step = count_under(losses, ORDER_TOPOLOGY, (*layout)->serial, "topology");
            if (step)
                step->detail = arena_printf(losses->arena, "are in no %s", (*layout)->noun);
            return true;
        }
    return false;
}

static bool is_short_of(const struct losses *losses, uint32_t node, symbol resource, bool when_empty)
{
    const struct cluster *cluster = losses->search->draft->indexes->cluster;
    int column = cluster_column(cluster, resource);
    if (column == NO_COLUMN)
        return true;
    const int64_t *values = when_empty ? cluster->columns[column].allocatable : cluster->columns[column].free;
    return values[node] < amounts_get(losses->podset->shape->requests, resource);
}

static bool add_shortage(struct losses *losses, uint32_t node, bool when_empty)
{
    amounts requests = losses->podset->shape->requests;
    symbol lacking = words_main_resource(losses->search->draft, losses->podset);
    for (uint32_t i = 0; !lacking || !is_short_of(losses, node, lacking, when_empty); i++) {
        if (i == requests.count)
            return false;
        lacking = requests.items[i].name;
    }
    struct funnel_step *step = count_under(losses, when_empty ? ORDER_TOO_SMALL : ORDER_NO_ROOM, lacking, "resources");
    if (step && lacking == resource_pods())
        step->detail = "take no more pods";
    else if (step)
        step->detail = arena_printf(losses->arena, "have less than %s %s",
                                    words_amount(losses->arena, lacking, amounts_get(requests, lacking)),
                                    when_empty ? "in all" : "free");
    return true;
}

static bool add_fixed(struct losses *losses, uint32_t order, const char *rule, const char *detail)
{
    struct funnel_step *step = count_under(losses, order, 0, rule);
    if (step)
        step->detail = detail;
    return true;
}

bool losses_add(struct losses *losses, uint32_t node, layout_list required)
{
    const struct search *search = losses->search;
    if (!bitset_has(&losses->podset->eligible->nodes, node)) {
        losses_add_ineligible(losses, node);
        return true;
    }
    if (add_outside_domains(losses, node, required) || add_shortage(losses, node, true) ||
        add_shortage(losses, node, false))
        return true;
    if (search->request->avoided && bitset_has(search->request->avoided, node))
        return add_fixed(losses, ORDER_HELD, "reservation", "are kept by a Reservation");
    enum rule_id rule = draft_refusal(search->draft, losses->podset, node, RULES_ALL);
    return rule && add_fixed(losses, ORDER_RULES + rule, rule_list[rule]->name, rule_list[rule]->detail);
}

static int compare_losses(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    const struct loss *first = a, *second = b;
    if (first->order != second->order)
        return COMPARE(first->order, second->order);
    return COMPARE(second->step.nodes, first->step.nodes);
}

void losses_sort(struct losses *losses)
{
    if (losses->all.count)
        g_qsort_with_data(losses->all.items, losses->all.count, sizeof(struct loss), compare_losses, NULL);
}
