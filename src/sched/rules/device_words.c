/* Names the claim, the request and the selector or constraint that keep a pod off a node. */
#include "sched/rules/device_words.h"
#include "base/hash.h"
#include "sched/rules/devices.h"
#include "sched/rules/resources.h"
#include "sched/rules/taints.h"

enum { SELECTOR_CHARACTERS_MAX = 160 };

static const char *quote(struct arena *arena, symbol selector)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *at = symbol_text(selector);
    for (int length = 0; *at && length < SELECTOR_CHARACTERS_MAX; at = g_utf8_next_char(at)) {
        bool is_space = g_ascii_isspace(*at);
        if (is_space && (!text->len || text->str[text->len - 1] == ' '))
            continue;
        g_string_append_unichar(text, is_space ? ' ' : g_utf8_get_char(at));
        length++;
    }
    return arena_printf(arena, "`%s%s`", g_strchomp(text->str), *at ? "..." : "");
}

static const char *name_request(struct arena *arena, const struct resource_claim_spec *claim,
                                const struct device_request *request)
{
    return claim->meta.name
               ? arena_printf(arena, "request %s of claim %s", symbol_text(request->name), claim->meta.name)
               : "its extended resources";
}

static const char *tell_of_selector(const struct cluster *cluster, struct arena *arena, const struct subrequest *wanted,
                                    const struct device_lack *lack)
{
    const struct device_verdict *verdict = &lack->verdict;
    const char *selector = arena_printf(arena, "the selector %s%s%s", quote(arena, verdict->selector),
                                        verdict->refusal == REFUSED_BY_CLASS ? " of class " : "",
                                        verdict->refusal == REFUSED_BY_CLASS ? symbol_text(wanted->class_name) : "");
    if (!verdict->is_error)
        return arena_printf(arena, "%s matches too few", selector);
    return arena_printf(arena, "%s fails on %s: %s", selector, symbol_text(lack->device->spec->name),
                        device_selector_error(cluster, arena, verdict->selector, lack->pool, lack->device));
}

static const char *tell_of_lack(const struct cluster *cluster, struct arena *arena, const struct subrequest *wanted,
                                const struct device_lack *lack)
{
    const char *device = lack->device ? symbol_text(lack->device->spec->name) : NULL;
    g_autofree char *taint = lack->verdict.taint ? taint_describe(lack->verdict.taint) : NULL;
    switch (lack->verdict.refusal) {
    case REFUSED_BY_CLASS:
    case REFUSED_BY_SELECTOR: return tell_of_selector(cluster, arena, wanted, lack);
    case REFUSED_BY_CAPACITY: return arena_printf(arena, "%s lacks the capacity that it asks for", device);
    case REFUSED_BY_POOL:
        return arena_printf(arena, "a pool of %s %s", symbol_text(lack->pool->driver), lack->pool->problem);
    case REFUSED_AS_UNSUPPORTED: return arena_printf(arena, "%s has a field that Muster does not support", device);
    case REFUSED_BY_TAINT:
        return lack->verdict.taint->key ? arena_printf(arena, "%s has the taint %s", device, taint)
                                        : "a DeviceTaintRule cannot be read";
    case REFUSED_BY_REACH:
    case REFUSED_NOT: break;
    }
    return arena_printf(arena, "it asks for %u of class %s", MAX(wanted->count, 1), symbol_text(wanted->class_name));
}

struct unserved devices_find_unserved(const struct cluster *cluster, const struct pod_spec *pod,
                                      const struct node *node)
{
    for (uint32_t i = 0; pod->devices && i < pod->devices->claims.count; i++) {
        const struct resource_claim *claim = pod_claim_at(cluster, pod, i);
        struct unserved unserved = {claim && !claim->allocation ? claim->spec : NULL};
        for (uint32_t at = 0; unserved.claim && at < unserved.claim->requests.count; at++) {
            unserved.request = &unserved.claim->requests.items[at];
            if (devices_can_serve(cluster, node, unserved.request, &unserved.lack))
                continue;
            const struct device_verdict *verdict = &unserved.lack.verdict;
            unserved.digest = hash_fold(multimap_pair(i, at),
                                        multimap_pair(verdict->selector, 2 * verdict->refusal + verdict->is_error));
            return unserved;
        }
    }
    return (struct unserved){0};
}

const char *devices_describe_unserved(const struct cluster *cluster, struct arena *arena,
                                      const struct unserved *unserved)
{
    if (!unserved->claim)
        return "have too few devices for its resource claims";
    return arena_printf(arena, "have too few devices for %s (%s)",
                        name_request(arena, unserved->claim, unserved->request),
                        tell_of_lack(cluster, arena, unserved->request->alternatives.items, &unserved->lack));
}

