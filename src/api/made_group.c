#include "api/made_group.h"

#include "api/dialects/dialect.h"
#include "api/syntax/annotations.h"
#include "api/syntax/times.h"
#include "base/containers.h"

#define AS_CONTROLLER "?fieldManager=" GROUP_FIELD_MANAGER

/* Borrows its symbols from the makings. */
struct draft {
    bool called_for;
    uint32_t min_member;
    amounts min_resources;
    struct amount room[DECODE_RESOURCE_NAMES_MAX];
    symbol queue, priority_class;
    struct tier_limit tiers;
    struct gang_options options; /* Its owner's, for those who read the group and not the owner. */
    const struct pod_spec *owners[GROUP_OWNERS_MAX];
    uint32_t owner_count;
};

static void raise_resources(struct draft *draft, amounts wanted)
{
    SLICE_FOR_EACH (amount, wanted) {
        struct amount *known = (struct amount *)amounts_find(draft->min_resources, amount->name);
        if (known)
            known->value = MAX(known->value, amount->value);
        else if (draft->min_resources.count < G_N_ELEMENTS(draft->room))
            *SLICE_PUSH(draft->min_resources) = *amount;
    }
}

static bool is_sound(const struct group_ask *ask)
{
    return ask && !ask->problem;
}

/* Among loose pods the largest figure counts, so that their order does not matter. */
static void heed(struct draft *draft, const struct group_ask *ask)
{
    if (!is_sound(ask))
        return;
    draft->called_for |= ask->founds;
    draft->min_member = MAX(draft->min_member, ask->min_member);
    raise_resources(draft, ask->min_resources);
    if (!draft->queue || g_str_equal(symbol_text(draft->queue), "default"))
        draft->queue = ask->queue ? ask->queue : draft->queue;
    if (!draft->tiers.present)
        draft->tiers = ask->tiers;
}

/* An owner's newest pod has the present template, so what older pods and the group say is forgotten. */
static void follow_template(struct draft *draft, const struct pod_origin *origin)
{
    const struct group_ask *owners = is_sound(origin->owner_ask) ? origin->owner_ask : NULL;
    if (!is_sound(origin->ask) && !(owners && owners->groups_pods)) {
        draft->options = owners ? owners->options : draft->options;
        return;
    }
    draft->called_for = true;
    draft->min_member = 1;
    draft->min_resources.count = 0;
    draft->queue = SYMBOL_NONE;
    draft->tiers = (struct tier_limit){0};
    draft->options = owners ? owners->options : (struct gang_options){0};
    heed(draft, origin->ask);
    heed(draft, owners);
    if (owners && owners->min_member)
        draft->min_member = owners->min_member;
}

static const char *queue_name(symbol queue)
{
    return queue ? symbol_text(queue) : "default";
}

static int compare_ages(gconstpointer a, gconstpointer b)
{
    const struct object *first = *(const struct object *const *)a, *second = *(const struct object *const *)b;
    if (first->created_ms != second->created_ms)
        return COMPARE(first->created_ms, second->created_ms);
    return object_compare_names(first, second);
}

static void start_draft(struct draft *draft, const struct group_spec *previous)
{
    *draft = (struct draft){.min_member = 1, .min_resources.items = draft->room};
    if (!previous)
        return;
    draft->called_for = true;
    draft->min_member = MAX(group_made(previous)->min_member, 1);
    draft->queue = group_made(previous)->queue;
    draft->options = previous->options;
    draft->priority_class = previous->priority_class;
    draft->tiers = previous->tiers;
    raise_resources(draft, previous->min_resources);
}

static void make_draft(struct draft *draft, const struct group_makings *makings)
{
    start_draft(draft, makings->previous);
    g_ptr_array_sort(makings->members, compare_ages);
    const struct pod_spec *highest = NULL;
    bool has_use = false, in_doubt = false;
    ARRAY_FOR_EACH (const struct pod_spec, pod, makings->members) {
        const struct pod_origin *origin = pod_origin(pod);
        if (pod->meta.terminating)
            continue;
        has_use |= pod->phase == POD_PENDING || pod->phase == POD_RUNNING;
        in_doubt |= origin->owner_unread || (origin->owner_ask && origin->owner_ask->problem);
        if (origin->group_implied)
            follow_template(draft, origin);
        else
            heed(draft, origin->ask);
        draft->called_for |= origin->group_annotated && !origin->ask;
        if (origin->priority_class && (!highest || pod->priority > highest->priority))
            highest = pod;
        if (draft->owner_count < GROUP_OWNERS_MAX)
            draft->owners[draft->owner_count++] = pod;
    }
    if (highest)
        draft->priority_class = pod_origin(highest)->priority_class;
    draft->called_for &= has_use && !in_doubt;
    amounts_sort(draft->min_resources);
}

