#include "base/hash.h"
#include "model/devices_internal.h"

/* Stops at the first that is not true. */
static struct device_verdict test_all(const struct cluster *cluster, symbols selectors, enum device_refusal refusal,
                                      const struct resource_pool *pool, const struct device *device)
{
    SLICE_FOR_EACH (selector, selectors) {
        enum selector_outcome outcome = selector_test(cluster, *selector, pool, device);
        if (outcome != SELECTOR_TRUE)
            return (struct device_verdict){refusal, *selector, outcome == SELECTOR_FAILS};
    }
    return (struct device_verdict){REFUSED_NOT};
}

static struct device_verdict test_class(const struct cluster *cluster, const struct device_class *class,
                                        const struct resource_pool *pool, const struct device *device)
{
    return !class || class->spec->meta.problem
               ? (struct device_verdict){REFUSED_BY_CLASS}
               : test_all(cluster, class->spec->selectors, REFUSED_BY_CLASS, pool, device);
}

bool class_selects(const struct cluster *cluster, const struct device_class *class, const struct resource_pool *pool,
                   const struct device *device)
{
    return test_class(cluster, class, pool, device).refusal == REFUSED_NOT;
}

static bool rule_selects(const struct cluster *cluster, const struct device_taint_rule_spec *rule,
                         const struct resource_pool *pool, const struct device *device)
{
    if (!rule->selects || (rule->driver && rule->driver != pool->driver) || (rule->pool && rule->pool != pool->name) ||
        (rule->device && rule->device != device->spec->name) ||
        (rule->class_name && !class_selects(cluster, devices_find_class(cluster, rule->class_name), pool, device)))
        return false;
    return test_all(cluster, rule->selectors, REFUSED_BY_SELECTOR, pool, device).refusal == REFUSED_NOT;
}

static bool bars(const struct taint *taint, tolerations tolerated, bool running)
{
    return (!running || taint->effect == TAINT_NO_EXECUTE) && !taint_is_tolerated(taint, tolerated);
}

const struct taint *device_find_taint(const struct cluster *cluster, const struct resource_pool *pool,
                                      const struct device *device, tolerations tolerated, bool running)
{
    SLICE_FOR_EACH (taint, device->spec->taints)
        if (bars(taint, tolerated, running))
            return taint;
    ARRAY_FOR_EACH (const struct device_taint_rule_spec, rule, cluster->devices->taint_rules)
        if (rule->meta.problem ? !running
                               : bars(&rule->taint, tolerated, running) && rule_selects(cluster, rule, pool, device))
            return &rule->taint;
    return NULL;
}

static const struct named_quantity *find_named(named_quantities list, symbol name)
{
    SLICE_FOR_EACH (item, list)
        if (item->name == name)
            return item;
    return NULL;
}

/* More than any capacity if the policy has nothing that large. */
static quantity round_up(const struct device_capacity *capacity, quantity asked)
{
    SLICE_FOR_EACH (valid, capacity->valid_values)
        if (*valid >= asked)
            return *valid;
    quantity above = MAX(asked - capacity->least, 0);
    if (capacity->step > 0)
        above = (above + capacity->step - 1) / capacity->step * capacity->step;
    return capacity->valid_values.count || capacity->least + above > capacity->most ? QUANTITY_MAX + 1
                                                                                    : capacity->least + above;
}

bool device_share(const struct device_spec *device, const struct subrequest *wanted,
                  quantity share[static DEVICE_CAPACITIES_MAX])
{
    uint32_t named = 0;
    if (device->capacities.count > DEVICE_CAPACITIES_MAX)
        return false;
    for (uint32_t i = 0; i < device->capacities.count; i++) {
        const struct device_capacity *capacity = &device->capacities.items[i];
        const struct named_quantity *asked = find_named(wanted->capacities, capacity->key);
        named += asked != NULL;
        if (!device->is_shareable)
            share[i] = asked ? asked->value : 0;
        else
            share[i] = asked ? round_up(capacity, MAX(asked->value, 0)) : capacity->unasked;
        if (share[i] > capacity->value)
            return false;
    }
    return named == wanted->capacities.count;
}

int64_t device_share_size(const struct device_spec *device, const quantity *share)
{
    uint32_t count = MIN(device->capacities.count, DEVICE_CAPACITIES_MAX);
    wide_int sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        quantity whole = device->capacities.items[i].value;
        sum += whole > 0 ? CLAMP(share[i], 0, whole) * WHOLE_DEVICE / whole : 0;
    }
    return count ? (int64_t)(sum / count) : 0;
}

void device_result_share(const struct device_spec *device, const struct device_result *result,
                         quantity share[static DEVICE_CAPACITIES_MAX])
{
    for (uint32_t i = 0; i < MIN(device->capacities.count, DEVICE_CAPACITIES_MAX); i++) {
        const struct named_quantity *consumed = find_named(result->consumed, device->capacities.items[i].key);
        share[i] = consumed ? MAX(consumed->value, 0) : 0;
    }
}