/* Whether a part of the claim could be had on the node, beside what is placed. */
static bool fits_alone(struct gang_devices *gang, const struct resource_claim_spec *part, uint32_t node)
{
    struct claim_plan plan = {part, .digest = claim_digest(part), .nodes = {&node, 1}}, *plans[] = {&plan};
    bool fits = devices_search(gang, (plan_list){plans, 1}, true).is_found;
    plan_count(gang, &plan, -1);
    return fits;
}

static const char *explain_request(struct gang_devices *gang, const struct resource_claim_spec *claim,
                                   const struct device_request *request)
{
    struct arena *arena = gang->draft->arena;
    const struct subrequest *wanted = request->alternatives.items;
    const char *selector =
        wanted->selectors.count ? arena_printf(arena, " that match %s", quote(arena, wanted->selectors.items[0])) : "";
    return arena_printf(arena, "%s, which needs %s free devices of class %s%s", name_request(arena, claim, request),
                        wanted->count ? "more" : "all", symbol_text(wanted->class_name), selector);
}

/* NULL if the claim by itself could be had. */
static const char *explain_claim(struct gang_devices *gang, const struct resource_claim_spec *claim, uint32_t node)
{
    struct resource_claim_spec part = *claim;
    part.constraints.count = 0;
    for (part.requests.count = 1; part.requests.count <= claim->requests.count; part.requests.count++)
        if (!fits_alone(gang, &part, node))
            return explain_request(gang, claim, &part.requests.items[part.requests.count - 1]);
    part.requests = claim->requests;
    while (part.constraints.count++ < claim->constraints.count) {
        const struct device_constraint *constraint = &claim->constraints.items[part.constraints.count - 1];
        if (!fits_alone(gang, &part, node))
            return arena_printf(gang->draft->arena, "the constraint %s %s/%s of claim %s",
                                constraint->is_distinct ? "distinctAttribute" : "matchAttribute",
                                symbol_text(constraint->domain), symbol_text(constraint->name), claim->meta.name);
    }
    return NULL;
}

static const char *explain_member(struct gang_devices *gang, const struct member *member, uint32_t node)
{
    const struct member_plans *own = &gang->of_member[member->index];
    const struct node *candidate = draft_node_at(gang->draft, node);
    const char *text = NULL;
    SLICE_FOR_EACH (slot, own->plans) {
        const struct claim_plan *plan = *slot;
        if (plan_is_allocated(plan) &&
            !node_selector_matches(&plan->claim->allocation->nodes, candidate->name, candidate->spec->labels))
            return arena_printf(gang->draft->arena, "the claim %s, which has its devices on other nodes",
                                plan->claim->key.name);
        text = text || plan_is_allocated(plan) || plan->nodes.count ? text : explain_claim(gang, plan->spec, node);
    }
    const struct resource_claim_spec *extended =
        own->extended ? extended_claim_on(gang, member->pod->spec, node) : NULL;
    text = text || !extended ? text : explain_claim(gang, extended, node);
    SLICE_FOR_EACH (plan, own->plans)
        if (!text && (*plan)->users > 1)
            text = arena_printf(gang->draft->arena, "the claim %s, whose devices all its pods must reach",
                                (*plan)->claim->key.name);
    return text ? text : "the devices that its resource claims need together";
}

/* Speaks of the first member that the node does not take. */
const char *devices_explain(void *state, uint32_t node)
{
    const struct podset *podset = state;
    struct gang_devices *gang = gang_devices(podset->draft);
    struct member *const *members = podset->members.items + podset->placed;
    uint32_t count = 0;
    while (count + 1 < podset_left(podset) && devices_add_member(gang, members[count], node))
        count++;
    const char *text = explain_member(gang, members[count], node);
    while (count-- > 0)
        devices_remove_member(gang, members[count]);
    return text;
}

const char *devices_name_origin(void *state, symbol resource)
{
    const struct podset *podset = state;
    const struct cluster *cluster = podset->draft->indexes->cluster;
    const struct device_class *class = devices_class_of(cluster, resource);
    SLICE_FOR_EACH (plan, gang_devices(podset->draft)->of_member[podset->members.items[0]->index].plans)
        SLICE_FOR_EACH (request, (*plan)->spec->requests)
            if (class && devices_find_class(cluster, request->alternatives.items[0].class_name) == class)
                return name_request(podset->draft->arena, (*plan)->spec, request);
    return NULL;
}