static void write_owners(struct json_writer *writer, const struct draft *draft)
{
    const struct pod_origin *first = pod_origin(draft->owners[0]);
    const struct owner *controller = first->group_implied && first->controller.uid ? &first->controller : NULL;
    json_begin_array(writer, "ownerReferences");
    for (uint32_t i = 0; i < (controller ? 1 : draft->owner_count); i++) {
        const struct object *pod = &draft->owners[i]->meta;
        json_begin_object(writer, NULL);
        json_write_string(writer, "apiVersion", controller ? symbol_text(controller->api_version) : "v1");
        json_write_string(writer, "kind", controller ? symbol_text(controller->kind) : "Pod");
        json_write_string(writer, "name", controller ? symbol_text(controller->name) : pod->name);
        json_write_string(writer, "uid", controller ? symbol_text(controller->uid) : pod->uid);
        json_write_boolean(writer, "controller", i == 0);
        /* Blocking takes a right to the owner's finalizers, which Muster has only for pods. */
        json_write_boolean(writer, "blockOwnerDeletion", !controller);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static const char *text_or_null(symbol text)
{
    return text ? symbol_text(text) : NULL;
}

static void write_spec(struct json_writer *writer, const struct draft *draft, const struct group_spec *replaced)
{
    json_begin_object(writer, "spec");
    json_write_integer(writer, "minMember", draft->min_member);
    json_write_string(writer, "queue", queue_name(draft->queue));
    if (draft->min_resources.count)
        body_write_amounts(writer, "minResources", draft->min_resources, replaced->min_resources);
    else if (replaced->min_resources.count)
        json_write_null(writer, "minResources");
    if (draft->priority_class)
        json_write_string(writer, "priorityClassName", symbol_text(draft->priority_class));
    if (draft->tiers.present) {
        json_begin_object(writer, "networkTopology");
        json_write_string(writer, "mode", draft->tiers.hard ? "hard" : "soft");
        if (draft->tiers.highest_tier >= 0)
            json_write_integer(writer, "highestTierAllowed", draft->tiers.highest_tier);
        else if (replaced->tiers.present)
            json_write_null(writer, "highestTierAllowed");
        json_end_object(writer);
    } else if (replaced->tiers.present) {
        json_write_null(writer, "networkTopology");
    }
    json_end_object(writer);
}

/* In a merge patch the nulls remove what the owner no longer asks. */
static void write_gang_options(struct json_writer *writer, const struct gang_options *options,
                               const struct gang_options *replaced)
{
    char buffer[TIME_TEXT_BYTES];
    json_begin_object(writer, "annotations");
    if (options->max_runtime_ms != replaced->max_runtime_ms)
        json_write_string(writer, MAX_RUNTIME_ANNOTATION,
                          options->max_runtime_ms ? duration_format(options->max_runtime_ms, buffer) : NULL);
    if (options->required_topology != replaced->required_topology)
        json_write_string(writer, REQUIRED_TOPOLOGY_ANNOTATION, text_or_null(options->required_topology));
    if (options->preferred_topology != replaced->preferred_topology)
        json_write_string(writer, PREFERRED_TOPOLOGY_ANNOTATION, text_or_null(options->preferred_topology));
    if (options->release_survivors != replaced->release_survivors)
        json_write_string(writer, RELEASE_SURVIVORS_ANNOTATION, options->release_survivors ? "true" : NULL);
    json_end_object(writer);
}

static bool gang_options_differ(const struct gang_options *a, const struct gang_options *b)
{
    return a->max_runtime_ms != b->max_runtime_ms || a->required_topology != b->required_topology ||
           a->preferred_topology != b->preferred_topology || a->release_survivors != b->release_survivors;
}

static char *as_controller(const struct object *key, const char *name)
{
    g_autofree char *path = api_path(api_kind_of(key), NULL, symbol_text(key->namespace), name);
    return g_strconcat(path, AS_CONTROLLER, NULL);
}

bool encode_group_creation(struct api_request *request, const struct group_makings *makings)
{
    static const struct group_spec nothing;
    struct draft draft;
    make_draft(&draft, makings);
    if (!draft.called_for)
        return false;
    g_autofree char *version = api_version(api_kind_of(makings->key), NULL);
    struct json_writer writer = body_begin();
    json_write_string(&writer, "apiVersion", version);
    json_write_string(&writer, "kind", "PodGroup");
    json_begin_object(&writer, "metadata");
    json_write_string(&writer, "namespace", symbol_text(makings->key->namespace));
    json_write_string(&writer, "name", makings->key->name);
    write_owners(&writer, &draft);
    if (gang_options_differ(&draft.options, &nothing.options))
        write_gang_options(&writer, &draft.options, &nothing.options);
    json_end_object(&writer);
    write_spec(&writer, &draft, &nothing);
    body_end(request, &writer, "POST", CONTENT_JSON, as_controller(makings->key, NULL));
    return true;
}

static bool owners_differ(const struct draft *draft, const struct made_group *made)
{
    if (made->has_other_owner || !draft->owner_count || pod_origin(draft->owners[0])->group_implied)
        return false;
    if (made->owner_uids.count != draft->owner_count || !made->first_owner_controls)
        return true;
    for (uint32_t i = 0; i < draft->owner_count; i++)
        if (!g_str_equal(made->owner_uids.items[i], draft->owners[i]->meta.uid))
            return true;
    return false;
}

static bool tiers_differ(const struct tier_limit *a, const struct tier_limit *b)
{
    return a->present != b->present || (a->present && (a->hard != b->hard || a->highest_tier != b->highest_tier));
}

static bool spec_differs(const struct draft *draft, const struct group_spec *group)
{
    const struct made_group *made = group_made(group);
    return !amounts_are_equal(draft->min_resources, group->min_resources) || draft->min_member != made->min_member ||
           !g_str_equal(queue_name(draft->queue), queue_name(made->queue)) ||
           draft->priority_class != group->priority_class || tiers_differ(&draft->tiers, &group->tiers);
}

bool encode_group_update(struct api_request *request, const struct group_makings *makings)
{
    const struct group_spec *group = makings->previous;
    const struct made_group *made = group_made(group);
    struct draft draft;
    make_draft(&draft, makings);
    bool new_owners = owners_differ(&draft, made),
         new_spec = draft.called_for && !made->spec_edited && spec_differs(&draft, group);
    bool new_options =
        draft.called_for && !made->annotations_edited && gang_options_differ(&draft.options, &group->options);
    if (group->meta.terminating || (!new_owners && !new_spec && !new_options))
        return false;
    struct json_writer writer = body_begin();
    body_begin_metadata(&writer, &group->meta, false);
    if (new_owners)
        write_owners(&writer, &draft);
    if (new_options)
        write_gang_options(&writer, &draft.options, &group->options);
    json_end_object(&writer);
    if (new_spec)
        write_spec(&writer, &draft, group);
    body_end(request, &writer, "PATCH", CONTENT_MERGE_PATCH, as_controller(&group->meta, group->meta.name));
    return true;
}

struct group_spec *group_ahead_of_update(const struct group_makings *makings)
{
    const struct group_spec *group = makings->previous;
    struct draft draft;
    make_draft(&draft, makings);
    bool moves = !g_str_equal(queue_name(draft.queue), queue_name(group->queue));
    if (!draft.called_for || group_made(group)->spec_edited || (draft.min_member <= group->min_member && !moves))
        return NULL;
    struct group_spec *ahead = object_copy(&group->meta, sizeof *group);
    ahead->min_member = MAX(draft.min_member, group->min_member);
    ahead->queue = arena_symbol(ahead->meta.arena, queue_name(draft.queue));
    return ahead;
}

bool pod_needs_group_annotation(const struct pod_spec *pod)
{
    const struct pod_origin *origin = pod_origin(pod);
    return origin->group_implied && is_sound(origin->owner_ask) && origin->owner_ask->groups_pods &&
           !origin->group_annotated && !pod->meta.terminating;
}

void encode_group_annotation(struct api_request *request, const struct pod_spec *pod)
{
    struct json_writer writer = body_begin();
    body_begin_metadata(&writer, &pod->meta, false);
    body_write_annotation(&writer, GROUP_NAME_ANNOTATION, symbol_text(pod->membership.group));
    json_end_object(&writer);
    body_end(request, &writer, "PATCH", CONTENT_MERGE_PATCH, object_path(&pod->meta, NULL, NULL));
}