const struct device_attribute *device_find_attribute(const struct device_spec *device, symbol domain, symbol name)
{
    SLICE_FOR_EACH (attribute, device->attributes)
        if (attribute->name == name && attribute->domain == domain)
            return attribute;
    return NULL;
}

struct device_verdict device_judge(const struct cluster *cluster, const struct device_class *class,
                                   const struct subrequest *wanted, const struct resource_pool *pool,
                                   const struct device *device)
{
    quantity share[DEVICE_CAPACITIES_MAX];
    struct device_verdict verdict = test_class(cluster, class, pool, device);
    if (verdict.refusal == REFUSED_NOT)
        verdict = test_all(cluster, wanted->selectors, REFUSED_BY_SELECTOR, pool, device);
    if (verdict.refusal != REFUSED_NOT)
        return verdict;
    if (!device_share(device->spec, wanted, share))
        return (struct device_verdict){REFUSED_BY_CAPACITY};
    if (pool->problem || device->spec->is_unsupported)
        return (struct device_verdict){pool->problem ? REFUSED_BY_POOL : REFUSED_AS_UNSUPPORTED};
    const struct taint *taint = device_find_taint(cluster, pool, device, wanted->tolerations, false);
    return (struct device_verdict){taint ? REFUSED_BY_TAINT : REFUSED_NOT, .taint = taint};
}

static bool can_serve(const struct cluster *cluster, const struct node *node, const struct subrequest *wanted,
                      struct device_lack *lack)
{
    const struct device_class *class = devices_find_class(cluster, wanted->class_name);
    const GPtrArray *pools = devices_pools_of(cluster, node);
    struct device_lack samples[REFUSED_NOT + 1] = {0};
    uint32_t counts[REFUSED_NOT + 1] = {0}, needed = MAX(wanted->count, 1);
    ARRAY_FOR_EACH (const struct resource_pool, pool, pools) {
        SLICE_FOR_EACH (device, pool->devices) {
            if (!pool->is_uniform && !device_reaches(device->spec, node))
                continue;
            struct device_verdict verdict = device_judge(cluster, class, wanted, pool, device);
            if (!counts[verdict.refusal]++ || verdict.is_error > samples[verdict.refusal].verdict.is_error)
                samples[verdict.refusal] = (struct device_lack){verdict, pool, device};
            if (counts[REFUSED_NOT] == needed)
                return true;
        }
    }
    int blamed = REFUSED_NOT;
    for (uint32_t passed = counts[REFUSED_NOT]; blamed > REFUSED_BY_REACH && passed < needed;)
        passed += counts[--blamed];
    if (lack)
        *lack = samples[blamed];
    return false;
}

bool devices_can_serve(const struct cluster *cluster, const struct node *node, const struct device_request *request,
                       struct device_lack *lack)
{
    SLICE_FOR_EACH (wanted, request->alternatives)
        if (can_serve(cluster, node, wanted, wanted == request->alternatives.items ? lack : NULL))
            return true;
    return false;
}

const struct subrequest *claim_find_subrequest(const struct resource_claim_spec *claim, symbol name)
{
    SLICE_FOR_EACH (request, claim->requests)
        SLICE_FOR_EACH (wanted, request->alternatives)
            if (wanted->name == name)
                return wanted;
    return NULL;
}

uint64_t quantity_fold(uint64_t digest, quantity value)
{
    return hash_fold(hash_fold(digest, (uint64_t)(value >> 64)), (uint64_t)value);
}

uint64_t device_request_fold(uint64_t digest, const struct device_request *request)
{
    digest = hash_fold(digest, multimap_pair(request->name, request->alternatives.count));
    SLICE_FOR_EACH (wanted, request->alternatives) {
        const uint32_t fields[] = {wanted->name,         wanted->class_name,        wanted->count,
                                   wanted->admin_access, wanted->tolerations.count, wanted->capacities.count};
        digest = symbols_fold(hash_fold(digest, hash_bytes(fields, sizeof fields)), wanted->selectors);
        SLICE_FOR_EACH (toleration, wanted->tolerations)
            digest = hash_fold(digest, hash_bytes(toleration, sizeof *toleration));
        SLICE_FOR_EACH (capacity, wanted->capacities)
            digest = quantity_fold(hash_fold(digest, capacity->name), capacity->value);
    }
    return digest;
}

uint64_t claim_digest(const struct resource_claim_spec *claim)
{
    uint64_t digest = claim->requests.count;
    SLICE_FOR_EACH (request, claim->requests)
        digest = device_request_fold(digest, request);
    SLICE_FOR_EACH (constraint, claim->constraints)
        digest = symbols_fold(
            hash_fold(digest + constraint->is_distinct, multimap_pair(constraint->domain, constraint->name)),
            constraint->requests);
    return digest;
}
