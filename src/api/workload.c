#include "api/workload.h"

#include "api/syntax/annotations.h"
#include "json/writer.h"

#include <inttypes.h>
#include <string.h>

#define PARTITION_LABEL "volcano.sh/partition-id"

struct maker {
    const struct workload *workload;
    struct json_writer writer;
    struct json_parser *parser;
    void (*take)(struct json object, void *data);
    void *data;
};

const char *workload_scheduler(const struct workload_pods *pods)
{
    const char *own = json_string_or(json_path(pods->template, "spec.schedulerName"), "");
    return pods->scheduler ? pods->scheduler : *own ? own : "default-scheduler";
}

static void write_merged(struct json_writer *writer, const char *key, struct json base, const struct text_member *added,
                         size_t count)
{
    json_begin_object(writer, key);
    JSON_FOR_EACH_MEMBER (member, base) {
        bool is_replaced = false;
        for (size_t i = 0; i < count; i++)
            is_replaced |= added[i].value && g_str_equal(added[i].key, json_key(member));
        if (!is_replaced)
            json_write_value(writer, json_key(member), member);
    }
    for (size_t i = 0; i < count; i++)
        if (added[i].value)
            json_write_string(writer, added[i].key, added[i].value);
    json_end_object(writer);
}

static void write_owner(struct json_writer *writer, const char *api_version, const char *kind, const char *name,
                        bool controls)
{
    json_begin_object(writer, NULL);
    json_write_string(writer, "apiVersion", api_version);
    json_write_string(writer, "kind", kind);
    json_write_string(writer, "name", name);
    json_write_boolean(writer, "controller", controls);
    json_end_object(writer);
}

/* Leaves the metadata open. `pods` is given for a pod. */
static struct json_writer *begin(struct maker *maker, const char *api_version, const char *kind, const char *name,
                                 const struct workload_pods *pods)
{
    const struct workload *workload = maker->workload;
    struct json_writer *writer = &maker->writer;
    *writer = (struct json_writer){.out = g_string_truncate(writer->out, 0)};
    json_begin_object(writer, NULL);
    json_write_string(writer, "apiVersion", api_version);
    json_write_string(writer, "kind", kind);
    json_begin_object(writer, "metadata");
    json_write_string(writer, "name", name);
    json_write_value(writer, "namespace", json_path(workload->reader.root, "metadata.namespace"));
    json_begin_array(writer, "ownerReferences");
    bool is_indirect = pods && pods->controller.name;
    if (is_indirect)
        write_owner(writer, pods->controller.api_version, pods->controller.kind, pods->controller.name, true);
    write_owner(writer, workload->api_version, workload->kind, workload->name, !is_indirect);
    json_end_array(writer);
    return writer;
}

static void finish(struct maker *maker)
{
    json_end_object(&maker->writer);
    struct json object = {0};
    json_parse(maker->parser, maker->writer.out->str, maker->writer.out->len, &object, NULL);
    maker->take(object, maker->data);
}

static void make_pod(struct maker *maker, const struct workload_pods *pods, int64_t index)
{
    g_autofree char *number = g_strdup_printf("%" PRId64, index);
    g_autofree char *name = g_strconcat(pods->stem, pods->unnumbered ? NULL : "-", number, NULL);
    g_autofree char *partition =
        pods->partition_size ? g_strdup_printf("%" PRId64, index / pods->partition_size) : NULL;
    struct text_member all_labels[WORKLOAD_LABELS_MAX + 2] = {{pods->index_label, pods->index_label ? number : NULL},
                                                              {PARTITION_LABEL, partition}};
    memcpy(all_labels + 2, pods->labels, sizeof pods->labels);
    const struct text_member annotations[] = {{GROUP_NAME_ANNOTATION, pods->group}, {TASK_ANNOTATION, pods->task}};
    const struct text_member spec[] = {{"schedulerName", pods->scheduler}, {"priorityClassName", pods->priority_class}};

    struct json_writer *writer = begin(maker, "v1", "Pod", name, pods);
    write_merged(writer, "labels", json_path(pods->template, "metadata.labels"), all_labels, G_N_ELEMENTS(all_labels));
    write_merged(writer, "annotations", json_path(pods->template, "metadata.annotations"), annotations,
                 G_N_ELEMENTS(annotations));
    json_end_object(writer);
    write_merged(writer, "spec", json_get(pods->template, "spec"), spec, G_N_ELEMENTS(spec));
    finish(maker);
}

/* Only what its pods heed. */
static void make_controller(struct maker *maker, const struct workload_pods *pods)
{
    struct json_writer *writer =
        begin(maker, pods->controller.api_version, pods->controller.kind, pods->controller.name, NULL);
    json_write_value(writer, "annotations", json_path(pods->controller.template, "metadata.annotations"));
    json_end_object(writer);
    json_begin_object(writer, "spec");
    json_write_value(writer, "activeDeadlineSeconds",
                     json_path(pods->controller.template, "spec.activeDeadlineSeconds"));
    json_end_object(writer);
    finish(maker);
}

static void write_subgroup(struct json_writer *writer, const struct workload_task *task)
{
    json_begin_object(writer, NULL);
    json_write_string(writer, "name", task->name);
    json_write_value(writer, "subGroupSize", json_get(task->partitions, "partitionSize"));
    json_write_value(writer, "minSubGroups", json_get(task->partitions, "minPartitions"));
    json_write_value(writer, "networkTopology", json_get(task->partitions, "networkTopology"));
    json_write_raw(writer, "matchLabelKeys", "[\"" PARTITION_LABEL "\"]");
    json_begin_object(writer, "labelSelector");
    write_merged(writer, "matchLabels", (struct json){0}, &(struct text_member){TASK_ANNOTATION, task->name}, 1);
    json_end_object(writer);
    json_end_object(writer);
}

static void make_group(struct maker *maker, const struct workload_group *group)
{
    struct json_writer *writer = begin(maker, "scheduling.volcano.sh/v1beta1", "PodGroup", group->name, NULL);
    if (group->has_metadata) {
        json_write_value(writer, "labels", json_path(maker->workload->reader.root, "metadata.labels"));
        json_write_value(writer, "annotations", json_path(maker->workload->reader.root, "metadata.annotations"));
    }
    json_end_object(writer);
    json_begin_object(writer, "spec");
    json_write_integer(writer, "minMember", group->min_member);
    json_write_string(writer, "queue", group->queue);
    json_write_string(writer, "priorityClassName", group->priority_class);
    json_write_value(writer, "minResources", group->min_resources);
    json_write_value(writer, "networkTopology", group->topology);
    json_begin_object(writer, "minTaskMember");
    SLICE_FOR_EACH (task, group->tasks)
        json_write_integer(writer, task->name, task->min_member);
    json_end_object(writer);
    json_begin_array(writer, "subGroupPolicy");
    SLICE_FOR_EACH (task, group->tasks)
        if (json_present(task->partitions))
            write_subgroup(writer, task);
    json_end_array(writer);
    json_end_object(writer);
    finish(maker);
}

void workload_make(const struct workload *workload, void (*take)(struct json object, void *data), void *data)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct maker maker = {workload, {.out = text}, parser, take, data};
    SLICE_FOR_EACH (group, workload->groups)
        make_group(&maker, group);
    SLICE_FOR_EACH (pods, workload->pods) {
        if (pods->controller.name)
            make_controller(&maker, pods);
        for (int64_t i = 0; i < pods->count; i++)
            make_pod(&maker, pods, pods->first + i);
    }
}
