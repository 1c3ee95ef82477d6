#include "api/job_pods.h"

#include "base/containers.h"
#include "json/writer.h"

static void write_pod(struct json_writer *writer, struct json job, const char *name, int64_t index)
{
    struct json template = json_path(job, "spec.template");
    json_begin_object(writer, NULL);
    json_write_string(writer, "apiVersion", "v1");
    json_write_string(writer, "kind", "Pod");
    json_write_value(writer, "spec", json_get(template, "spec"));
    json_begin_object(writer, "metadata");
    json_write_printf(writer, "name", "%s-%" G_GINT64_FORMAT, name, index);
    json_write_value(writer, "namespace", json_path(job, "metadata.namespace"));
    json_write_value(writer, "annotations", json_path(template, "metadata.annotations"));

    json_begin_object(writer, "labels");
    JSON_FOR_EACH_MEMBER (label, json_path(template, "metadata.labels"))
        json_write_value(writer, json_key(label), label);
    for (const char *const *key = NAMES("job-name", "batch.kubernetes.io/job-name"); *key; key++)
        if (!json_present(json_get(json_path(template, "metadata.labels"), *key)))
            json_write_string(writer, *key, name);
    json_end_object(writer);

    json_begin_array(writer, "ownerReferences");
    json_begin_object(writer, NULL);
    json_write_string(writer, "apiVersion", "batch/v1");
    json_write_string(writer, "kind", "Job");
    json_write_string(writer, "name", name);
    json_write_boolean(writer, "controller", true);
    json_end_object(writer);
    json_end_array(writer);
    json_end_object(writer);
    json_end_object(writer);
}

GString *job_pods(struct json job)
{
    int64_t parallelism = json_integer_or(json_path(job, "spec.parallelism"), 1);
    int64_t count = MIN(parallelism, json_integer_or(json_path(job, "spec.completions"), parallelism));
    if (count > JOB_PODS_MAX)
        return NULL;
    const char *name = json_string_or(json_path(job, "metadata.name"), "job");
    struct json_writer writer = {.out = g_string_new(NULL)};
    json_begin_array(&writer, NULL);
    for (int64_t index = 0; index < count; index++)
        write_pod(&writer, job, name, index);
    json_end_array(&writer);
    return writer.out;
}
