#include "api/ignored.h"

#include "api/dialects/dialect.h"
#include "api/pod_origin.h"
#include "api/syntax/annotations.h"
#include "base/containers.h"

#include <string.h>

#define QUEUE_GATE "scheduling.volcano.sh/queue-allocation-gate"

/* What Volcano's controllers and their clients write for their own use. It asks nothing of a scheduler. */
static const char *const *const bookkeeping =
    NAMES("volcano.sh/job-name", "volcano.sh/job-namespace", "volcano.sh/job-version", "volcano.sh/job-retry-count",
          "volcano.sh/job-type", "volcano.sh/queue-name", "volcano.sh/task-index", "volcano.sh/partition-id",
          "volcano.sh/template-uid", "volcano.sh/job-allocated-hypernode", "scheduling.volcano.sh/group-name");
static const char *const *const read_on_pods =
    NAMES(MIN_MEMBER_ANNOTATION, MIN_RESOURCES_ANNOTATION, QUEUE_ANNOTATION, GROUP_ALIAS_ANNOTATION, TASK_ANNOTATION,
          TASK_PRIORITY_ANNOTATION, PREEMPTABLE_ANNOTATION, TIER_MODE_ANNOTATION, HIGHEST_TIER_ANNOTATION);
static const char *const *const read_on_groups = NAMES(QUEUE_ANNOTATION, PREEMPTABLE_ANNOTATION);
static const char *const *const read_on_queues =
    NAMES(POOL_LIMITS_ANNOTATION, NAMESPACES_ANNOTATION, MAX_RUNNING_ANNOTATION, DEFAULT_RUNTIME_ANNOTATION,
          MAX_RUNTIME_ANNOTATION, RELEASE_SURVIVORS_ANNOTATION, HIERARCHY_ANNOTATION, HIERARCHY_WEIGHTS_ANNOTATION);
static const char *const *const our_own =
    NAMES(MAX_RUNTIME_ANNOTATION, REQUIRED_TOPOLOGY_ANNOTATION, PREFERRED_TOPOLOGY_ANNOTATION,
          RELEASE_SURVIVORS_ANNOTATION, START_ANNOTATION, SCALE_UP_ANNOTATION, CREDIT_ANNOTATION);

static const char *const *const queue_fields =
    NAMES("weight", "priority", "capability", "guarantee", "deserved", "parent", "reclaimable", "affinity");

struct search {
    const struct object *object;
    struct json value;
    ignored_visitor *visit;
    void *data;
};

static void report(const struct search *search, const char *kind_of_thing, const char *name)
{
    g_autofree char *what = g_strconcat(kind_of_thing, name, NULL);
    search->visit(what, search->object, search->data);
}

static bool speaks_to_scheduler(const char *key)
{
    return g_str_has_prefix(key, "volcano.sh/") || strstr(key, ".volcano.sh/") ||
           g_str_has_prefix(key, "muster.scheduler/");
}

static void search_keys(const struct search *search, const char *const *read)
{
    static const char *const places[][2] = {{"metadata.annotations", "annotation "}, {"metadata.labels", "label "}};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        JSON_FOR_EACH_MEMBER (member, json_path(search->value, places[i][0])) {
            const char *key = json_key(member);
            bool is_read = read == read_on_queues
                               ? i == 0 && g_strv_contains(read, key)
                               : read && (g_strv_contains(read, key) || (i == 0 && g_strv_contains(our_own, key)));
            if (speaks_to_scheduler(key) && !is_read && !g_strv_contains(bookkeeping, key))
                report(search, places[i][1], key);
        }
    }
}

static void search_fields(const struct search *search, const char *const *read)
{
    JSON_FOR_EACH_MEMBER (member, json_get(search->value, "spec")) {
        bool is_default = g_str_equal(json_key(member), "dequeueStrategy") && json_string_is(member, "traverse");
        if (read && json_present(member) && !is_default && !g_strv_contains(read, json_key(member)))
            report(search, "field spec.", json_key(member));
    }
}

void ignored_find(const struct object *object, struct json value, ignored_visitor *visit, void *data)
{
    struct search search = {object, value, visit, data};
    if (object->kind == OBJECT_POD && ((const struct pod_spec *)object)->ours) {
        search_keys(&search, read_on_pods);
        JSON_FOR_EACH (gate, json_path(value, "spec.schedulingGates"))
            if (json_string_is(json_get(gate, "name"), QUEUE_GATE))
                report(&search, "scheduling gate ", QUEUE_GATE);
    } else if (object->kind == OBJECT_GROUP) {
        search_keys(&search, read_on_groups);
        search_fields(&search, dialects[object->dialect]->group_fields);
    } else if (object->kind == OBJECT_QUEUE) {
        search_keys(&search, read_on_queues);
        search_fields(&search, queue_fields);
    } else if (object->kind == OBJECT_NAMESPACE || object->kind == OBJECT_NODE) {
        search_keys(&search, NULL);
    }
}
