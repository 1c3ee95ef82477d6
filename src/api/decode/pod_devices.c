/* A pod's resource claims, and what its containers ask of extended resources, for which a device class may stand. */
#include "api/decode/pod.h"

#include <string.h>

enum { POD_CLAIMS_MAX = 256, REQUEST_NAME_BYTES = 48, SYMBOLS_OF_ENTRY = 3 };

static bool is_extended(const char *name)
{
    return strchr(name, '/') &&
           (!strstr(name, "kubernetes.io/") || g_str_has_prefix(name, IMPLICIT_DEVICE_CLASS_PREFIX));
}

static uint32_t count_extended(amounts requests)
{
    uint32_t count = 0;
    SLICE_FOR_EACH (amount, requests)
        count += is_extended(symbol_text(amount->name));
    return count;
}

/* Requests are named as kube-scheduler names them: by the container's place, and the resource's among its requests. */
static void read_container(struct reader *reader, struct json container, uint32_t index, struct pod_devices *devices)
{
    struct json resources = json_get(container, "resources"), asked[DECODE_RESOURCE_NAMES_MAX];
    struct json requests = json_get(resources, "requests");
    uint32_t count = 0;
    JSON_FOR_EACH_MEMBER (member, requests)
        if (count < G_N_ELEMENTS(asked))
            asked[count++] = member;
    /* The API server copies a limit to a missing request. */
    JSON_FOR_EACH_MEMBER (member, reader->decoder->fills_defaults ? json_get(resources, "limits") : (struct json){0})
        if (count < G_N_ELEMENTS(asked) && !json_present(json_get(requests, json_key(member))))
            asked[count++] = member;
    for (uint32_t i = 0; i < count; i++) {
        const char *resource = json_key(asked[i]);
        quantity value;
        if (!is_extended(resource) || !read_quantity(reader, asked[i], &value) || !value)
            continue;
        uint32_t place = 0;
        for (uint32_t other = 0; other < count; other++)
            place += strcmp(json_key(asked[other]), resource) < 0;
        char name[REQUEST_NAME_BYTES];
        g_snprintf(name, sizeof name, "container-%u-request-%u", index, place);
        struct extended_request *request = SLICE_APPEND(reader->arena, devices->extended);
        request->container = read_symbol(reader, json_get(container, "name"));
        request->name = arena_symbol(reader->arena, name);
        request->resource = arena_symbol(reader->arena, resource);
        request->count = MIN((value + QUANTITY_ONE - 1) / QUANTITY_ONE, UINT32_MAX);
    }
}

static struct json find_claim_status(struct json statuses, symbol entry)
{
    JSON_FOR_EACH (status, statuses)
        if (json_string_is(json_get(status, "name"), symbol_text(entry)))
            return status;
    return (struct json){0};
}

static void read_entries(struct reader *reader, struct json entries, struct json statuses, struct pod_devices *devices)
{
    statuses = read_at_most(reader, read_list(reader, statuses), POD_CLAIMS_MAX);
    SLICE_RESERVE(reader->arena, devices->claims, json_count(entries));
    JSON_FOR_EACH (item, entries) {
        struct pod_resource_claim claim = {.entry = read_symbol(reader, read_required(reader, item, "name"))};
        claim.name = read_symbol(reader, json_get(item, "resourceClaimName"));
        claim.template_name = read_symbol(reader, json_get(item, "resourceClaimTemplateName"));
        claim.from_template = !claim.name;
        if (!claim.name == !claim.template_name)
            reader_refuse(reader, item, "needs one of resourceClaimName and resourceClaimTemplateName");
        struct json status = claim.from_template ? find_claim_status(statuses, claim.entry) : (struct json){0};
        if (json_present(status))
            claim.name = read_symbol(reader, json_get(status, "resourceClaimName"));
        if (claim.name || !json_present(status))
            *SLICE_PUSH(devices->claims) = claim;
    }
}

const struct pod_devices *read_pod_devices(struct reader *reader, const struct pod_fields *fields,
                                           const struct pod_spec *pod)
{
    struct json entries = read_at_most(reader, read_list(reader, fields->resource_claims), POD_CLAIMS_MAX);
    uint32_t extended = pod->ours && !pod->node && !reader->problem ? count_extended(pod->shape->requests) : 0;
    if (!json_count(entries) && !extended && !json_present(fields->extended_claim))
        return NULL;
    size_t entry = SYMBOLS_OF_ENTRY * sizeof(symbol);
    arena_reserve(reader->arena, sizeof(struct pod_devices) + sizeof(symbol) +
                                     json_count(entries) * (sizeof(struct pod_resource_claim) + entry) +
                                     extended * (sizeof(struct extended_request) + entry));
    struct pod_devices *devices = ARENA_NEW(reader->arena, struct pod_devices, 1);
    read_entries(reader, entries, fields->claim_statuses, devices);
    devices->extended_claim = read_symbol(reader, read_member(reader, fields->extended_claim, "resourceClaimName"));
    const struct json lists[] = {fields->init_containers, fields->containers};
    for (uint32_t i = 0, index = 0; extended && i < G_N_ELEMENTS(lists); i++)
        JSON_FOR_EACH (container, lists[i])
            read_container(reader, container, index++, devices);
    return devices;
}
